#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string exit_code_file = "/run/s6-linux-init-container-results/exitcode";
/// Far longer than any case waits.
const Strings endless_grace{"S6_KILL_GRACETIME=600000", "S6_SERVICES_GRACETIME=600000"};

/// Reports `started`, and `signalled` on SIGTERM.
std::string blocking() {
  return script("sleep 1000 & trap 'echo signalled >/journal; exit' TERM; echo started >/journal; wait; sleep 1000");
}

}  // namespace

TEST_CASE("every way of asking gives an orderly stop with the recorded code", "[init][root]") {
  const std::string request =
      GENERATE(as<std::string>(), "/run/s6/basedir/bin/halt", "kill -TERM 1", "kill -INT 1",
               "s6-svscanctl -t /run/service", "s6-svscanctl -q /run/service", "s6-svscanctl -b /run/service");
  CAPTURE(request);
  Container box(longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a"),
                {.env = endless_grace});
  CHECK(box.journal(3) == "+a +b cmd");
  box.run(text("echo 7 >{}; {}", exit_code_file, request));
  CHECK(box.wait() == 7);
  CHECK(box.rest_of_journal() == "-b -a");
}

TEST_CASE("a finish script halts a container that has no CMD", "[init][root]") {
  Container box(
      longrun("app", {{"run", script("exit 5")},
                      {"finish", script(text("echo $1 >{}; /run/s6/basedir/bin/halt; exit 125", exit_code_file))}}),
      {.args = {"/init"}});
  CHECK(box.wait() == 5);
}

TEST_CASE("legacy services and slots stop first, and their loggers drain", "[init][root]") {
  const std::string place = GENERATE(as<std::string>(), "etc/services.d/app/", "slots/app/");
  Container box(
      oneshot("rc", {{"up", ""}, {"down", "sh -c \"wc -l </tmp/log >/journal\""}}) +
          Files{{place + "run", script("sleep 1000 >/dev/null & trap 'seq 20000; exit' HUP; echo up >/journal; wait")},
                {place + "down-signal", "HUP"},
                {place + "log/run", script("exec cat >>/tmp/log")}},
      {.args = {"/init"}, .env = endless_grace});
  if (place == "slots/app/")
    box.until("s6-rc -a list | grep legacy-services; cp -r /slots/app /run/service; s6-svscanctl -a /run/service");
  CHECK(box.journal() == "up");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "20000");
}

TEST_CASE("a stubborn legacy service is waited for until timeout-kill, else S6_SERVICES_GRACETIME", "[init][root]") {
  const bool has_limit = GENERATE(true, false);
  Container box(Files{{"etc/services.d/app/run", script("trap '' TERM; echo up >/journal; exec sleep 1000")},
                      {"etc/services.d/app/timeout-kill", has_limit ? "500" : "0"},
                      {"etc/cont-finish.d/look", script("echo $(pidof sleep | wc -w) >/journal")}},
                {.args = {"/init"}, .env = {"S6_SERVICES_GRACETIME=50", "S6_KILL_GRACETIME=50"}});
  CHECK(box.journal() == "up");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == (has_limit ? "0" : "1"));
}

TEST_CASE("what is left gets SIGTERM, even from docker exec, and is named while it lingers", "[init][root]") {
  Container box({{"linger", script("trap 'echo term >/journal; read -r _ </tmp/gate; exit' TERM; sleep 1000 & echo "
                                   "exec >/journal; wait; sleep 1000")}},
                {.env = endless_grace, .prepare = "mkfifo tmp/gate"});
  CHECK(box.journal() == "cmd");
  box.ok("/linger >/dev/null 2>&1 &");
  CHECK(box.journal() == "exec");
  box.signal(SIGTERM);
  CHECK(box.journal() == "term");
  box.await_log("waiting for linger");
  must(write_all(must(open_fifo(cwd, box.root() + "/tmp/gate", O_WRONLY)), "\n", "the gate"));
  CHECK(box.wait() == 0);
}

TEST_CASE("S6_KILL_FINISH_MAXTIME and S6_KILL_GRACETIME end what will not end", "[init][root]") {
  Container box({{"etc/cont-finish.d/1", idle()}, {"etc/cont-finish.d/2", script(say("second"))}},
                {.args = {"/init", "sh", "-c", "trap '' TERM; echo cmd >/journal; exec sleep 1000"},
                 .env = {"S6_KILL_FINISH_MAXTIME=1000", "S6_KILL_GRACETIME=50"}});
  CHECK(box.journal() == "cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "second");
  CHECK_THAT(box.log(), Contains("S6_KILL_FINISH_MAXTIME") && Contains("S6_KILL_GRACETIME has passed; killing sleep"));
}

TEST_CASE("SIGTERM in a boot step signals it, and nothing further starts", "[init][root]") {
  const auto [step, hook] = GENERATE(table<Files, std::string>(
      {{Files{{"hook", blocking()}}, "/hook"},
       {Files{{"etc/cont-init.d/1", blocking()}, {"etc/cont-init.d/2", script(say("second"))}}, ""},
       {oneshot("step", {{"up", "/step"}}) + Files{{"step", blocking()}}, ""},
       {longrun("step", {{"run", blocking()}, {"notification-fd", "3"}}), ""}}));
  CAPTURE(step.begin()->first);
  Container box(oneshot("step", {{"up", ""}}) + step + oneshot("later", reporting_oneshot("later"), "step") +
                    Files{{"etc/services.d/old/run", script(say("old"))}},
                {.env = {"S6_STAGE2_HOOK=" + hook}});
  CHECK(box.journal() == "started");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.rest_of_journal(), Matches("signalled( signalled)?"));
}

