// Supervisors that run out of address space.
#include <sys/resource.h>

#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string waiting = "warning: out of memory; waiting for more";
/// More than fits in the memory that a scanner has at hand.
const std::string add_services = "names=$(seq 500); mkdir $names; for one in $names; do : >$one/down; done";

void limit_address_space(pid_t pid, rlim_t bytes) {
  const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
  REQUIRE(prlimit(pid, RLIMIT_AS, &limit, nullptr) == 0);
}

}  // namespace

TEST_CASE("a scanner that waits for memory says so, and goes on once there is some", "[exhaustion]") {
  Tree tree({{"scan/a/run", idle()}});
  const std::string pid = tree.ok("s6-svwait scan/a; s6-svstat -p scan/a; cd scan;" + add_services);
  limit_address_space(tree.scanner(), 1);
  kill(tree.scanner(), SIGALRM);
  tree.until(text("grep '{}' output", waiting));
  limit_address_space(tree.scanner(), RLIM_INFINITY);
  CHECK(tree.ok("s6-svstat -p scan/a; s6-svc -wD -d scan/a") == pid);
  CHECK(tree.ok(text("grep -c '{}' output", waiting)) == "1");
}

TEST_CASE("PID 1 can be stopped while it waits for memory", "[exhaustion][root]") {
  Container box(longrun("app", reporting_longrun("app")));
  REQUIRE(box.journal(2) == "+app cmd");
  box.ok("cd /run/service;" + add_services);
  limit_address_space(box.pid(), 1);
  box.signal(SIGALRM);
  box.await_log(waiting);
  CHECK(box.stop() == 111);
  CHECK_THAT(box.log(), Contains("fatal: out of memory; unable to stop in order"));
  CHECK(box.journal() == "-app");
}

}  // namespace senary::test
