#include "senary/sandbox/engine.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

namespace senary::sandbox {
namespace {

constexpr Millis daemon_timeout = 5s;
/// How long a change may go on after an interrupt. If podman is killed halfway, it leaves processes that it has no
/// record of.
constexpr Millis interrupt_grace = 5s;
constexpr size_t largest_reply = size_t{256} << 20U;
constexpr size_t most_complaint_lines = 3;

/// A file rather than a pipe, which a container's monitor might hold open after the engine has exited.
Result<Fd> memory_file(std::string_view content = {}) {
  Fd file(memfd_create("engine", MFD_CLOEXEC));
  if (!file) return os_error("create a file in memory");
  TRY(write_all(file, content, "a file in memory"));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<std::string> content_of(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file, largest_reply, "the engine's output");
}

}  // namespace

Result<std::string> find_engine() {
  const std::string_view path = variable("PATH");
  if (const std::string chosen(variable("HERMES_DOCKER_BINARY")); !chosen.empty()) {
    if (auto found = find_program(chosen, path)) return std::move(*found);
    return failure(ENOENT, "the engine {}, which HERMES_DOCKER_BINARY names, was not found or is not executable",
                   quote(chosen));
  }
  for (const char* name : {"docker", "podman"}) {
    if (auto found = find_program(name, path)) return std::move(*found);
  }
  return failure(ENOENT, "no container engine was found: install docker or podman, or set HERMES_DOCKER_BINARY");
}

Dialect guess_dialect(std::string_view program) {
  const bool is_podman = base_name(program).find("podman") != std::string_view::npos;
  return {.is_podman = is_podman,
          .is_rootless = is_podman && geteuid() != 0,
          .is_remote = is_podman && program.ends_with("remote")};
}

std::string Reply::complaint() const {
  Strings lines = split(trim(err).empty() ? out : err, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return line.find(" --help'") != std::string::npos; });
  if (lines.size() > most_complaint_lines) lines.erase(lines.begin(), lines.end() - most_complaint_lines);
  return lines.empty() ? text("the engine exited {} and said nothing", code) : join(lines, "; ");
}

bool Reply::says(std::string_view words) const { return lowercase(err).find(words) != std::string::npos; }

Result<Engine> Engine::connect() {
  TRY(fill_standard_descriptors());
  keep_descriptors_from_children();
  for (const auto& name : split("NOTIFY_SOCKET LISTEN_PID LISTEN_FDS LISTEN_FDNAMES WATCHDOG_PID WATCHDOG_USEC"))
    unsetenv(name.c_str());
  // If it was inherited as ignored, there would be no exit code to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  block_signals({SIGPIPE});
  Engine engine;
  engine.program_ = TRY(find_engine());
  engine.signals_ = TRY(SignalQueue::open({SIGCHLD, SIGINT, SIGTERM, SIGHUP}));
  TRY(engine.check_daemon());
  return engine;
}

Result<> Engine::check_daemon() {
  const auto reply = call({"version"}, daemon_timeout);
  if (reply.failed_with(ETIMEDOUT)) return failure(ETIMEDOUT, "{}; is its daemon running?", reply.error().message);
  if (!reply) return reply.error();
  if (reply->code == 0) {
    // Before version 4, podman does not say its name.
    is_podman_ = reply->out.find("Podman") != std::string::npos || guess_dialect(program_).is_podman;
    return {};
  }
  if (reply->says("permission denied")) {
    return failure(EACCES, "the socket of {} denies access to uid {}; join its group or use a rootless engine ({})",
                   program_, geteuid(), reply->complaint());
  }
  return failure(ECONNREFUSED, "{} cannot reach its daemon; is it running? ({})", program_, reply->complaint());
}

Result<Dialect> Engine::dialect() {
  if (!is_podman_ || dialect_) return dialect_.value_or(Dialect());
  const Reply reply =
      TRY(call({"info", "--format", "{{.Host.Security.Rootless}} {{.Host.ServiceIsRemote}}"}, query_timeout));
  return dialect_.emplace(Dialect{.is_podman = true,
                                  .is_rootless = reply.out.starts_with("true"),
                                  .is_remote = trim(reply.out).ends_with(" true")});
}

Result<pid_t> Engine::start(const Strings& arguments, SpawnRequest request) const {
  request.arguments = arguments;
  request.arguments.insert(request.arguments.begin(), program_);
  return spawn(request);
}

Result<> Engine::take_signals(Instant deadline) {
  wait_for(signals_.fd(), POLLIN, deadline);
  while (const auto signal = signals_.next()) {
    if (signal->number == SIGCHLD) continue;
    interruption_ = signal->number;
    return failure(EINTR, "interrupted by {}", signal_name(interruption_));
  }
  return {};
}

Result<int> Engine::await(pid_t child, Instant deadline) {
  // An interrupt from the terminal ends the child too, and must not pass for its own exit.
  Result<> paused = take_signals(now());
  const auto pause = [&](Instant until) { return static_cast<bool>(paused = take_signals(until)); };
  if (const auto status = paused ? await_child(child, deadline, pause) : std::nullopt) return *status;
  return paused ? failure(ETIMEDOUT, "{} has not ended in time", program_) : paused.error();
}

Result<> Engine::pause(Millis time) {
  for (const Instant deadline = now() + time; now() < deadline;) TRY(take_signals(deadline));
  return {};
}

Result<Reply> Engine::call(const Strings& arguments, Millis timeout, const Environment& variables,
                           std::string_view input) {
  const Fd in = TRY(memory_file(input));
  const Fd out = TRY(memory_file());
  const Fd err = TRY(memory_file());
  Environment environment = Environment::current();
  environment.update(variables);
  const pid_t child = TRY(start(arguments, {.arguments = {},
                                            .options = {.environment = &environment},
                                            .redirections = {{in.get(), 0}, {out.get(), 1}, {err.get(), 2}},
                                            .grouping = Grouping::own_session}));
  const auto status = await(child, now() + timeout);
  if (status) {
    std::string output = TRY(content_of(out));
    std::string errors = TRY(content_of(err));
    return Reply{shell_exit_code(*status), std::move(output), std::move(errors)};
  }
  const bool is_change = timeout >= change_timeout;
  if (!is_change || !status.failed_with(EINTR) || !await(child, now() + interrupt_grace)) {
    kill(-child, SIGKILL);
    discard(child);
  }
  if (!status.failed_with(ETIMEDOUT)) return status.error();
  return failure(ETIMEDOUT, "{} did not answer '{}' within {} s", program_, arguments[0], whole_seconds(timeout));
}

Result<std::string> Engine::ask(const Strings& arguments, Millis timeout, std::string_view action) {
  Reply reply = TRY(call(arguments, timeout));
  if (reply.code == 0) return std::move(reply.out);
  return failure(reply.says("no such container") ? ESRCH : EIO, "unable to {}: {}", action, reply.complaint());
}

void discard(pid_t child) {
  kill(child, SIGKILL);
  wait_for_child(child);
}

}  // namespace senary::sandbox
