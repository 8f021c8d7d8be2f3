#pragma once

#include "senary/sandbox/container.hpp"

namespace senary::sandbox {

/// How a container differs from what is asked for, in phrases that go after "it". None has a variable's value.
struct Differences {
  /// What forbids its reuse: it allows more, has another image, or would not keep the files.
  Strings excesses;
  /// What it merely lacks.
  Strings lacks;
};

/// `image` is the one that `settings` name. Whoever has made the container, it is judged by what
/// `inspect` says.
Differences compare(const Container& container, const Settings& settings, const Image& image);

}  // namespace senary::sandbox
