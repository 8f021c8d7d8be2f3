#pragma once

#include <array>

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// Opens a directory for listing, locking and as the base of other calls.
Result<Fd> open_directory(FdView dir, Path path, Links links = Links::follow);

/// Opens a directory only as the base of other calls, which needs no read permission.
Result<Fd> enter_directory(FdView dir, Path path, Links links = Links::follow);

/// Makes a new directory with exactly `mode`, whatever the umask, and opens it.
Result<Fd> make_directory(FdView dir, Path path, mode_t mode);

/// Like `mkdir -p`: what is missing is made with exactly `mode`.
Result<> make_directories(FdView dir, const std::string& path, mode_t mode = 0755);

/// Yields a directory's names, apart from `.` and `..`, without allocating.
class DirectoryReader {
 public:
  /// Reads from the descriptor's current position.
  explicit DirectoryReader(FdView dir) : dir_(dir) {}
  /// The next name, or nullptr at the end. It is valid until the next call.
  Result<const char*> next();

 private:
  FdView dir_;
  alignas(8) std::array<char, 4096> buffer_;
  size_t position_ = 0;
  size_t size_ = 0;
};

/// The names in a directory, in byte order.
Result<Strings> list_directory(FdView dir, Path path = ".");

/// The same without dot names. A directory that is absent is empty.
Result<Strings> list_visible(FdView dir, Path path = ".");

/// Whether a directory that is held open for listing has been removed.
bool is_removed(FdView dir);

/// Like `rm -rf`, from held descriptors: it follows no link, even if entries are swapped meanwhile.
Result<> remove_tree(FdView dir, const std::string& name);

}  // namespace senary
