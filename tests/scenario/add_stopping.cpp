// How the process group of an added service is stopped.
#include <csignal>

#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// It takes a moment to stop, so that a stop which does not wait for it shows in the order of the journal.
const Files server{{"server", script("trap 'sleep 0.2; echo -$1 >/journal; exit' TERM INT WINCH; echo $$ >/tmp/$1\n"
                                     "echo +$1 >/journal; mkfifo /tmp/fifo$$; read -r _ <>/tmp/fifo$$")},
                   {"deaf", script("trap '' TERM; echo $$ >/tmp/deaf; exec sleep 1000")}};

std::string runs(const std::string& pid_file) {
  return text("grep -qs '^State:.[^Z]' /proc/$(cat {})/status", pid_file);
}

}  // namespace

TEST_CASE("a program behind a shell gets the stop, and is waited for", "[add][root]") {
  const std::string words =
      GENERATE("-- sh -c '/server a; true'", "-- sh -c '/server a | cat'", "-- sh -c 'sh -c \"/server a; true\"; true'",
               "--stop-signal INT -- sh -c '/server a; true'", "--stop-signal WINCH -- sh -c '/server a; true'",
               "-- sh -c 'trap \"\" TERM; /usr/bin/env --default-signal /server a; true'",
               "-- sh -c 'setsid /server a; true'", "--stop-signal INT -- sh -c 'setsid /server a; true'");
  CAPTURE(words);
  Container box(server, built("senary add db --ready file:/tmp/db -- /server db\n"
                              "senary add a --needs db --ready file:/tmp/a " +
                                  words,
                              {.programs = {"/usr/bin/env"}}));
  REQUIRE(box.journal(3) == "+db +a cmd");
  box.ok("senary restart a");
  CHECK(box.journal(2) == "-a +a");
  box.ok("senary stop a");
  CHECK(box.rest_of_journal() == "-a");
  box.ok("senary start a");
  CHECK(box.stop() == 0);
  CHECK(box.journal(3) == "+a -a -db");
}

TEST_CASE("a master is told alone, and what has left the group lives on", "[add][root]") {
  const std::string command = GENERATE("/master", "sh -c '/master; true'");
  const Files files{{"worker", script("echo >/tmp/busy; cat /tmp/gate; echo done >/journal")},
                    {"master", script("setsid sleep 1000 & echo $! >/tmp/session\n"
                                      "trap 'echo told >/journal; wait $!; exit' TERM; /worker & wait")}};
  Container box(files, built("mkfifo /tmp/gate; senary add a --ready file:/tmp/busy -- " + command));
  REQUIRE(box.journal() == "cmd");
  box.ok("s6-svc -d /run/service/a");
  CHECK(box.journal() == "told");
  CHECK(states(box) == "a=stopping");
  box.ok(": >/tmp/gate; s6-svwait -D /run/service/a");
  CHECK(box.rest_of_journal() == "done");
  box.ok(runs("/tmp/session"));
}

TEST_CASE("the reader of a pipeline outlives its writer's last words", "[add][root]") {
  const std::string options = GENERATE("", "--user hermes", "--stop-signal INT");
  Container box(
      {{"talks", script("trap 'sleep 0.2; echo last; exit' TERM INT; touch /tmp/up; while :; do sleep 0.1; done")}},
      built(text("senary add a --ready file:/tmp/up {} -- sh -c '/talks | cat >/journal'", options)));
  REQUIRE(box.journal() == "cmd");
  box.ok("senary stop a");
  CHECK(box.rest_of_journal() == "last");
}

