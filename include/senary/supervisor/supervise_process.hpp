#pragma once

#include "senary/supervisor/launch.hpp"
#include "senary/sys/event_loop.hpp"

namespace senary {

/// The process `s6-supervise NAME` that a service has under SENARY_SUPERVISE_PROCESSES, as the scanner sees it.
///
/// That process decides nothing. It starts `run` and `finish` when asked, so as to be their parent, and reports their
/// deaths. It blocks every signal, and exits when the scanner does. Three rules keep a service from running twice:
/// - A script is executed only after its pid has been sent to the scanner.
/// - A dead script stays a zombie until the scanner has dealt with it, so its pid is not reused before then.
/// - If the process is killed, the script passes to the scanner. Where the kernel gives it to another, it is killed.
class SuperviseProcess {
 public:
  /// `name` must outlive this object.
  SuperviseProcess(EventLoop& loop, FdView dir, const std::string& name);
  SuperviseProcess(const SuperviseProcess&) = delete;
  SuperviseProcess& operator=(const SuperviseProcess&) = delete;
  ~SuperviseProcess() { stop(); }

  /// From now until `stop`, the process exists and bears the service's name, unless a script keeps it from changing.
  void keep_running();
  /// Ends the process. A script that still runs is left as it is.
  void stop();
  pid_t pid() const { return pid_; }

  /// Like `LaunchPlan::start` and `EventLoop::expect`. There is one script at a time.
  Result<Child> start_script(const LaunchPlan& plan, EventLoop::DeathHandler on_death);
  /// Like `EventLoop::forget`.
  void forget(pid_t script);

 private:
  Result<> ensure_running();
  Result<Child> await_start();
  void read_report();
  void script_died(int wait_status);
  void process_died();

  EventLoop& loop_;
  FdView dir_;
  const std::string& name_;
  /// The name on the process's command line.
  std::string title_;
  pid_t pid_ = 0;
  Fd socket_;
  pid_t script_ = 0;
  EventLoop::DeathHandler on_death_;
  Watch watch_;
  Timer restart_timer_;
};

/// What passes between the scanner and that process.
namespace supervise_link {

/// The variable that tells the process which descriptor is its socket.
inline constexpr const char* socket_variable = "SENARY_SUPERVISE_SOCKET";

/// One datagram. The first word is one of these:
///
///     To the process     start PLAN...          with the descriptors of the plan
///                        reap PID
///     To the scanner     started PID            with the child's report
///                        failed ERRNO MESSAGE
///                        died PID WAIT_STATUS
struct Message {
  Strings words;
  std::vector<Fd> descriptors;

  bool is(std::string_view kind) const { return words.at(0) == kind; }
  int number(size_t index) const { return static_cast<int>(parse_unsigned(words.at(index), INT32_MAX).value_or(0)); }
};

/// Neither of these waits. `receive` gives EAGAIN if there is no message, and EPIPE if the other side has gone.
Result<> send(FdView socket, const Strings& words, const std::vector<int>& descriptors = {});
Result<Message> receive(FdView socket);

Result<> send_plan(FdView socket, const LaunchPlan& plan);
/// The plan borrows the message's descriptors.
Result<LaunchPlan> plan_in(const Message& message);

}  // namespace supervise_link

/// The life of that process itself.
Result<int> serve_scanner(Fd socket);

}  // namespace senary
