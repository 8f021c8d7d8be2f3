#include "support/faults.hpp"

#include <cstdio>

#include "senary/sys/environment.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr const char* prelude = R"sh(
fail() { echo "not so: $*"; cat complaint 2>/dev/null; exit 1; }
must() { eval "$1" || fail "$1"; }
await() {
  end=$(($(date +%s) + 20))
  until eval "$1" 2>/dev/null; do
    [ "$(date +%s)" -lt $end ] || fail "$1"
    eval "$NUDGE"
    sleep 0.02
  done
}
attempt() {
  code=0
  $WITHIN $INJECT "$@" >/dev/null 2>complaint || code=$?
  [ $code = 0 ] || [ "$FAULT $code" = "kill 137" ] || must '[ -n "$FAULT" ] && [ $code -lt 126 ] && grep -qiE "$CAUSE" complaint'
}
)sh";

struct Point {
  std::string fault;
  /// An extended regular expression for what a message must say.
  std::string cause;
  std::string strace_options;
};

struct Errno {
  const char* name;
  const char* cause;
};
constexpr Errno no_space{"ENOSPC", "no space"};
constexpr Errno no_descriptor{"EMFILE", "open files|descriptor"};
constexpr Errno no_memory{"ENOMEM", "memory"};
constexpr Errno again{"EAGAIN", "temporarily unavailable|process limit|holds the lock|busy|not reading"};
constexpr Errno interrupted{"EINTR", "interrupted"};
constexpr Errno denied{"EACCES", "permission denied|no permission"};

// glibc and musl choose different calls for the same function, so each list has both.
constexpr const char* making_calls =
    "mkdir mkdirat mknod mknodat rename renameat renameat2 link linkat symlink symlinkat";
constexpr const char* attribute_calls = "chmod fchmod fchmodat chown lchown fchown fchownat";
constexpr const char* forking_calls = "clone clone3 fork vfork";

bool is_among(std::string_view call, std::string_view names) {
  return text(" {} ", names).find(text(" {} ", call)) != std::string::npos;
}

/// What Linux can answer to the call on this line of a trace.
std::vector<Errno> errors_of(std::string_view call, std::string_view line) {
  const auto has = [&](const char* part) { return line.find(part) != std::string_view::npos; };
  const bool is_stream = has("<pipe:") || has("<anon_inode:") || has("/control>") || has("/event/");
  if (is_among(call, "open openat") && has("O_CREAT")) return {no_space, no_descriptor, no_memory, interrupted, denied};
  if (is_among(call, "open openat")) return {no_descriptor, no_memory, interrupted, denied};
  if (is_among(call, "read readv pread64"))
    return is_stream ? std::vector{again, interrupted} : std::vector{interrupted, no_memory};
  if (is_among(call, "write writev")) return {is_stream ? again : no_space, interrupted};
  if (is_among(call, "stat lstat newfstatat statx") && !has("AT_EMPTY_PATH")) return {no_memory, denied};
  if (call == "fcntl" && has("F_DUPFD")) return {no_descriptor};
  if (call == "fcntl" && has("SETLK")) return {again};
  if (call == "flock") return {again};
  if (call == "epoll_ctl" && has("EPOLL_CTL_ADD")) return {no_memory, no_space};
  if (is_among(call, making_calls)) return {no_space, no_memory, denied};
  if (is_among(call, "unlink unlinkat rmdir readlink readlinkat faccessat faccessat2 access"))
    return {no_memory, denied};
  if (is_among(call, "newfstatat fstat statx getdents64 setgroups") || is_among(call, attribute_calls))
    return {no_memory};
  if (is_among(call, "pipe pipe2 epoll_create1 signalfd4 inotify_init1 pidfd_open")) return {no_descriptor, no_memory};
  if (is_among(call, forking_calls)) return {again, no_memory};
  if (is_among(call, "poll ppoll")) return {interrupted, no_memory};
  if (is_among(call, "epoll_wait epoll_pwait nanosleep clock_nanosleep")) return {interrupted};
  if (is_among(call, "fsync inotify_add_watch")) return {no_space};
  return {};
}

bool changes_something(std::string_view call, std::string_view line) {
  return line.find("O_CREAT") != std::string_view::npos || is_among(call, making_calls) ||
         is_among(call, attribute_calls) || is_among(call, forking_calls) ||
         is_among(call, "write writev unlink unlinkat rmdir fsync flock kill exit_group");
}