TEST_CASE("a boot cut short stops what it had started", "[init][root]") {
  Container box(oneshot("first", reporting_oneshot("first")) +
                longrun("never", {{"notification-fd", "3"}, {"run", blocking()}}, "first") +
                Files{{"etc/cont-finish.d/1", script(say("finish"))}});
  CHECK(box.journal(2) == "+first started");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "signalled -first finish");
}

TEST_CASE("shutdown needs no free space in /run", "[init][root]") {
  Container box(longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a") +
                    Files{{"etc/cont-finish.d/1", script(say("finish"))}},
                {.args = {"/init", "sh", "-c",
                          "cat /dev/zero >/run/full; i=0; while true >/run/f$i; do i=$((i+1)); done; exit 9"},
                 .run_mount = {"size=1m", "nr_inodes=300"}});
  CHECK(box.wait() == 9);
  CHECK(box.rest_of_journal() == "+a +b -b -a finish");
}

TEST_CASE("shutdown keeps its order after the service database has been removed", "[init][root]") {
  Container box(longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a"));
  CHECK(box.journal(3) == "+a +b cmd");
  box.ok("rm /run/s6-rc/database");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-b -a");
}

TEST_CASE("if the sequencer is killed, another stops the services in order", "[init][root]") {
  Container box(longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a"));
  CHECK(box.journal(3) == "+a +b cmd");
  box.run("kill -KILL $(dirname $(grep -lx senary-init /proc/[0-9]*/comm) | cut -d/ -f3)");
  CHECK(box.wait() == 111);
  CHECK(box.rest_of_journal() == "-b -a");
  CHECK_THAT(box.log(), Contains("SIGKILL"));
}

TEST_CASE("a console that nobody reads holds up neither supervision nor shutdown", "[init][root]") {
  Container box(longrun("flood", {{"run", script("exec yes")}}) + longrun("a", reporting_longrun("a")),
                {.console = Console::unread_pipe});
  CHECK(box.journal(2) == "+a cmd");
  box.until("grep -q pipe_write /proc/$(pidof yes)/wchan");
  box.ok("s6-svc -r /run/service/a");
  CHECK(box.journal(2) == "-a +a");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("during the shutdown, finish sees that its service is wanted down", "[init][root]") {
  Container box(longrun("a", {{"run", idle()}, {"instances", "10"}, {"finish", script("s6-svstat -w . >/journal")}}));
  box.journal();
  CHECK(box.stop() == 0);
  CHECK(split(box.rest_of_journal()) == Strings(10, "false"));
}

TEST_CASE("SENARY_STOP_TIMEOUT bounds the wait for a logger while oneshots end beside it", "[init][root]") {
  Container box(
      definition("aside", "oneshot", {{"up", "true"}, {"down", "touch /aside"}}) +
          Files{{"etc/services.d/a/run",
                 script("trap 'until [ -e /aside ] && ! s6-rc -a list | grep -q aside; do :; done; exit' TERM\n"
                        "echo up >/journal; sleep 1000 & wait")},
                {"etc/services.d/a/log/run", script("trap '' TERM; echo up >/journal; exec sleep 1000")}},
      {.env = {"SENARY_STOP_TIMEOUT=1000", "S6_SERVICES_GRACETIME=0", "S6_KILL_GRACETIME=100"}});
  box.journal(3);
  box.ok("s6-rc -u change aside");
  CHECK(box.stop() == 0);
}

TEST_CASE("at a shutdown, a slow service's status and a finish script's tally still tell the truth", "[init][root]") {
  const std::string slow =
      R"(trap 'until [ $(s6-svstat -o wantedup .) = false ]; do sleep 0.01; done; echo slow >/journal; exit' TERM
    echo >&3; while :; do sleep 1000 & wait; done)";
  const Files finishing{{"run", idle()},
                        {"finish", script("echo $(s6-svstat -o wantedup .) $(s6-svdt . | wc -l) >/journal")}};
  Container box(longrun("slow", {{"run", script(slow)}, {"notification-fd", "3"}}) +
                longrun("first", finishing, "slow"));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "false 1 slow");
}

}  // namespace senary::test
