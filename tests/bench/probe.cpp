// The benchmark's stopwatch, and its floor: the least that a program could do for the same work.
// It uses the C library alone, so that it starts as fast as a program can.
#include <fcntl.h>
#include <glob.h>
#include <netinet/in.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

/// On the wall clock, which is the only one that a bash script can read.
long long microseconds() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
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

/// Makes the nine inodes that s6's layout has for a service, with no care for modes, links or atomic writes, and enters
/// the directory.
void lay_out(const char* script, size_t number) {
  std::array<char, 4096> bytes;
  const int original = open(script, O_RDONLY);
  const ssize_t size = read(original, bytes.data(), bytes.size());
  const auto make_file = [&](const char* name, ssize_t length) {
    const int file = open(name, O_WRONLY | O_CREAT, 0755);
    return file >= 0 && (length == 0 || write(file, bytes.data(), static_cast<size_t>(length)) == length) &&
           close(file) == 0;
  };
  std::array<char, 64> dir;
  std::array<char, 64> link;
  std::snprintf(dir.data(), dir.size(), "/run/svc%zu", number);
  std::snprintf(link.data(), link.size(), "/run/link%zu", number);
  const bool is_made = size > 0 && close(original) == 0 && mkdir(dir.data(), 0755) == 0 &&
                       symlink(dir.data(), link.data()) == 0 && chdir(dir.data()) == 0 && make_file("run", size) &&
                       mkdir("event", 03730) == 0 && mkdir("supervise", 0700) == 0 &&
                       mkfifo("supervise/control", 0600) == 0 && make_file("supervise/lock", 0) &&
                       make_file("supervise/death_tally", 0) && make_file("supervise/status", 43);
  if (!is_made) die(script);
}

/// Spawns every service and then `command`, if there is one. On SIGTERM it ends them all.
int be_init(char** command, bool with_layout) {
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
    if (with_layout) lay_out(scripts.gl_pathv[index], index);
    char* program[] = {with_layout ? const_cast<char*>("./run") : scripts.gl_pathv[index], nullptr};
    start(program);
  }
  if (command[0] != nullptr) start(command);
  sigwaitinfo(&term, nullptr);
  kill(-1, SIGTERM);
  while (wait(nullptr) > 0) {
  }
  return 0;
}

/// A server that needs a moment before it listens. It notes when it started and when it began to listen.
int serve(int port) {
  const long long began = microseconds();
  // Each takes another time, so that none keeps in step with a prober.
  usleep(static_cast<useconds_t>(300'000 + port % 10 * 137'000));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port)), .sin_addr = {}, .sin_zero = {}};
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  const int stamps = open("/tmp/stamps", O_WRONLY | O_APPEND | O_CREAT, 0644);
  if (server < 0 || bind(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) die("bind");
  if (dprintf(stamps, "%lld %lld\n", began, microseconds()) < 0 || listen(server, 16) != 0) die("listen");
  for (;;) close(accept(server, nullptr, nullptr));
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
  if ((job == "init" || job == "layout") && getpid() == 1) return be_init(words + 2, job == "layout");
  if (count > 2) {
    if (job == "begin") mark(microseconds());
    if (job == "begin" || job == "chain") become(words + 2);
    const auto number = static_cast<int>(std::strtol(words[2], nullptr, 10));
    if (job == "serve") return serve(number);
    if (job == "stop" && number > 1) return time_stop(number);
  }
  std::fputs(
      "usage: probe nothing | cmd | begin PROGRAM | chain PROGRAM | serve PORT | stop PID | as PID 1, init [CMD] or "
      "layout\n",
      stderr);
  return 2;
}
