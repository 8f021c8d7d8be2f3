// Starting, stopping and judging services when something is interrupted, slow or broken.
#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// A script that reports, waits until a line is written to /tmp/gate, and reports again.
std::string gated(std::string_view name) {
  return script(text("echo {0} >/journal; read -r _ </tmp/gate; echo {0}-done >/journal", name));
}

/// A ready service that, on SIGTERM, reports and then stays until the gate opens.
Files slow_to_stop() {
  return {{"notification-fd", "3"},
          {"run", script("trap 'trap \"\" TERM; echo stopping >/journal; read -r _ </tmp/gate; exit' TERM\n"
                         "echo started >/journal; echo >&3; sleep 1000 & wait")}};
}

ContainerOptions with_gate() { return {.prepare = "mkfifo tmp/gate"}; }

std::string state_of(Container& box, const std::string& name) {
  return box.ok(text("senary status {} | awk 'NR == 2 {{ print $2 }}'", name));
}

}  // namespace

TEST_CASE("a stop or a start returns only once the supervisor has acted on it", "[life-cycle]") {
  Tree tree({{"scan/c/run", script("exit 1")}, {"scan/c/restart-backoff", "1 1"}});
  CHECK(tree.ok("for i in $(seq 40); do s6-svc -u scan/c; senary stop ./scan/c; s6-svstat -uw scan/c; done >seen\n"
                "sort -u seen") == "./scan/c is down\nfalse false");
  // The status says "stopped" throughout, but a start is waiting in the FIFO.
  kill(tree.scanner(), SIGSTOP);
  const Outcome unread = tree.run("s6-svc -u scan/c; senary stop ./scan/c --timeout 200");
  kill(tree.scanner(), SIGCONT);
  CHECK(unread.code == 1);
  CHECK_THAT(unread.err, Contains("timed out"));
}

TEST_CASE("late events of the last run do not fail a start", "[life-cycle]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/down", ""}});
  kill(tree.scanner(), SIGSTOP);
  const pid_t start = tree.start("senary start ./scan/a");
  tree.until("fifo=$(echo scan/a/event/ftrig1*); test -p $fifo; printf dOD >$fifo");
  kill(tree.scanner(), SIGCONT);
  CHECK(tree.wait(start) == 0);
}

TEST_CASE("a start of a service that is stopping waits for a new run", "[life-cycle][root]") {
  const std::string place = GENERATE(as<std::string>(), rc_d + "a/", "etc/services.d/a/");
  Files files = place == rc_d + "a/" ? longrun("a", {}) : Files();
  for (const auto& [name, content] : slow_to_stop() + Files{{"finish", script("exit 125")}})
    files[place + name] = content;
  Container box(files, with_gate());
  box.journal(2);
  const std::string old = box.ok("s6-svwait -U /run/service/a; s6-svstat -p /run/service/a; s6-svc -d /run/service/a");
  CHECK(box.journal() == "stopping");
  box.ok("senary start a >/journal 2>&1 &");
  box.until("test $(s6-svstat -w /run/service/a) = true");
  CHECK(state_of(box, "a") == "stopping");
  CHECK(box.rest_of_journal().empty());
  box.ok("echo >/tmp/gate");
  CHECK(box.journal() == "started");
  CHECK_THAT(box.journal(), StartsWith("a is up (pid ") && !Contains(' ' + old + ')'));
}

TEST_CASE("a oneshot outlives its client, runs once, and gets its down", "[life-cycle][root]") {
  const auto [client, signal, code] =
      GENERATE(table<std::string, std::string, int>({{"s6-rc start", "TERM", 1},
                                                     {"s6-rc start", "KILL", 137},
                                                     {"s6-rc -t 300 start", "0", 2},
                                                     {"senary start", "INT", 1},
                                                     {"senary start", "KILL", 137},
                                                     {"senary start --timeout 300", "0", 1}}));
  CAPTURE(client, signal);
  Container box(definition("mig", "oneshot", {{"up", "/up"}, {"down", say("down")}}) +
                    definition("other", "oneshot", {{"up", say("other")}}) + Files{{"up", gated("up")}},
                with_gate());
  box.journal();
  box.ok(text("({} mig & echo $! >/tmp/pid; wait $! || echo exit-$? >/journal) >/dev/null 2>&1 &", client));
  CHECK(box.journal() == "up");
  box.until(text("test {0} = 0 || kill -{0} $(cat /tmp/pid)", signal));
  CHECK(box.journal() == text("exit-{}", code));
  CHECK(state_of(box, "mig") == "starting");
  box.ok("s6-rc -b start other; (s6-rc start mig; echo joined-$? >/journal) >/dev/null 2>&1 &");
  box.until("ps -o comm | grep -c senary-rc | grep -x 2");
  box.ok("echo >/tmp/gate");
  CHECK(box.journal(3) == "other up-done joined-0");
  CHECK(state_of(box, "mig") == "done");
  CHECK(box.run("senary health").code == 0);
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "down");
}

