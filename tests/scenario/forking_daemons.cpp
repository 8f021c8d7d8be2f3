#include <csignal>

#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// It closes every descriptor, writes its own pid file, reports SIGHUP, and exits 7 on SIGTERM.
const Files daemon_files{{"daemon", R"(#!/bin/bash
for fd in {3..64}; do eval "exec $fd>&-"; done
trap 'echo hup >$JOURNAL' HUP
trap 'echo term >$JOURNAL; exit 7' TERM
echo $$ >pid; echo up >$JOURNAL
while :; do sleep 0.05; done
)"}};

}  // namespace

TEST_CASE("s6-background-watch stands in for the daemon of a pid file", "[forking]") {
  // The file is stale at first, and the daemon replaces it only after its starter has exited.
  Scratch here(daemon_files + Files{{"pid", "1\n"}, {"start", script("(sleep 0.1; exec ./daemon) &")}});
  const pid_t watcher = here.start("exec s6-background-watch -d 3 pid ./start 3>ready");
  REQUIRE(here.journal() == "up");
  here.until("test -s ready");
  kill(watcher, SIGHUP);
  CHECK(here.journal() == "hup");
  kill(watcher, SIGTERM);
  CHECK(here.journal() == "term");
  CHECK(here.wait(watcher) == 7);
}

TEST_CASE("a forking daemon is ready, stops and restarts under supervision", "[forking]") {
  Tree tree({{"scan/a/daemon", daemon_files.at("daemon")},
             {"scan/a/notification-fd", "3"},
             {"scan/a/run", script("exec s6-background-watch -d 3 pid sh -c './daemon &'")}});
  tree.ok("s6-svwait -U -t 20000 scan/a");
  CHECK(tree.journal() == "up");
  tree.ok("s6-svc -wR -T 20000 -r scan/a");
  CHECK(tree.journal(2) == "term up");
  CHECK(tree.ok("s6-svc -wD -T 20000 -d scan/a; s6-svstat -o exitcode scan/a") == "7");
}

TEST_CASE("s6-background-watch follows a daemon that is not its child", "[forking]") {
  Scratch here(daemon_files);
  const pid_t watcher = here.start("exec s6-background-watch -d 3 pid sh -c '(./daemon; sleep 1000) &' 3>ready");
  REQUIRE(here.journal() == "up");
  here.until("test -s ready");
  kill(watcher, SIGTERM);
  CHECK(here.journal() == "term");
  CHECK(here.wait(watcher) == 111);
  CHECK_THAT(here.read("output"), Contains("another process took its exit code"));
}

TEST_CASE("s6-background-watch says why it has no daemon", "[forking]") {
  const auto [arguments, code, cause] = GENERATE(table<std::string, int, std::string>({
      {"pid sh -c 'exit 3'", 3, "ended with exit code 3"},
      {"-t 10 pid sleep 1000", 137, "in time"},
      {"pid absent", 127, "absent"},
      {"pid true", 104, "No such file"},
      {"pid sh -c 'echo -1 >pid'", 104, "does not hold a pid"},
      {"pid sh -c 'echo $0 >pid' $$", 111, "no process that sh has started"},
      {"-d 1 pid true", 100, "3 or more"},
      {"-d 9 pid true", 111, "notification-fd 9"},
  }));
  CAPTURE(arguments);
  const Outcome outcome = Scratch().run("s6-background-watch " + arguments + " || exit");
  CHECK(outcome.code == code);
  CHECK_THAT(outcome.err, Contains(cause));
}

TEST_CASE("s6-fghack stays until the daemon has ended, and passes signals on", "[forking]") {
  Scratch here(daemon_files);
  const pid_t holder = here.start("exec s6-fghack sh -c 'echo $$ >starter; ./daemon & exit 4'");
  REQUIRE(here.journal() == "up");
  here.until("! test -e /proc/$(cat starter)");
  kill(holder, SIGHUP);
  CHECK(here.journal() == "hup");
  kill(holder, SIGTERM);
  CHECK(here.journal() == "term");
  CHECK(here.wait(holder) == 4);
  CHECK(here.run("s6-fghack bash -c 'echo >&20'").code == 102);
  CHECK(here.run("s6-fghack absent").code == 111);
}

}  // namespace senary::test
