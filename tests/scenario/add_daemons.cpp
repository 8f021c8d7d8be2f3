// Added services with --pid-file and --sd-notify.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// At SIGUSR2 it starts a successor, which takes the pid file only once this one has gone, as gunicorn's does.
const Files daemon{
    {"daemon", script("if [ -n \"$2\" ]; then echo waits >/journal; while kill -0 $2; do sleep 0.1; done; fi\n"
                      "trap '/daemon new $$ &' USR2; trap 'echo -$1 >/journal; exit' TERM\n"
                      "echo +$1 >/journal; echo $$ >/tmp/pid; " +
                      await_signals)}};

}  // namespace

TEST_CASE("a daemon that is upgraded in place is followed", "[add][root]") {
  Container box(daemon, built("senary add d --critical --pid-file /tmp/pid -- sh -c 'setsid /daemon old &'"));
  REQUIRE(box.journal(2) == "+old cmd");
  box.ok("s6-svc -2 /run/service/d");
  CHECK(box.journal() == "waits");
  box.ok("kill $(cat /tmp/pid)");
  CHECK(box.journal(2) == "-old +new");
  box.until("senary status | grep \"up .*pid $(cat /tmp/pid)\" && test -e /proc/$(cat /tmp/pid)");
  box.ok("senary stop d");
  CHECK(box.rest_of_journal() == "-new");
}

TEST_CASE("a daemon behind a wrapper that stays and ignores the stop gets ready, and stops", "[add][root]") {
  Container box(daemon + Files{{"safe", script("trap : TERM; /daemon old")}},
                built("senary add d --pid-file /tmp/pid -- /safe"));
  REQUIRE(box.journal(2) == "+old cmd");
  box.ok("senary stop d");
  CHECK(box.rest_of_journal() == "-old");
}

TEST_CASE("a daemon that its wrapper revives during the stop is stopped again", "[add][root]") {
  Container box(daemon + Files{{"safe", script("trap : TERM; /daemon old; /daemon again")}},
                built("senary add d --pid-file /tmp/pid -- /safe"));
  REQUIRE(box.journal(2) == "+old cmd");
  box.ok("senary stop d");
  CHECK(box.rest_of_journal() == "-old +again -again");
}

TEST_CASE("a reload reaches a daemon that has a handler, and ends none that has not", "[add][root]") {
  Container box({{"reloads", script("trap 'echo hup >/journal' HUP; echo $$ >/tmp/a; " + await_signals)}},
                built("senary add a --user hermes --pid-file /tmp/a -- sh -c 'setsid /reloads &'\n"
                      "senary add b --pid-file /tmp/b -- sh -c 'sleep 1000 & echo $! >/tmp/b'"));
  REQUIRE(box.journal() == "cmd");
  box.ok("senary reload a b");
  CHECK(box.journal() == "hup");
  box.await_log("has no handler for SIGHUP");
  box.ok("kill -0 $(cat /tmp/b)");
}

TEST_CASE("a pid file from before a hard stop neither holds the daemon back nor is believed", "[add][root]") {
  const Files starter{{"starter", script("if kill -0 $(cat /tmp/pid); then exit 1; fi; setsid /daemon old &")}};
  Container box(
      daemon + starter,
      built("senary add other --ready file:/tmp/pid -- sh -c 'echo $$ >/tmp/x; touch -d 2020-01-01 /tmp/x; mv /tmp/x "
            "/tmp/pid; exec sleep 1000'\n"
            "senary add d --needs other --pid-file /tmp/pid -- /starter"));
  REQUIRE(box.journal(2) == "+old cmd");
  box.ok("senary stop d");
  CHECK(states(box) == "d=down other=up");
}

TEST_CASE("a daemon that hangs is killed with its workers, and never runs twice", "[add][root]") {
  const Files hangs{{"hangs", script("trap '' TERM; exec 9>/tmp/lock; flock -n 9 || echo twice >/journal\n"
                                     "sleep 1000 & echo $$ >/tmp/pid; wait")}};
  Container box(hangs, built("senary add d --pid-file /tmp/pid --stop-timeout 200ms -- sh -c 'setsid /hangs &'",
                             {.programs = {"/usr/bin/flock"}}));
  REQUIRE(box.journal() == "cmd");
  box.ok(
      "senary restart d; s6-svc -wr -k /run/service/d; s6-svwait -U /run/service/d; senary stop d; flock -n /tmp/lock "
      "true");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("the notification socket is a path of the user's, and is read until the service has stopped", "[add][root]") {
  const Files files{
      {"notify", script("printf %s \"$1\" | socat -u - UNIX-SENDTO:$NOTIFY_SOCKET && echo $1 >/journal")},
      {"program", script("trap '/notify STOPPING=1; exit' TERM; trap '/notify STATUS=fine' USR1\n"
                         "echo $$ >/tmp/pid; /notify STATUS=early; cat /tmp/gate; /notify READY=1 >/dev/null\n" +
                         await_signals)}};
  Container box(files, built("mkfifo -m 666 /tmp/gate; senary add a --user hermes --sd-notify -- /program",
                             {.programs = {"/usr/bin/socat"}}));
  REQUIRE(box.journal() == "STATUS=early");
  CHECK(states(box) == "a=starting");
  box.ok(": >/tmp/gate");
  CHECK_THAT(box.journal(2), Contains("READY=1") && Contains("cmd"));
  box.ok("test $(s6-svstat -p /run/service/a) = $(cat /tmp/pid); s6-svc -1 /run/service/a");
  CHECK(box.journal() == "STATUS=fine");
  box.ok("senary stop a");
  CHECK(box.rest_of_journal() == "STOPPING=1");
  CHECK(box.run("ps -o user,stat | grep '^hermes *[^Z ]'").out.empty());
}

}  // namespace senary::test
