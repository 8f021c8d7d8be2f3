#pragma once

#include "senary/sys/event_loop.hpp"
#include "senary/sys/strings.hpp"

/// When each step of the boot began and ended. The sequencer appends that to a file, which anyone may read meanwhile.
namespace senary::rc {

/// The step that runs S6_STAGE2_HOOK, before all services.
inline constexpr const char* hook_step = "hook";

struct BootStep {
  /// A stage is a built-in oneshot. It is never shown, and only links the steps before, within and after it.
  enum class Kind : char { step = 'b', stage = 's' };
  enum class Outcome { running, done, failed };

  std::string name;
  /// From the start of /init.
  Duration start = 0ms;
  /// So far, if it is still running.
  Duration duration = 0ms;
  Outcome outcome = Outcome::running;
  /// The boot would have been over sooner if this had been.
  bool is_critical = false;
};

struct Timeline {
  /// In the order in which they began.
  std::vector<BootStep> steps;
  /// So far, unless it is complete.
  Duration duration = 0ms;
  bool is_complete = false;
};

/// Takes any bytes, and ignores a last record that is still being written.
Timeline parse_timeline(std::string_view content, Instant now);
Result<Timeline> read_timeline();

/// It writes at most once in a turn of the loop. Without room on the disk the timeline is cut short, and no more.
class TimelineWriter {
 public:
  TimelineWriter(EventLoop& loop, Instant boot_began);

  /// `after` names the step that this one had to wait for the longest. It need not exist.
  void begin(const std::string& name, const std::string& after, BootStep::Kind kind = BootStep::Kind::step);
  /// A stage names the `last` step that it held.
  void end(const std::string& name, bool failed, const std::string& last = {});
  /// Steps that the boot has given up waiting for may still end after this.
  void complete();

 private:
  void add(char kind, const std::string& name, const std::string& other, Instant at);
  void flush();

  Fd file_;
  std::string unwritten_;
  Timer timer_;
};

}  // namespace senary::rc
