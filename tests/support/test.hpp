#pragma once

// What every test file includes. It is precompiled, so it holds only what rarely changes.
#include <catch2/catch.hpp>
#include <functional>
#include <map>
#include <random>

#include "senary/sys/result.hpp"

using Catch::Matchers::Contains;
using Catch::Matchers::EndsWith;
using Catch::Matchers::Matches;
using Catch::Matchers::StartsWith;

namespace senary::test {

/// The value of a Result that the case depends on.
template <class T>
T must(Result<T> result) {
  if (!result) FAIL(result.error().message);
  return std::move(*result);
}

}  // namespace senary::test
