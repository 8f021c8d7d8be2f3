#pragma once

#include <algorithm>
#include <span>

#include "senary/sys/strings.hpp"

namespace senary::check {

/// How deeply blocks, substitutions and scripts that call one another are followed.
inline constexpr int deepest_nesting = 32;

/// How much is known of a word without running its script.
enum class Certainty {
  certain,
  /// It rests on a default, on the environment or on a branch. It is worth following, but proves nothing absent.
  guessed,
  /// It holds an expansion that has no known value. The text has `$NAME` or `$?` in that place.
  unknown,
};

/// A word of a shell or execline command, with its quotes removed and its known variables replaced.
struct Word {
  std::string text;
  Certainty certainty = Certainty::certain;
  size_t line = 0;
  /// In execline, a `{ }` block counts as one word.
  bool is_block = false;
  std::vector<Word> block = {};

  void weaken(Certainty to) { certainty = std::max(certainty, to); }
  bool contains(std::string_view part) const { return text.find(part) != std::string::npos; }
};

using Words = std::vector<Word>;
using WordSpan = std::span<const Word>;

}  // namespace senary::check
