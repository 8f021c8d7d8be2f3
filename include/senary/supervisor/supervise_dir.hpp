#pragma once

#include "senary/protocol/history.hpp"
#include "senary/protocol/status.hpp"
#include "senary/supervisor/control_point.hpp"
#include "senary/supervisor/ownership.hpp"

namespace senary {

/// The supervisor's side of supervise/ and event/. Either may belong to a user, so nothing in them is followed.
class SuperviseDir {
 public:
  explicit SuperviseDir(FdView dir) : dir_(dir) {}

  /// Makes what is missing, takes the lock and opens the FIFO. All later work has the rights of `identity`.
  Result<> acquire(SharedIdentity identity);
  /// Remakes what has been deleted since.
  Result<> repair();
  bool intact() const { return control_.is_at(dir_, "supervise/control"); }
  void release() { control_.close(); }
  ControlPoint& control() { return control_; }

  Result<> publish(const Status& status, const History& history);
  Result<> notify(std::string_view events) const;
  Result<> record_death(const Status& status, size_t most) const;
  Result<> clear_deaths() const;
  Result<> set_down_file(bool present) const;

  /// Opens a file of supervise/ for writing.
  Result<Fd> open(const char* name, int flags) const;
  /// Makes a file of supervise/ anew.
  Result<Fd> create(const char* name) const;
  /// Opens one for reading.
  Result<Fd> open_existing(const char* name) const;

 private:
  /// `name` may be a link, if nobody with fewer rights than ours could have made it.
  Result<Fd> open_subdirectory(const char* name) const;
  Result<Fd> make_subdirectory(const char* name, mode_t mode) const;

  FdView dir_;
  SharedIdentity identity_;
  ControlPoint control_;
  /// A hash of the history as last written; 0 if that is not known.
  size_t written_history_ = 0;
};

}  // namespace senary
