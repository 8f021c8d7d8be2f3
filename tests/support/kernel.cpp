#include "support/kernel.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstddef>

#include "senary/sys/environment.hpp"
#include "senary/sys/processes.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr std::array missing_calls{
    SYS_pidfd_open,    SYS_pidfd_send_signal, SYS_close_range, SYS_openat2,  SYS_statx,
    SYS_sched_getattr, SYS_sched_setattr,     SYS_getrandom,   SYS_setfsuid, SYS_setfsgid,
};

/// A call that fails with EINVAL if one argument has a certain value.
struct MissingUse {
  uint32_t call;
  uint32_t argument;
  uint32_t value;
};

constexpr auto missing_uses = std::to_array<MissingUse>({
    {.call = SYS_fcntl, .argument = 1, .value = F_OFD_GETLK},
    {.call = SYS_fcntl, .argument = 1, .value = F_OFD_SETLK},
    {.call = SYS_fcntl, .argument = 1, .value = F_OFD_SETLKW},
    {.call = SYS_fcntl, .argument = 1, .value = F_GETPIPE_SZ},
    {.call = SYS_fcntl, .argument = 1, .value = F_SETPIPE_SZ},
    // Only senary's test for shared memory has no exit signal. qemu-user refuses it too.
    {.call = SYS_clone, .argument = 0, .value = CLONE_VM | CLONE_VFORK},
});

class Filter {
 public:
  void load(size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset)); }
  void skip_unless(uint32_t value, uint8_t steps) { add(BPF_JMP | BPF_JEQ | BPF_K, value, steps); }
  void answer(uint32_t action) { add(BPF_RET | BPF_K, action); }

  bool install() {
    const sock_fprog program{.len = static_cast<uint16_t>(steps_.size()), .filter = steps_.data()};
    // Root needs no such promise, and keeps its setuid programs.
    if (geteuid() != 0) prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0;
  }

 private:
  void add(uint16_t code, uint32_t value, uint8_t otherwise = 0) {
    steps_.push_back({.code = code, .jt = 0, .jf = otherwise, .k = value});
  }

  std::vector<sock_filter> steps_;
};

[[noreturn]] void give_up(const char* message) {
  best_effort(write_all(STDERR_FILENO, message, "stderr"));
  _exit(1);
}

void imitate_old_kernel() {
  constexpr size_t low_half = std::endian::native == std::endian::big ? 4 : 0;
  Filter filter;
  filter.load(offsetof(seccomp_data, nr));
  for (const int call : missing_calls) {
    filter.skip_unless(static_cast<uint32_t>(call), 1);
    filter.answer(SECCOMP_RET_ERRNO | ENOSYS);
  }
  for (const MissingUse& use : missing_uses) {
    filter.load(offsetof(seccomp_data, nr));
    filter.skip_unless(use.call, 3);
    filter.load(offsetof(seccomp_data, args) + sizeof(uint64_t) * use.argument + low_half);
    filter.skip_unless(use.value, 1);
    filter.answer(SECCOMP_RET_ERRNO | EINVAL);
  }
  filter.answer(SECCOMP_RET_ALLOW);
  if (!filter.install() || !open_process(getpid()).failed_with(ENOSYS))
    give_up("unable to install the seccomp filter\n");
}

[[gnu::constructor]] void choose_kernel() {
  const std::string_view wanted = variable("SENARY_TEST_KERNEL");
  if (wanted == "old") imitate_old_kernel();
  if (!wanted.empty() && wanted != "old") give_up("SENARY_TEST_KERNEL must be old, or unset\n");
}

// Arguments: the directory for all packages, and the package.
constexpr const char* unpack_package = R"(
  mkdir -p "$1"; cd "$1"
  test -O . || { echo "$1 belongs to another user" >&2; exit 1; }
  exec 9>lock; flock 9
  test -d "$2" && exit
  rm -rf partial; mkdir partial; cd partial
  apt-get download -qq "$2" || { apt-get update -qq && apt-get download -qq "$2"; }
  dpkg-deb -x ./*.deb "$2"; mv "$2" ..; rm ./*.deb
)";

}  // namespace

bool exits_by(pid_t pid, Instant deadline) {
  if (const auto process = open_process(pid)) return wait_for(*process, POLLIN, deadline) != 0;
  for (;; sleep_until(now() + 2ms)) {
    if (const auto process = inspect_process(pid); !process || process->inert) return true;
    if (now() >= deadline) return false;
  }
}

std::string from_debian(const std::string& package, const std::string& path) {
  std::string dir(variable("SENARY_TEST_PACKAGES"));
  if (dir.empty()) dir = text("/var/tmp/senary-test-packages-{}", geteuid());
  const Outcome outcome = run_program({"/bin/sh", "-ec", unpack_package, "-", dir, package});
  if (outcome.code != 0) FAIL("unpacking " << package << ": " << outcome.err);
  return must(real_path(text("{}/{}/{}", dir, package, path)));
}

}  // namespace senary::test