std::vector<Point> points_in(const std::string& trace, std::string after, Fault kind) {
  const bool is_glibc = trace.find("\nset_robust_list(") != std::string::npos;
  if (after.empty()) after = is_glibc ? "mprotect" : "set_tid_address";
  if (after == "epoll_wait" && trace.find("\nepoll_pwait(") != std::string::npos) after = "epoll_pwait";
  std::vector<Point> points;
  std::map<std::string, unsigned> seen;
  for (const std::string& line : split(trace, "\n")) {
    const bool begun = seen.contains(after);
    const std::string call = line.substr(0, line.find('('));
    const unsigned nth = ++seen[call];
    if (!begun || line.find(variable("SENARY_FAULT_CALLS")) == std::string::npos) continue;
    if (kind == Fault::error) {
      for (const Errno& error : errors_of(call, line))
        points.push_back({error.name, error.cause, text("-e inject={}:error={}:when={}", call, error.name, nth)});
    } else if (kind == Fault::kill && changes_something(call, line)) {
      points.push_back({"kill", "", text("-e inject={}:signal=KILL:when={}", call, nth)});
    } else if (kind == Fault::allocation && is_among(call, "brk mmap")) {
      // The allocator falls back from one call to the other. brk fails by returning too low an address, and must go on
      // failing, because the C library believes that address.
      const unsigned brk = seen["brk"] + (call == "brk" ? 0 : 1);
      const unsigned mmap = seen["mmap"] + (call == "mmap" ? 0 : 1);
      points.push_back(
          {"allocation", "memory",
           text("-e inject=brk:retval=0:when={}+ -e inject=mmap:error=ENOMEM:when={}..{}", brk, mmap, mmap + 7)});
    }
  }
  return points;
}

/// Returns the trace.
std::string run_with(const Experiment& experiment, const Point& point) {
  const auto place = experiment.place();
  const std::string& first = experiment.first_fails;
  const std::string options =
      point.strace_options + (first.empty() ? "" : text(" -e inject={}:error=EMFILE:when=1", first));
  // With no padding the heap grows by pages, which gives more places for allocation to fail.
  const Outcome outcome =
      place->run(text("FAULT='{}' CAUSE='{}' INJECT=\"strace -E MALLOC_TOP_PAD_=0 -y -o $PWD/trace {}\"\n{}\n{}",
                      point.fault, point.cause, options, prelude, experiment.script));
  const std::string trace = place->run(text("grep -av '^{}(' trace", first)).out + '\n';
  std::string struck;
  for (const std::string& line : split(trace, "\n")) {
    if (struck.size() < 400 && (line.ends_with("(INJECTED)") || line.ends_with("= ?"))) struck += line + '\n';
  }
  INFO(point.strace_options << '\n' << struck << outcome.out << '\n' << outcome.err);
  CHECK(outcome.code == 0);
  return trace;
}

}  // namespace

void inject_faults(const Experiment& experiment, Fault kind, size_t sample) {
  std::vector<Point> points = points_in(run_with(experiment, {}), experiment.after, kind);
  const size_t found = points.size();
  const std::string wanted(variable("SENARY_FAULTS"));
  // Unlike a shuffle, this picks the same points when polling has added a few calls to the list.
  const std::string seed(variable("SENARY_FAULT_SEED"));
  const auto rank = [&](const Point& point) { return std::hash<std::string>()(seed + point.strace_options); };
  std::sort(points.begin(), points.end(),
            [&](const Point& one, const Point& other) { return rank(one) < rank(other); });
  sample = std::min(found, wanted == "all" ? found : parse_unsigned(wanted).value_or(sample));

  // Timing can make a run shorter than the first, so that it never comes to its call. Another point takes its place.
  size_t struck = 0;
  for (auto point = points.begin(); point != points.end() && struck < sample; ++point) {
    const char* proof = kind == Fault::kill ? "+++ killed by SIGKILL" : "(INJECTED)";
    if (run_with(experiment, *point).find(proof) != std::string::npos) ++struck;
  }
  CHECK(struck > sample / 2);
  if (wanted.empty()) return;
  std::puts(
      text("{}: {} faults made, of {} found", Catch::getResultCapture().getCurrentTestName(), struck, found).c_str());
  std::fflush(stdout);
}

}  // namespace senary::test
