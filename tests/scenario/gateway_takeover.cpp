// Two scanners on one home stand for two containers on one volume.
#include "support/gateways.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// The first scanner runs the default gateway, which has read its lock file, and the second waits for it.
struct Pair {
  explicit Pair(Scanner scanner) : first(scanner, {{"home/hook", hook}}), second(scanner) {
    first.ok("senary gateway register default --start");
    first.journal();
    first.until("grep -q 'logged by' home/logs/gateways/default/current");
    second.ok(text("echo 5 >{0}/home/gateway.pid; senary reconcile --home {0}/home; test -e {0}/home/gateway.pid",
                   first.dir()));
    second.until("grep -q 'gateway default is waiting' output");
  }

  /// It writes more than a pipe holds, so it gets to the journal only if its logger works.
  static constexpr const char* hook = R"(read -r nothing <.senary-gateway.lock || :; seq 30000; echo "logged by $$")";
  Gateways first;
  Gateways second;
};

}  // namespace

TEST_CASE("a waiting gateway says so, takes over after a crash, and hands the log back", "[gateway]") {
  Pair pair(GENERATE(Scanner::senary, Scanner::debian));
  auto& [first, second] = pair;
  CHECK(second.rest_of_journal().empty());
  CHECK(second.listed("default", "state") == "\"starting\"");
  CHECK_THAT(second.listed("default", "note"), Contains("another container"));
  CHECK_THAT(second.ok("command senary status --scandir scan || :"),
             Contains("starting") && Contains("another container"));

  const auto hand_over = [&](Gateways& from, Gateways& to) {
    from.ok("s6-svc -k scan/gateway-default");
    CHECK(to.journal() == "default");
    CHECK(to.listed("default", "state") == "\"up\"");
    first.until(text("grep -q 'logged by {}$' home/logs/gateways/default/current", to.listed("default", "pid")));
    from.until("senary gateway list | grep -q waiting");
  };
  hand_over(first, second);
  hand_over(second, first);
}

TEST_CASE("a gateway that is stopped in one container does not start in the other", "[gateway]") {
  Pair pair(Scanner::senary);
  pair.first.ok(text("senary gateway {} default", GENERATE("stop", "unregister")));
  pair.second.until("senary gateway list | grep -q 'default  *down'");
  CHECK(pair.second.rest_of_journal().empty());
}

TEST_CASE("the lock is a POSIX lock on the file of every release, and no child of the gateway keeps it", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian),
                {{"home/.senary-gateway.lock", ""}, {"home/hook", "setsid sleep 1000 >/dev/null 2>&1 &"}});
  const std::string lock = "home/.senary-gateway.lock";
  const pid_t other = here.start("exec s6-setlock " + lock + " sh -c 'echo locked >journal; exec sleep 1000'");
  REQUIRE(here.journal() == "locked");
  CHECK_THAT(here.run("senary gateway start default").err, Contains("waiting"));
  here.ok(text("kill {}", other));
  CHECK(here.journal() == "default");
  CHECK(here.run("s6-setlock -n " + lock + " true").code == 1);
  CHECK(here.ok(text("ps -o args= --ppid {} | grep senary", here.listed("default", "pid"))) == "senary-lock");
  here.ok("senary gateway stop default; s6-setlock -n " + lock + " true");
}

}  // namespace senary::test
