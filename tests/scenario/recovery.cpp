// A scanner that is killed and started again.
#include <csignal>

#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

void kill_and_restart(Tree& tree, const std::string& meanwhile = "true") {
  kill(tree.scanner(), SIGKILL);
  tree.wait(tree.scanner());
  tree.ok(meanwhile);
  tree.start("exec s6-svscan -d 3 scan 3>$JOURNAL");
  CHECK(tree.journal().empty());
  tree.ok("s6-svscanctl -a scan");
}

}  // namespace

TEST_CASE("a new scanner takes over running services and their log pipes", "[recovery]") {
  Tree tree(
      {{"scan/a/run",
        script("trap 'echo again' USR1; trap 'exit 9' TERM; echo >&3; echo started; while :; do sleep 0.02; done")},
       {"scan/a/notification-fd", "3"},
       {"scan/a/finish", script("echo finish $1")},
       {"scan/a/log/run", script("exec cat >$JOURNAL")}});
  CHECK(tree.journal() == "started");
  const std::string pids = "s6-svwait -U scan/a; s6-svstat -urp scan/a; s6-svstat -p scan/a/log";
  const std::string before = tree.ok(pids);
  kill_and_restart(tree);
  CHECK(tree.ok(pids) == before);
  tree.ok("s6-svc -wD -d scan/a/log; s6-svc -1 scan/a; s6-svc -u scan/a/log");
  CHECK(tree.journal() == "again");
  tree.ok("s6-svc -wD -d scan/a; s6-svc -u scan/a");
  CHECK(tree.journal(2) == "finish 9 started");
}

TEST_CASE("a service that was not ready yet can still say so to the new scanner", "[recovery]") {
  Tree tree({{"scan/a/run", script("trap 'echo >&3' USR1; echo started >$JOURNAL; while :; do sleep 0.02; done")},
             {"scan/a/notification-fd", "3"}});
  tree.journal();
  kill_and_restart(tree);
  tree.ok("s6-svc -wU -1 scan/a");
  CHECK(tree.rest_of_journal().empty());
}

TEST_CASE("a record of a dead process, or of another service, is not believed", "[recovery]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/b/run", idle()}});
  const Strings pids = split(tree.ok("s6-svwait scan/a scan/b; s6-svstat -p scan/a; s6-svstat -p scan/b"));
  kill_and_restart(
      tree,
      text("kill -9 {0}; until grep -q Z /proc/{0}/stat; do :; done; cp scan/b/supervise/process scan/a/supervise",
           pids[0]));
  CHECK_THAT(tree.ok("s6-svwait scan/a; s6-svstat -p scan/a"), !Catch::Equals(pids[0]) && !Catch::Equals(pids[1]));
  CHECK(tree.ok("s6-svstat -p scan/b") == pids[1]);
}

TEST_CASE("a record that a user can write does not make root signal root's process", "[recovery][root]") {
  Tree tree({{"scan/a/run", idle()}});
  const std::string pid = tree.ok("s6-svwait scan/a; s6-svstat -p scan/a");
  kill_and_restart(tree, "chown nobody scan/a/supervise/process; touch scan/a/down");
  CHECK(tree.ok("s6-svc -wD -d scan/a; ps -o comm= " + pid) == "sleep");
}

}  // namespace senary::test