TEST_CASE("a oneshot whose worker is killed too is waited for, and then counts as failed", "[life-cycle][root]") {
  Container box(definition("mig", "oneshot", {{"up", "/up"}}) + Files{{"up", gated("up")}}, with_gate());
  box.journal();
  box.ok("s6-rc start mig >/dev/null 2>&1 &");
  CHECK(box.journal() == "up");
  box.ok("kill -KILL $(ps -o pid,comm | awk '$2 == \"senary-rc\" { print $1 }')");
  CHECK(box.run("s6-rc -b -t 200 start mig").code == 2);
  box.ok("echo >/tmp/gate");
  CHECK(box.journal() == "up-done");
  box.until("senary status mig | grep 'failed .* the outcome is not known'");
}

TEST_CASE("an interrupted s6-rc start takes its longrun down again", "[life-cycle][root]") {
  Container box(definition("slow", "longrun", {{"run", idle()}, {"notification-fd", "3"}}));
  box.journal();
  CHECK(box.run("s6-rc start slow & s6-svwait /run/service/slow; kill $!; wait $!").code == 1);
  CHECK(box.ok("s6-svwait -D /run/service/slow; senary health; s6-svstat -w /run/service/slow") == "false");
}

TEST_CASE("a shutdown ends and awaits what is being brought up, before what that needs", "[life-cycle][root]") {
  const bool by_client = GENERATE(false, true);
  const auto define = [&](const std::string& name, const std::string& type, const Files& files, const char* needs) {
    return definition(name, type, files, needs) + (by_client ? Files() : Files{{rc_d + "user/contents.d/" + name, ""}});
  };
  // The shell of `up` dies at once, and its child is the one to wait for.
  Container box(
      longrun("db", reporting_longrun("db")) + define("mig", "oneshot", {{"up", "sh -c \"/mig; true\""}}, "db") +
          define("app", "longrun", reporting_longrun("app"), "mig") +
          Files{{"mig", script("trap 'kill -KILL $!; echo signalled >/journal; read -r _ </tmp/gate; echo rolled-back "
                               ">/journal; exit 1' TERM; sleep 1000 & echo mig >/journal; wait")}},
      {.env = {"S6_KILL_GRACETIME=600000"}, .prepare = "mkfifo tmp/gate"});
  CHECK(box.journal(2) == (by_client ? "+db cmd" : "+db mig"));
  if (by_client) box.ok("s6-rc start app >/dev/null 2>&1 &");
  if (by_client) CHECK(box.journal() == "mig");
  box.signal(SIGTERM);
  CHECK(box.journal() == "signalled");
  box.await_log("waiting for mig");
  CHECK_THAT(box.run("s6-rc --no-lock start app").err, Contains("shutting down"));
  box.run("echo >/tmp/gate");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "rolled-back -db");
}

