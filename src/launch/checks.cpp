#include "senary/launch/checks.hpp"

#include <poll.h>
#include <unistd.h>

#include "senary/launch/probe.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/protocol/history.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/protocol/status.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::launch {
namespace {

constexpr size_t kept_output = 512;
constexpr Millis longest_pause = 200ms;

/// It changes when the file is made anew or touched, and not when it changes owner or mode.
std::string fingerprint(const std::string& path) {
  const auto info = inspect(cwd, path);
  return info ? text("{} {} {}.{}", info->st_dev, info->st_ino, info->st_mtim.tv_sec, info->st_mtim.tv_nsec) : "absent";
}

Result<> check_freshness(const std::string& path, const std::optional<std::string>& baseline) {
  if (is_directory(cwd, path) || (baseline && *baseline != fingerprint(path))) return {};
  return failure(ESTALE, "{} is from before this start", path);
}

/// A failure's message ends with the last line that the command wrote.
Result<> run_shell_line(const std::string& line, const Environment& environment) {
  SignalQueue deaths = TRY(SignalQueue::open({SIGCHLD}));
  const Pipe output = TRY(make_pipe());
  const pid_t shell = TRY(spawn({.arguments = {"/bin/sh", "-c", line},
                                 .options = {.environment = &environment},
                                 .redirections = {{output.write.get(), 1}, {output.write.get(), 2}}}));
  std::string tail;
  const auto take_output = [&] {
    std::string more(unread_bytes(output.read), '\0');
    if (!more.empty()) read_some(output.read, more);
    tail += more;
    tail.erase(0, tail.size() - std::min(tail.size(), kept_output));
  };
  const auto status = await_child(shell, never, [&](Instant /*until*/) {
    std::array<pollfd, 2> watched{{{output.read.get(), POLLIN, 0}, {deaths.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    deaths.next();
    take_output();
    return true;
  });
  if (status == 0) return {};
  take_output();
  const Strings lines = split(trim(tail), "\r\n");
  return failure(0, "{}{}", describe_exit(*status), lines.empty() ? "" : text(", {}", quote(trim(lines.back()))));
}

/// Tries until it passes, or the supervisor has gone. The pause grows with the wait, and so stays a small part of it.
Result<> keep_trying(const std::function<Result<>()>& try_once, const NoteFile& cause) {
  const pid_t supervisor = getppid();
  const Instant began = now();
  std::string told;
  for (;;) {
    auto passed = try_once();
    if (passed || getppid() != supervisor) return passed;
    if (std::exchange(told, passed.error().message) != passed.error().message) cause.write(told);
    // A try that reaches the server costs it a request, and often a line in its log.
    const bool is_unseen = passed.failed_with(ECONNREFUSED) || passed.failed_with(ESTALE) || is_absent(passed);
    const Duration waited = now() - began;
    sleep_until(now() + std::min<Duration>(is_unseen ? 4ms + waited / 200 : 20ms + waited / 20, longest_pause));
  }
}

Result<> try_check(const ServiceSpec& written, Check check, pid_t run, const NoteFile& cause) {
  const ServiceSpec spec = TRY(resolve(written));
  const auto user = TRY(user_to_become(spec.user));
  const std::string& line = check == Check::ready ? spec.ready_command : spec.health_command;
  if (!line.empty()) return run_shell_line(line, TRY(enter_surroundings(spec, user)));

  // A `run` that someone has replaced by a script of their own notes no baseline.
  const bool needs_fresh_file = check == Check::ready && run != 0 && !spec.command.empty() && has_ready_file(spec);
  const auto baseline = needs_fresh_file ? std::optional(NoteFile(ready_baseline_file, run)) : std::nullopt;
  const bool is_patient = check == Check::ready && run != 0 && SettingsReader(cwd).flag("flag-patient-check");
  // A probe has no use for the variables, so a secret that has gone does not fail it.
  TRY(enter_surroundings({}, user));
  const Target target = TRY(parse_target(check == Check::ready ? spec.ready_target : spec.health_target));
  const auto try_once = [&]() -> Result<> {
    TRY(probe(target, now() + usual_probe_timeout));
    return baseline ? check_freshness(target.path, baseline->read()) : Result<>();
  };
  return is_patient ? keep_trying(try_once, cause) : try_once();
}

}  // namespace

bool has_ready_file(const ServiceSpec& spec) {
  const auto target = parse_target(spec.ready_target);
  return target && target->kind == Target::Kind::file;
}

void note_ready_baseline(const ServiceSpec& spec, const NoteFile& baseline) {
  baseline.write(fingerprint(parse_target(spec.ready_target).ignoring_error().path));
}

int run_check(const ServiceSpec& spec, Check check) {
  const auto read = [](const char* path) { return read_file(cwd, path, 16384, Links::refuse).ignoring_error(); };
  const pid_t run = unpack_status(read("supervise/status")).ignoring_error().pid;
  const bool counts = check == Check::health && !unpack_history(read("supervise/history")).awaits_health;
  const NoteFile cause(check_failure_file, run);
  const auto passed = try_check(spec, check, run, cause);
  cause.write(passed.error().message);
  if (!passed && counts) report::warning("health-check has failed: {}", passed.error().message);
  return passed ? 0 : 1;
}

}  // namespace senary::launch
