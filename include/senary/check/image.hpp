#pragma once

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary::check {

/// An image's root file system, seen from outside. Paths are as the image has them, and its links stay within it.
class Image {
 public:
  static Result<Image> open(const std::string& root);

  /// Where a path of the image is for us, and back.
  std::string outer(std::string_view path) const { return prefix_ + std::string(path); }
  std::string inner(const std::string& path) const { return path.substr(prefix_.size()); }
  const std::string& prefix() const { return prefix_; }

  Result<FileInfo> inspect(const std::string& path) const;
  /// Empty if it is no regular file of a script's size.
  std::string read(const std::string& path) const;

  /// A program's path, by a name on the usual PATH or by its path. senary's own programs count as installed.
  std::optional<std::string> find_program(const std::string& name) const;

  /// The names of senary's programs.
  Strings own_programs;

 private:
  Result<Fd> open_inside(const std::string& path, int flags) const;
  bool is_own(const std::string& path) const;

  std::string prefix_;
  Fd root_;
};

}  // namespace senary::check