TEST_CASE("cont-finish.d runs after a cont-init.d that was interrupted, even one that ignores it",
          "[life-cycle][root]") {
  Container box({{"etc/cont-init.d/1", script("trap '' TERM; echo init >/journal; sleep 1000")},
                 {"etc/cont-finish.d/1", script("echo finish-$(pidof sleep | wc -w) >/journal")}},
                {.env = {"S6_KILL_GRACETIME=50", "S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}});
  CHECK(box.journal() == "init");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "finish-0");
}

TEST_CASE("a restart that is cut short brings the service back, and names what stays down", "[life-cycle][root]") {
  Container box(longrun("db", slow_to_stop()) + longrun("app", {{"run", idle()}}, "db"), with_gate());
  box.journal(2);
  box.ok("senary restart db >/tmp/said 2>&1 & echo $! >/tmp/pid");
  CHECK(box.journal() == "stopping");
  box.ok("kill $(cat /tmp/pid)");
  box.until("grep 'stay down until senary start: app' /tmp/said");
  CHECK_THAT(box.run("senary restart db --timeout 100").err, Contains("timed out waiting for db to stop"));
  box.ok("echo >/tmp/gate; test ! -e /run/service/db/down");
  CHECK(box.journal() == "started");
  box.ok("s6-svwait -U /run/service/db; s6-rc diff");
  CHECK_THAT(box.run("senary health").out, Matches("app: down: a restart stopped it.*"));
  box.ok("senary start app; senary health");
}

TEST_CASE("a restart that is cut short goes by how the needs are now, not by an earlier timeout",
          "[life-cycle][root]") {
  const Files db{{"notification-fd", "3"},
                 {"run", script("mkdir /tmp/once 2>&- || read -r _ </tmp/gate; echo >&3; exec sleep 1000")}};
  Container box(longrun("db", db) + longrun("app", slow_to_stop(), "db"), with_gate());
  box.journal(2);
  box.ok("s6-svc -wD -d /run/service/db");
  REQUIRE(box.run("senary start --timeout 100 db").code == 1);
  box.ok("echo >/tmp/gate; s6-svwait -U /run/service/db");
  CHECK(box.run("senary restart --timeout 100 app").code == 1);
  CHECK(box.journal() == "stopping");
  box.ok("echo >/tmp/gate");
  CHECK(box.journal() == "started");
}

TEST_CASE("a failed restart starts nothing whose need is still stopping", "[life-cycle][root]") {
  Container box(
      longrun("db", slow_to_stop() + Files{{"timeout-down", "100"}}) + longrun("app", {{"run", idle()}}, "db"),
      with_gate());
  box.journal(2);
  CHECK_THAT(box.run("senary restart db").err, Contains("stay down until senary start: app"));
  CHECK(state_of(box, "app") == "down");
}

TEST_CASE("what a restart leaves down fails health, however late it stops", "[life-cycle][root]") {
  Container box(longrun("db", {{"run", idle()}}) + longrun("app", slow_to_stop(), "db"), with_gate());
  box.journal(2);
  box.ok("s6-svc -wD -d /run/service/db; ! senary restart --timeout 100 app");
  box.until("test $(s6-svstat -o updownfor /run/service/db) -ge 1");
  box.ok("echo >/tmp/gate; s6-svwait -D /run/service/app");
  CHECK_THAT(box.run("senary health").out, Contains("app: down: it needs db, which is stopped"));
}

TEST_CASE("a stop that is queued when the shutdown begins does not run a second down", "[life-cycle][root]") {
  Container box(definition("slow", "oneshot", {{"up", "/gated"}}) + Files{{"gated", gated("slow")}} +
                    oneshot("a", reporting_oneshot("a")),
                with_gate());
  box.journal(2);
  box.ok("senary start slow >/dev/null 2>&1 &");
  CHECK(box.journal() == "slow");
  box.ok("s6-rc -b stop a >/dev/null 2>&1 &");
  box.until("test $(pidof senary-rc | wc -w) = 2");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("a service that signals its group as it stops can restart itself", "[life-cycle][root]") {
  const std::string run = script(
      "trap 'trap - TERM; kill 0' TERM\n"
      "if mkdir /tmp/once 2>&-; then { read -r _ </tmp/gate; exec senary restart a; } & fi\n"
      "sleep 1000 & wait");
  Container box(longrun("a", {{"run", run}}) + oneshot("b", reporting_oneshot("b"), "a"), with_gate());
  box.journal(2);
  box.ok("echo >/tmp/gate");
  CHECK(box.journal(2) == "-b +b");
}

TEST_CASE("SENARY_STOP_TIMEOUT also ends a script of cont-finish.d", "[life-cycle][root]") {
  Container box({{"etc/cont-finish.d/1", idle()}}, {.env = {"SENARY_STOP_TIMEOUT=100ms"}});
  box.journal();
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), Contains("longer than SENARY_STOP_TIMEOUT"));
}

TEST_CASE("a service can restart itself", "[life-cycle][root]") {
  Container box(
      longrun("a", {{"flag-kill-leftovers", ""},
                    {"run", script("echo ran >/journal; if mkdir /tmp/once; then read -r _ </tmp/gate; senary "
                                   "restart a; fi; exec sleep 1000")}}) +
          oneshot("b", reporting_oneshot("b"), "a"),
      with_gate());
  box.journal(3);
  box.ok("echo >/tmp/gate");
  CHECK(box.journal() == "-b");
  CHECK_THAT(box.journal(2), Matches(R"(ran \+b|\+b ran)"));
}

TEST_CASE("health fails for what a boot that timed out never started, until it is started or stopped",
          "[life-cycle][root]") {
  Container box(oneshot("slow", {{"up", "/up"}}) + longrun("a", {{"run", idle()}}, "slow") +
                    longrun("b", {{"run", idle()}}, "slow") + Files{{"up", gated("up")}},
                {.env = {"S6_CMD_WAIT_FOR_SERVICES_MAXTIME=1000"}, .prepare = "mkfifo tmp/gate"});
  CHECK(box.journal(2) == "up cmd");
  box.ok("echo >/tmp/gate");
  box.until("senary status slow | grep done");
  CHECK_THAT(box.run("senary health").out, Matches("a: down: not started: the boot ended before.*\nb: down: .*"));
  box.ok("senary start a; senary stop b; senary health");
}

TEST_CASE("a health check that fails, or cannot start, shows in status and fails health", "[life-cycle]") {
  const auto [check, note] =
      GENERATE(table<std::string, std::string>({{script("test -e well"), "health-check (has failed|is failing)"},
                                                {"#!/usr/bin/python9\n", "python9 does not exist"}}));
  Tree tree({{"scan/a/run", idle()}, {"scan/a/health-check", check}, {"scan/a/health-interval", "50"}});
  tree.until(text("senary status --scandir scan | grep -E '{}' && ! senary health --scandir scan", note));
  tree.write({{"scan/a/new", script("true")}});
  tree.until("test ! -e scan/a/new || mv scan/a/new scan/a/health-check; senary health --scandir scan");
}

TEST_CASE("a worker that exits 0 after some work is healthy throughout, and its delay does not grow", "[life-cycle]") {
  Tree tree({{"scan/a/run", script("sleep 1; echo >>../../runs")},
             {"scan/a/restart-backoff", "200 60000"},
             {"scan/a/restart-limit", "1"},
             {"runs", ""}});
  tree.until("senary health --scandir scan");
  CHECK(tree.ok("while test $(wc -l <runs) -lt 3; do senary health --scandir scan || break; done").empty());
}

TEST_CASE("status says that a run which exits 0 and leaves a process probably forks", "[life-cycle][root]") {
  const bool forks = GENERATE(true, false);
  Container box(
      longrun("d", {{"run", script(forks ? "setsid sleep 1000 &" : "true")}, {"restart-backoff", "500 60000"}}),
      {.args = {"/init"}});
  box.until("senary status d | grep 'times in a row'");
  CHECK((box.ok("senary status d").find("probably forks") != std::string::npos) == forks);
}

TEST_CASE("an /init that follows a killed one first stops what that left running", "[life-cycle][root]") {
  Container box(longrun("a", reporting_longrun("a")),
                {.args = {"sh", "-c",
                          "for n in 1 2; do /init sh -c 'echo cmd >/journal; exec tail -f /dev/null' & echo $! "
                          ">/tmp/init; wait $!; done"}});
  CHECK(box.journal(2) == "+a cmd");
  box.ok("kill -KILL $(cat /tmp/init)");
  CHECK(box.journal(3) == "-a +a cmd");
  box.until("test $(pidof tail | wc -w) = 1");
}

TEST_CASE("a blocked console and a crash loop cost PID 1 no descriptors", "[life-cycle][root]") {
  Container box(longrun("flood", {{"run", script("exec yes")}}) +
                    longrun("c", {{"run", script("echo boom; exit 1")}, {"restart-backoff", "1 1"}}),
                {.env = {"SENARY_LOG_PREFIX=1", "S6_VERBOSITY=0"}, .console = Console::unread_pipe});
  box.journal();
  box.until("test $(sed -n 's/^restarts=//p' /run/service/c/supervise/history) -gt 500");
  CHECK(split(box.ok("echo /proc/1/fd/*")).size() < 60);
}

TEST_CASE("CMD gets its grace without /proc, whatever carries the output", "[life-cycle][root]") {
  const std::string helper = GENERATE(as<std::string>(), "SENARY_LOG_PREFIX=1", "S6_LOGGING=1");
  Strings capabilities = docker_capabilities;
  capabilities.emplace_back("SYS_ADMIN");
  Container box(
      longrun("a", {{"run", idle()}}) +
          Files{{"cmd",
                 script("trap 'kill -KILL $!; echo term >/journal; read -r _ </tmp/gate; echo clean >/journal; exit' "
                        "TERM; sleep 1000 & echo cmd >/journal; wait")}},
      {.args = {"sh", "-c", "busybox umount -l /proc; exec /init /cmd"},
       .env = {helper, "S6_KILL_GRACETIME=600000"},
       .capabilities = capabilities,
       .prepare = "mkfifo tmp/gate"});
  CHECK(box.journal() == "cmd");
  box.signal(SIGTERM);
  CHECK(box.journal() == "term");
  box.await_log("waiting for the remaining processes");
  must(write_all(must(open_fifo(cwd, box.root() + "/tmp/gate", O_WRONLY)), "\n", "the gate"));
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "clean");
}

}  // namespace senary::test
