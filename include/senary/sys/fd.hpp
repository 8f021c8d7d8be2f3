#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "senary/sys/clock.hpp"
#include "senary/sys/result.hpp"

namespace senary {

/// An owned descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  /// Closes the held descriptor, leaving errno alone.
  void reset(int number = -1);

 private:
  int number_ = -1;
};

/// A borrowed descriptor, for parameters. As a directory, `cwd` stands for the working directory.
class FdView {
 public:
  constexpr FdView(int number) : number_(number) {}
  FdView(const Fd& owner) : number_(owner.get()) {}
  constexpr operator int() const { return number_; }

 private:
  int number_;
};

inline constexpr FdView cwd = AT_FDCWD;

/// A borrowed, NUL-terminated path, for parameters.
class Path {
 public:
  Path(const char* path) : path_(path) {}
  Path(const std::string& path) : path_(path.c_str()) {}
  operator const char*() const { return path_; }
  const char* c_str() const { return path_; }

 private:
  const char* path_;
};

struct Pipe {
  Fd read;
  Fd write;
};

/// The mode of a pipe that a service writes to, so that it can open /dev/stdout after it has dropped its privileges.
inline constexpr mode_t shared_pipe_mode = 0622;

/// openat, always close-on-exec and never acquiring a terminal.
Result<Fd> open_at(FdView dir, Path path, int flags, mode_t mode = 0);
Result<Pipe> make_pipe();
Result<Fd> duplicate(FdView fd, int least = 3);

/// Makes `fd` descriptor `target`, kept across exec.
Result<> move_to(Fd fd, int target);

/// read, resumed after a signal.
ssize_t read_some(FdView fd, std::span<char> buffer);
/// Reads to the end. More than `most` bytes is EFBIG.
Result<std::string> read_all(FdView fd, size_t most, std::string_view name);
Result<> write_all(FdView fd, std::string_view bytes, std::string_view name);

/// Waits for poll `events`. Returns what happened, or 0 at the deadline.
int wait_for(FdView fd, int events, Instant deadline);

/// The bytes waiting in a pipe, asked at either end.
size_t unread_bytes(FdView pipe);

/// Opens /dev/null on any of descriptors 0 to 2 that is closed, so that no file of ours takes its place.
Result<> fill_standard_descriptors();

/// The numbers of all open descriptors. One of them may have been open only for the listing.
std::vector<int> open_descriptors();

/// Has an exec close every descriptor from 3 up that is open now.
void keep_descriptors_from_children();

/// Closes descriptors from 3 up that an exec would close, apart from `keep`. For a child that outlives its fork.
void close_private_descriptors(std::span<const int> keep = {});

/// Raises the soft descriptor limit to the hard one and returns it. Programs that we start get the old limit.
int raise_descriptor_limit();
void restore_descriptor_limit();

}  // namespace senary
