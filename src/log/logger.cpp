#include "senary/log/logger.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "senary/log/outputs.hpp"
#include "senary/sys/memory.hpp"
#include "senary/sys/signals.hpp"

namespace senary::log {
namespace {

/// With the input buffer and the piece that crosses it, this keeps what is buffered under 1 MiB.
constexpr size_t backlog_limit = size_t{768} << 10U;

class Logger {
 public:
  explicit Logger(const LoggerOptions& options) : options_(options), lines_(options.line_limit) {}
  Result<> open(const Script& script);
  void run();

 private:
  /// While `finishing_line`, a signal has said to stop, and what follows the line is left for the next logger.
  enum class Input { open, finishing_line, ended };

  bool distribute();
  void show_partial_line();
  bool last_line_is_over() const;
  void wait_and_read(bool wants_input);
  void read_input();
  void end_input();
  void handle_signals();

  const LoggerOptions& options_;
  SignalQueue signals_;
  LineSplitter lines_;
  Outputs outputs_;
  Input input_ = Input::open;
  Instant last_line_deadline_ = never;
  Instant show_partial_at_ = never;
  std::string trouble_;
};

Result<> Logger::open(const Script& script) {
  TRY(fill_standard_descriptors());
  // Lines that have been read exist nowhere else.
  keep_memory_reserve();
  // Blocked, these become errors of the write that raised them.
  block_signals({SIGPIPE, SIGXFSZ});
  signals_ = TRY(SignalQueue::open({SIGTERM, SIGHUP, SIGALRM, SIGCHLD}));
  TRY(outputs_.open(script));
  if (const Fd readiness(options_.readiness); readiness) best_effort(write_all(readiness, "\n", "readiness"));
  return {};
}

void Logger::run() {
  for (;;) {
    const bool all_taken = distribute();
    if (options_.on_trouble && trouble_ != outputs_.trouble()) options_.on_trouble(trouble_ = outputs_.trouble());
    if (all_taken && input_ == Input::finishing_line && last_line_is_over()) {
      end_input();
      continue;
    }
    if (all_taken && input_ == Input::ended && outputs_.close()) return;
    const bool has_room = outputs_.backlog() < (options_.blocking ? 1 : backlog_limit);
    wait_and_read(all_taken && has_room && input_ != Input::ended);
  }
}

/// Hands lines to the outputs and flushes them. Returns false if the outputs filled up first.
bool Logger::distribute() {
  for (;;) {
    while (outputs_.backlog() < backlog_limit) {
      const auto piece = lines_.next();
      if (!piece) {
        if (now() >= show_partial_at_) show_partial_line();
        outputs_.flush();
        return true;
      }
      outputs_.put(*piece);
    }
    outputs_.flush();
    if (outputs_.backlog() >= backlog_limit) return false;
  }
}

void Logger::show_partial_line() {
  show_partial_at_ = never;
  if (const auto piece = lines_.take_unfinished()) outputs_.put(*piece);
}

bool Logger::last_line_is_over() const {
  const size_t length = lines_.unfinished();
  return length == 0 || length == options_.line_limit || now() >= last_line_deadline_;
}

void Logger::wait_and_read(bool wants_input) {
  std::array<pollfd, 3> watched{{{signals_.fd(), POLLIN, 0},
                                 {wants_input ? STDIN_FILENO : -1, POLLIN, 0},
                                 {outputs_.waits_for_stdout() ? STDOUT_FILENO : -1, POLLOUT, 0}}};
  const Instant deadline =
      std::min(outputs_.deadline(), wants_input ? std::min(last_line_deadline_, show_partial_at_) : never);
  if (poll(watched.data(), watched.size(), poll_timeout(deadline)) <= 0) return;
  if (watched[0].revents != 0) {
    handle_signals();
  } else if (watched[1].revents != 0) {
    read_input();
  }
}

void Logger::read_input() {
  const std::span<char> room = lines_.room();
  const ssize_t count = read_some(STDIN_FILENO, input_ == Input::finishing_line ? room.first(1) : room);
  if (count < 0 && errno == EAGAIN) return;
  if (count < 0 && is_transient(errno)) return sleep_until(now() + 10ms);
  if (count < 0) report::warning("{}", os_error("read stdin").message);
  if (count <= 0) return end_input();
  lines_.received(static_cast<size_t>(count));
  if (options_.shows_partial_lines) {
    const bool ends_line = room[static_cast<size_t>(count) - 1] == '\n';
    show_partial_at_ = ends_line ? never : std::min<Instant>(show_partial_at_, now() + partial_line_delay);
  }
  outputs_.stamp(wall_now());
}

void Logger::end_input() {
  input_ = Input::ended;
  lines_.finish();
  outputs_.stamp(wall_now());
}

void Logger::handle_signals() {
  while (const auto signal = signals_.next()) {
    if (signal->number == SIGALRM) {
      outputs_.rotate_soon();
    } else if (signal->number == SIGCHLD) {
      int status = 0;
      for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) outputs_.child_died(pid, status);
    } else if (input_ == Input::open && (signal->number == SIGHUP || !options_.ignores_sigterm)) {
      input_ = Input::finishing_line;
      last_line_deadline_ = deadline_after(options_.last_line_timeout);
    }
  }
}

}  // namespace

Result<> run_logger(const Script& script, const LoggerOptions& options) {
  Logger logger(options);
  TRY(logger.open(script));
  logger.run();
  return {};
}

}  // namespace senary::log
