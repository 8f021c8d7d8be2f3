#pragma once

#include "senary/check/image.hpp"

namespace senary::check {

/// Lets the boot's own readers, which follow links as the kernel does, read an image from outside.
///
/// If a link among the image's definitions or account files would lead them out of the image, they are given a
/// temporary tree of the same shape, in which each file is a link to the right file of the image.
class Mirror {
 public:
  Mirror() = default;
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  /// `paths` are files, and directories that hold service directories.
  Result<> reflect(const Image& image, const Strings& paths);

  /// What goes before one of those paths for a reader.
  const std::string& prefix() const { return prefix_; }

 private:
  std::string prefix_;
  bool is_temporary_ = false;
};

}  // namespace senary::check
