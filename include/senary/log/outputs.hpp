#pragma once

#include <list>

#include "senary/log/directory.hpp"
#include "senary/log/lines.hpp"
#include "senary/sys/shared_output.hpp"

namespace senary::log {

/// Runs a script's selections and actions on lines, and holds what each destination has yet to take.
class Outputs {
 public:
  /// Opens every log directory. `script` must outlive the object.
  Result<> open(const Script& script);

  /// Sets the time that lines are stamped with from now on.
  void stamp(WallTime time);
  /// The first piece of a line decides where the rest goes.
  void put(const Piece& piece);
  /// Writes what can be written without waiting.
  void flush();

  /// The bytes that directories and stdout have yet to take.
  size_t backlog() const { return backlog_; }
  bool waits_for_stdout() const { return !forwarded_.empty(); }
  /// Why a directory is not being written to; empty if all are.
  std::string trouble() const;
  /// When to flush again, if nothing else happens.
  Instant deadline() const;

  void rotate_soon();
  void child_died(pid_t pid, int wait_status);
  /// Says that no more lines will come. Returns whether everything has been written and closed.
  bool close();

 private:
  struct StatusFile {
    std::string path;
    Cooldown cooldown;
    /// Only the latest line counts.
    std::optional<std::string> unwritten = {};
    size_t size = 0;
  };

  struct Route {
    const Action* action;
    /// Stamps and prefix.
    std::string heading = {};
    Backlog* backlog = nullptr;
    StatusFile* status = nullptr;
    bool takes_line = false;
  };

  void select(std::string_view line);
  void flush_stdout();
  void flush_status(StatusFile& file) const;

  std::vector<Route> routes_;
  std::list<Directory> directories_;
  std::list<StatusFile> status_files_;
  std::optional<SharedOutput> stdout_;
  Backlog forwarded_;
  size_t backlog_ = 0;
  mode_t status_mode_ = 0;
  /// The line, NUL-terminated for regexec.
  std::string subject_;
};

}  // namespace senary::log
