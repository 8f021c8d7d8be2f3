// The benchmark's stopwatch, and its floor: the least that a program could do for the same work.
// It uses the C library alone, so that it starts as fast as a program can.
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

[[noreturn]] void die(const char* what) {
  std::perror(what);
  _exit(1);
}

long long microseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000LL + time.tv_nsec / 1000;
}

void mark(long long time) {
  const int marks = open("/marks", O_WRONLY | O_CLOEXEC);
  if (marks < 0 || dprintf(marks, "%lld\n", time) < 0) die("/marks");
}

[[noreturn]] void become(char** program) {
  execvp(program[0], program);
  die(program[0]);
}

/// Spawns every service and then `command`. On SIGTERM it ends them all.
int be_init(char** command) {
  sigset_t term;
  sigemptyset(&term);
  posix_spawnattr_t unblocked;
  posix_spawnattr_init(&unblocked);
  posix_spawnattr_setsigmask(&unblocked, &term);
  posix_spawnattr_setflags(&unblocked, POSIX_SPAWN_SETSIGMASK);
  sigaddset(&term, SIGTERM);
  sigprocmask(SIG_BLOCK, &term, nullptr);

  const auto start = [&](char** program) {
    if (posix_spawn(nullptr, program[0], nullptr, &unblocked, program, environ) != 0) die(program[0]);
  };
  glob_t scripts{};
  glob("/etc/s6-overlay/s6-rc.d/*/run", GLOB_NOSORT, nullptr, &scripts);
  for (size_t index = 0; index < scripts.gl_pathc; ++index) {
    char* program[] = {scripts.gl_pathv[index], nullptr};
    start(program);
  }
  start(command);
  sigwaitinfo(&term, nullptr);
  kill(-1, SIGTERM);
  while (wait(nullptr) > 0) {
  }
  return 0;
}

/// Prints the microseconds from SIGTERM until the process has gone.
int time_stop(pid_t pid) {
  pollfd process{static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), POLLIN, 0};
  const long long began = microseconds();
  if (process.fd < 0 || kill(pid, SIGTERM) != 0 || poll(&process, 1, 60'000) != 1) die("stop");
  std::printf("%lld\n", microseconds() - began);
  return 0;
}

}  // namespace

int main(int count, char** words) {
  const std::string_view job = count > 1 ? words[1] : "";
  if (job == "nothing") return 0;
  if (job == "cmd") {
    mark(microseconds());
    for (;;) pause();
  }
  if (count > 2) {
    if (job == "begin") mark(microseconds());
    if (job == "begin" || job == "chain") become(words + 2);
    if (job == "init" && getpid() == 1) return be_init(words + 2);
    if (const long pid = std::strtol(words[2], nullptr, 10); job == "stop" && pid > 1)
      return time_stop(static_cast<pid_t>(pid));
  }
  std::fputs("usage: probe nothing | cmd | begin PROGRAM | chain PROGRAM | init CMD (as PID 1) | stop PID\n", stderr);
  return 2;
}