TEST_CASE("what is left and would not heed the stop signal gets SIGTERM", "[add][root]") {
  const std::string signal = GENERATE("INT", "WINCH");
  Container box(
      server,
      built(text("senary add a --ready file:/tmp/a --stop-signal {} -- sh -c 'sleep 1000 & exec /server a'", signal)));
  REQUIRE(box.journal(2) == "+a cmd");
  box.ok("senary stop --timeout 15s a");
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("SIGKILL reaches the whole group", "[add][root]") {
  const auto [option, stop] = GENERATE(std::pair("--stop-timeout 200ms", "senary stop a"),
                                       std::pair("", "s6-svc -wd -d /run/service/a; s6-svc -wD -K /run/service/a"));
  Container box(server, built(text("senary add a --ready file:/tmp/deaf {} -- sh -c '/deaf; true'", option)));
  REQUIRE(box.journal() == "cmd");
  box.ok(stop);
  CHECK(box.run(runs("/tmp/deaf")).code != 0);
}

TEST_CASE("a killed master's workers are ended before the restart, even if they ignore the signal", "[add][root]") {
  const Files master{{"master", script(text("if {}; then echo twice >/journal; fi; /deaf & wait", runs("/tmp/deaf")))}};
  Container box(server + master, built("senary add a --ready file:/tmp/deaf -- /master"));
  REQUIRE(box.journal() == "cmd");
  box.ok("kill -9 $(s6-svstat -p /run/service/a); s6-svwait -d /run/service/a; s6-svwait -U /run/service/a");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("a shutdown overtakes an added service that does not stop, and kills nothing", "[add][root]") {
  Container box(server, built("senary add db --ready file:/tmp/db -- /server db\n"
                              "senary add a --needs db --ready file:/tmp/deaf --log /tmp/log -- /deaf"));
  REQUIRE(box.journal(2) == "+db cmd");
  box.signal(SIGTERM);
  CHECK(box.journal() == "-db");
  box.await_log("a has not stopped 7 s into the shutdown");
  CHECK_THAT(states(box), Contains("a=stopping") && Contains("a-log=up"));
  box.ok("kill -9 $(cat /tmp/deaf)");
  CHECK(box.wait() == 0);
}

TEST_CASE("a shutdown waits out a stop timeout that was given", "[add][root]") {
  const Files db{
      {"db", script("trap 'test -e /proc/$(cat /tmp/deaf) && echo early >/journal; echo -db >/journal; exit' TERM\n"
                    "touch /tmp/db; " +
                    await_signals)}};
  Container box(server + db, built("senary add db --ready file:/tmp/db -- /db\n"
                                   "senary add a --needs db --ready file:/tmp/deaf --stop-timeout 9s -- /deaf"));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-db");
}

TEST_CASE("a small bare SENARY_STOP_TIMEOUT is named at the boot and sets no limit", "[add][root]") {
  Container box(server, built("senary add a --ready file:/tmp/a -- /server a", {.env = {"SENARY_STOP_TIMEOUT=10"}}));
  REQUIRE(box.journal(2) == "+a cmd");
  box.await_log("10s or 10ms");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("a critical service is not started again during the shutdown that it has caused", "[add][root]") {
  const Files slow{{"slow", script("trap 'sleep 1.5; exit' TERM; touch /tmp/slow; " + await_signals)}};
  Container box(server + slow, built("senary add a --critical --ready file:/tmp/a -- /server a\n"
                                     "senary add b --needs a --ready file:/tmp/slow -- /slow"));
  REQUIRE(box.journal(2) == "+a cmd");
  box.ok("kill -9 $(cat /tmp/a)");
  CHECK(box.wait() == 137);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("a reload reaches the handler behind a shell, and ends no program that has none", "[add][root]") {
  Container box({{"reloads", script("trap 'echo hup >/journal' HUP; touch /tmp/up; " + await_signals)}},
                built("senary add a --critical --ready file:/tmp/up -- sh -c '/reloads; true'\n"
                      "senary add b --critical --ready-cmd 'pidof tail' -- tail -f /dev/null"));
  REQUIRE(box.journal() == "cmd");
  box.ok("senary reload a");
  CHECK(box.journal() == "hup");
  CHECK_THAT(box.run("senary reload b").err, Contains("no handler for SIGHUP"));
  box.ok("s6-svc -wr -l /run/service/b");
  CHECK(box.stop() == 0);
}

}  // namespace senary::test
