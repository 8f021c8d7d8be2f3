#pragma once

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary::check {

/// The largest script that is read.
inline constexpr size_t largest_script = size_t{1} << 20U;

/// What a path of the image leads to.
struct ImageFile {
  /// An absolute path that has no link in it.
  std::string path;
  FileInfo info;

  bool is_regular() const { return S_ISREG(info.st_mode); }
  bool is_directory() const { return S_ISDIR(info.st_mode); }
  bool is_executable() const { return is_regular() && (info.st_mode & 0111U) != 0; }
};

/// An image's root file system, seen from outside. Paths are as the image has them, and its links stay within it.
class Image {
 public:
  static Result<Image> open(const std::string& root);

  /// What goes before a path of the image to name it for us. It is empty for the image that we run in.
  const std::string& prefix() const { return prefix_; }

  /// Follows links a step at a time, as they would lead inside the image. /proc, /sys and /dev count as empty.
  /// Sets `*leaves` if the kernel would have left the image on the way, by an absolute link or by `..`.
  std::optional<ImageFile> find(std::string_view path, bool* leaves = nullptr) const;

  /// At most `most` bytes from the start of a regular file.
  Result<std::string> read(const ImageFile& file, size_t most) const;
  /// A script or other text, without CRLF or a BOM, up to `largest_script`. What cannot be read is empty.
  std::string text_of(const std::string& path) const;
  /// The last bytes of a regular file.
  std::string tail(const ImageFile& file, size_t size) const;

  /// The paths of a directory's entries, apart from dot files, in byte order. What cannot be listed is empty.
  Strings entries(const std::string& dir) const;

 private:
  std::string prefix_;
  Fd root_;
};

}  // namespace senary::check
