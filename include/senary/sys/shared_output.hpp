#pragma once

#include "senary/sys/fd.hpp"

namespace senary {

/// Writes to an inherited descriptor without blocking and without changing its flags, which others share.
class SharedOutput {
 public:
  explicit SharedOutput(int fd);

  /// Like a non-blocking write: the count written, or -1 with EAGAIN or the error. A pipe gets whole lines.
  ssize_t write_some(std::string_view bytes);
  int fd() const { return fd_; }

 private:
  enum class Kind { file, socket, stream };
  int fd_;
  Kind kind_ = Kind::file;
  /// A second, non-blocking opening of a pipe or terminal, where /proc and its permissions allow one.
  Fd reopened_;
};

}  // namespace senary
