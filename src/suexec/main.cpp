// s6-overlay-suexec, which is setuid root. It lets a container that was started with `--user UID` boot, by giving
// /run itself to that uid. It reads no argument, variable or file, and it runs nothing. See docs/security.md.
#include <fcntl.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

namespace {

/// Asks the kernel, because /proc may be absent, hidden or forged. Without a capability, a process may read another's
/// limits only if the other's real, effective and saved ids all equal its own real ones.
bool first_process_is(uid_t caller) {
  // With this bit, leaving uid 0 would not lay down the capabilities that let anyone pass.
  const int secure_bits = prctl(PR_GET_SECUREBITS, 0, 0, 0, 0);
  if (secure_bits > 0 && (secure_bits & SECBIT_NO_SETUID_FIXUP) != 0) return false;
  if (seteuid(caller) != 0) return false;
  rlimit limit{};
  const bool same = prlimit(1, RLIMIT_NOFILE, nullptr, &limit) == 0 && kill(1, 0) == 0;
  return seteuid(0) == 0 && same;
}

/// Returns why it did not, or nullptr.
const char* give_run_to(uid_t caller) {
  if (caller == 0) return "root needs no help";
  if (!first_process_is(caller)) return "the container's first process does not run as this user";
  // A service of a user's may be the first process of a PID namespace of its own.
  struct stat info {};
  if (lstat("/run/s6/basedir", &info) == 0 && info.st_uid == 0) return "/run holds the state of an init that is root's";
  // O_DIRECTORY would make gVisor follow a link.
  const int run = open("/run", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (run < 0) return "/run is a link, or root cannot open it";
  const bool given =
      fstat(run, &info) == 0 && S_ISDIR(info.st_mode) && fchown(run, caller, static_cast<gid_t>(-1)) == 0;
  // It may have taken the place of a closed stderr.
  close(run);
  return given ? nullptr : "/run is no directory, it is read-only, or the container lacks CAP_CHOWN";
}

}  // namespace

int main() {
  // Without the setuid bit, or under no-new-privileges, it is as if the file were absent.
  if (geteuid() != 0) return 1;
  const uid_t caller = getuid();
  const char* refusal = give_run_to(caller);
  if (refusal == nullptr) return 0;
  // Root writes nothing to a descriptor that the caller has chosen.
  if (setresuid(caller, caller, caller) != 0) return 1;
  for (const char* part : {"s6-overlay-suexec: fatal: ", refusal, "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  return 1;
}
