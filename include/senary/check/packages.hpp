#pragma once

#include <set>

#include "senary/check/image.hpp"

namespace senary::check {

/// The files that dpkg or apk has installed in an image.
class PackagedFiles {
 public:
  explicit PackagedFiles(const Image& image);

  /// `path` has no link in it.
  bool contains(std::string_view path) const;

 private:
  void add(std::string_view path);

  std::set<std::string> paths_;
};

}  // namespace senary::check
