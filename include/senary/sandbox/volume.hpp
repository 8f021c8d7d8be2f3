#pragma once

#include "senary/sys/strings.hpp"

namespace senary::sandbox {

struct Volume {
  /// An absolute path, or the name of one of the engine's volumes.
  std::string source;
  /// Absolute, with no `.`, doubled slash or final slash.
  std::string destination;
  /// Such as `ro`.
  std::string options = {};

  bool is_path() const { return source.starts_with('/'); }
};

/// The directories that relative paths and `~/` start from.
struct PathBases {
  std::string current;
  std::string home;

  /// Resolves `..` by the text alone, as the engines do.
  std::string absolute(std::string_view path) const;
};

/// Reads SRC:DST[:OPTIONS].
Result<Volume> parse_volume(std::string_view given, const PathBases& bases);

/// The value of the engine's -v. It cannot hold a path with a colon.
Result<std::string> volume_argument(const Volume& volume);

}  // namespace senary::sandbox
