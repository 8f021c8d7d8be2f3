#include "senary/account/acting_as.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "senary/sys/spawn.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr uid_t user = 54321;

int death_signal() {
  int signal = 0;
  prctl(PR_GET_PDEATHSIG, &signal, 0, 0, 0);
  return signal;
}

}  // namespace

TEST_CASE("acting or signalling as a user keeps the parent-death signal and the file identity", "[account][root]") {
  REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0);
  {
    const ActingAs acting = must(ActingAs::user(must(resolve_identity("54321:54321"))));
    CHECK(death_signal() == SIGKILL);
    CHECK(send_signal_as(user, getppid(), 0).failed_with(EPERM));
    CHECK(must(inspect(must(make_pipe()).read)).st_uid == user);
  }
  CHECK(death_signal() == SIGKILL);
}

TEST_CASE("a user who is being signalled with their own rights cannot signal back", "[account][root]") {
  const pid_t sender = getpid();
  const Pipe ready = must(make_pipe());
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    if (setresuid(user, user, user) != 0 || write(ready.write.get(), "", 1) != 1) _exit(2);
    while (kill(sender, 0) != 0 && errno == EPERM) {
    }
    _exit(1);
  }
  std::array<char, 1> byte{};
  REQUIRE(read_some(ready.read, byte) == 1);
  int delivered = 0;
  while (delivered < 5000 && send_signal_as(user, child, 0)) ++delivered;
  kill(child, SIGKILL);
  const int status = wait_for_child(child);
  CHECK(delivered == 5000);
  CHECK(WIFSIGNALED(status));
}

}  // namespace senary::test
