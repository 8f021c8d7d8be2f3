#pragma once

#include <list>

#include "senary/account/acting_as.hpp"
#include "senary/client/log_tail.hpp"

namespace senary {

/// Where a service's output can be read.
struct LogSource {
  std::string dir;
  /// Whose rights root reads it with, if it is a user who says where it is.
  std::optional<Identity> reader = std::nullopt;
  /// What goes before each line.
  std::string label = {};

  Result<ActingAs> act() const { return reader ? ActingAs::user(*reader) : ActingAs(); }
};

/// Prints the ends of log directories and what is added to them. It prints each line that is still there when its turn
/// comes once and in order, and warns of all that it leaves out.
///
/// A file keeps its inode through a rotation, unless it is processed or pruned. Then only the number of files that
/// have been begun since, which inotify counts, tells where the unread ones start and whether some have gone.
class LogPrinter {
 public:
  /// Without `follows`, only `add` may be called.
  explicit LogPrinter(bool follows);

  /// Prints the last `count` lines.
  Result<> add(LogSource source, size_t count);
  /// Goes on until nobody reads stdout.
  Result<> follow();

 private:
  struct Followed {
    LogSource source;
    Fd file = {};
    off_t offset = 0;
    int watch = -1;
    /// The files that have been begun after that one, if they have all been counted.
    std::optional<size_t> later_files = std::nullopt;
    bool has_news = false;
    /// With a label, the start of a line is held back for a moment in case its end follows.
    std::string partial = {};
  };

  void take_events();
  Result<std::optional<LogFiles>> list(Followed& log, FdView dir, bool insists);
  Result<> catch_up(Followed& log);
  Result<> copy_rest(Followed& log);
  Result<> print(Followed& log, std::string_view bytes);
  Result<> print_partial(Followed& log);

  bool follows_;
  Fd changes_;
  std::list<Followed> logs_;
};

}  // namespace senary
