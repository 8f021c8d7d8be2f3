// reload, timeline, events, metrics, JSON logs and the notification of readiness.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// Succeeds once `reader` follows `service`. It makes its FIFO before it reads the state from which it starts, and
/// first sleeps when it waits for events.
std::string is_following(std::string_view reader, std::string_view service) {
  return text("ls {}/event | grep -q ftrig && grep -q '^State:.S' /proc/{}/status", service, reader);
}

/// Starts `senary events` with its output in the journal, and returns once it follows `service`.
std::string follow(std::string_view service, std::string_view operands = "") {
  return text(
      R"sh(sh -c 'echo $$ >reader; exec senary events {}' 2>&1 | while read -r time line; do echo "$line" | sed 's/pid=[0-9]*/pid/; s/  */ /g'; done >"${{JOURNAL:-/journal}}" 2>&1 &
until {}; do :; done)sh",
      operands, is_following("$(cat reader)", service));
}

}  // namespace

TEST_CASE("reload signals longruns and runs a oneshot's reload, also on SIGHUP", "[observing][root]") {
  const std::string web = script("trap 'echo usr1 >/journal' USR1; sleep 1000 & echo >&3; while :; do wait; done");
  Container box(longrun("web", {{"run", web}, {"notification-fd", "3"}, {"reload-signal", "SIGUSR1"}}) +
                    oneshot("conf", {{"up", ""}, {"reload", say("conf")}}) + oneshot("plain", {{"up", ""}}) +
                    oneshot("bad", {{"up", ""}, {"reload", "false"}}) +
                    definition("off", "longrun", {{"run", idle()}, {"notification-fd", "3"}}) +
                    definition("all", "bundle", {{"contents", "web\nplain\noff"}}, ""),
                {.env = {"SENARY_RELOAD_ON_HUP=absent, web"}});
  box.journal();
  box.ok("senary reload conf");
  CHECK(box.rest_of_journal() == "conf");
  box.ok("senary reload all");
  CHECK(box.journal() == "usr1");
  box.signal(SIGHUP);
  CHECK(box.journal() == "usr1");
  box.await_log("no such service: absent");

  const Outcome failed = box.run("s6-svc -wu -u /run/service/off; senary reload off plain bad");
  CHECK(failed.code == 1);
  CHECK_THAT(failed.err,
             Contains("off: it is not up, but starting") && Contains("no reload file") && Contains("exit code 1"));
  CHECK_THAT(box.run_as(hermes, "senary reload web").err, Contains("senary delegate"));
  box.ok("senary delegate hermes /run/service/web");
  CHECK_THAT(box.run_as(hermes, "senary reload web conf").err, Contains("only the user that /init runs as"));
  CHECK(box.journal() == "usr1");
}

TEST_CASE("the timeline shows a boot that is stuck, and afterwards what it waited for", "[observing][root]") {
  Container box(oneshot("slow", {{"up", "sh -c \"mkfifo /gate; echo held >/journal; cat /gate\""}}, "base quick") +
                    oneshot("quick", {{"up", "true"}}) + longrun("aside", {{"run", idle()}}) +
                    longrun("a very long name, with \"quotes\"", {{"run", idle()}}, "slow aside") +
                    Files{{"etc/cont-init.d/1", script("true")}, {"etc/cont-init.d/2", script("false")}},
                {.env = {"S6_STAGE2_HOOK=true"}, .programs = {"/usr/bin/jq"}});
  const std::string path = "senary timeline --json | jq -c 'map(select(.critical_path) | .name[:16])'";
  CHECK(box.journal() == "held");
  box.until("s6-rc -a list | grep aside && senary timeline | grep -E '^[* ] aside.*=$'");
  CHECK_THAT(box.ok("senary timeline"), Contains("has taken") && Contains("> is still running") && Contains("!\n"));
  CHECK(box.ok(path) == R"(["hook","cont-init.d/1","cont-init.d/2","quick","slow"])");
  CHECK_THAT(box.ok("senary metrics"), !Contains("boot_duration"));
  box.ok(": >/gate");
  box.journal();
  CHECK(box.run_as(hermes, path).out ==
        R"(["hook","cont-init.d/1","cont-init.d/2","quick","slow","a very long name"])");
  box.ok("senary timeline --json | jq -e '.[-1].start_ms >= .[-2].start_ms + .[-2].duration_ms'");
  CHECK_THAT(box.ok("senary metrics"), Contains("\nsenary_boot_duration_seconds "));
}

TEST_CASE("the timeline's chart fits the terminal", "[observing][root]") {
  const auto columns = GENERATE(as<unsigned short>(), 30, 120);
  Container box(longrun(std::string(40, 'n'), {{"run", idle()}}),
                {.args = {"/init", "sh", "-c", "NO_COLOR=1 senary timeline"},
                 .env = {"S6_VERBOSITY=0"},
                 .console = Console::terminal,
                 .columns = columns});
  CHECK(box.wait() == 0);
  size_t widest = 0;
  for (const auto& line : split(box.log(), "\r\n")) widest = std::max(widest, line.size());
  CHECK(widest <= columns);
  CHECK(widest > columns / 2U);
  CHECK_THAT(box.log(), Contains(columns < 60 ? "* ..nnnnnnn " : "* nnnnnn"));
}

TEST_CASE("a long name does not push the other rows of status off the terminal", "[observing][root]") {
  const std::string name(60, 'n');
  Container box(longrun(name, {{"run", idle()}}) + longrun("web", {{"run", idle()}}),
                {.args = {"/init", "sh", "-c", "NO_COLOR=1 senary status --wide"},
                 .env = {"S6_VERBOSITY=0"},
                 .console = Console::terminal});
  CHECK(box.wait() == 0);
  for (const auto& line : split(box.log(), "\r\n")) CHECK(line.size() <= 80);
  CHECK_THAT(box.log(), Contains(name + "\r\n      up ") && Contains("\nweb   up "));
}

TEST_CASE("events tell of crashes, stops, failures and services that come later", "[observing]") {
  Tree tree({{"scan/a/run", script("echo >&3; exec sleep 1000")},
             {"scan/a/notification-fd", "3"},
             {"scan/a/restart-backoff", "1 1"},
             {"late/run", script("exit 7")},
             {"late/finish", script("exit 125")}});
  tree.ok("s6-svwait -U scan/a; exec >/dev/null 2>&1\n" + follow("scan/a", "--scandir scan"));
  tree.ok("kill -9 $(s6-svstat -p scan/a)");
  CHECK(tree.journal(3) == "died a pid exit=137 up a pid ready a pid");
  tree.ok("s6-svc -d scan/a");
  CHECK(tree.journal(2) == "died a pid exit=143 down a exit=143");
  tree.ok("mv late scan; s6-svscanctl -a scan");
  CHECK(tree.journal(3) == "up late pid died late pid exit=7 failed late exit=7");
  CHECK_THAT(tree.run("senary events --scandir scan lates").err, Contains("did you mean late"));
}

TEST_CASE("events tell the life of a new service once, at whatever point they find it", "[observing]") {
  Tree tree({{"scan/a/run", idle()}, {"model/run", script("exit 7")}, {"model/finish", script("exit 125")}});
  tree.ok("s6-svwait scan/a; exec >/dev/null 2>&1\n" + follow("scan/a", "--scandir scan"));
  for (int round = 0; round < 50; ++round) {
    tree.ok(text("cp -R model s{0}; mv s{0} scan; s6-svscanctl -a scan", round));
    REQUIRE(tree.journal(3) == text("up s{0} pid died s{0} pid exit=7 failed s{0} exit=7", round));
  }
}

TEST_CASE("events follow oneshots and what apply adds and removes", "[observing][root]") {
  Container box(longrun("a", {{"run", idle()}}) + oneshot("once", {{"up", "true"}}));
  box.journal();
  box.ok("exec >/dev/null 2>&1\n" + follow("/run/service/a"));
  box.ok("kill $(s6-svstat -p /run/service/a)");
  CHECK(box.journal(2) == "died a pid exit=143 up a pid");
  box.ok("senary restart once");
  CHECK(box.journal(2) == "down once up once exit=0");
  box.ok("senary add b -- sleep 1000; senary apply");
  CHECK(box.journal() == "up b pid");
  box.ok(text("cd /{}; rm -r b user/contents.d/b; senary apply", rc_d));
  CHECK_THAT(box.journal(2), StartsWith("died b pid") && Contains("down b"));
  box.run("senary add c --once -- false; senary apply");
  CHECK(box.journal() == "failed c exit=1");
}

TEST_CASE("a reader of events that falls behind holds nothing up, and is told", "[observing]") {
  Tree tree({{"scan/a/run", idle()}});
  const pid_t reader = tree.start("exec senary events --json --scandir scan >events");
  tree.until(is_following(std::to_string(reader), "scan/a"));
  tree.ok("s6-svc -wD -d scan/a");
  tree.until("grep down events");
  kill(reader, SIGSTOP);
  tree.until(text("grep stopped /proc/{}/status", reader));
  // The filler stands for the letters of a thousand restarts.
  tree.ok("head -c $(getconf PAGESIZE) /dev/zero | tr '\\0' s >$(ls -d scan/a/event/ftrig*); s6-svc -wu -u scan/a");
  kill(reader, SIGCONT);
  tree.until("grep missed events");
  tree.ok("s6-svc -d scan/a");
  tree.until("tail -n 1 events | grep down");
  kill(reader, SIGSTOP);
  tree.until(text("grep stopped /proc/{}/status", reader));
  tree.ok("mkdir scan/brief; rmdir scan/brief");
  kill(reader, SIGCONT);
  tree.until("grep brief events");
  kill(reader, SIGTERM);
  CHECK(tree.wait(reader) == 0);
  CHECK(tree.ok("jq -r .event events | xargs; ls scan/a/event") == "died down missed died down missed");
}

TEST_CASE("metrics keep names as text, and count a service's children", "[observing]") {
  const std::string hungry = script(
      "setsid sh -c 'x=$(head -c 30000000 /dev/zero | tr \"\\0\" x); echo >\"$JOURNAL\" full; sleep 1000; :' & wait");
  Tree tree(
      {{"scan/a \"b\\\n\377/run", idle()}, {"scan/big/run", hungry}, {"scan/off/run", idle()}, {"scan/off/down", ""}});
  tree.journal();
  const std::string metrics = tree.ok("s6-svwait scan/a*; senary metrics --scandir scan");
  CHECK_THAT(metrics, Contains(R"(senary_service_up{service="a \"b\\\n\\xff"} 1)") &&
                          Contains("senary_service_up{service=\"off\"} 0\n") &&
                          Contains("senary_service_cpu_seconds_total{service=\"big\"}") &&
                          !Contains("bytes{service=\"off\"}"));
  CHECK(tree.ok("senary status --scandir scan --wide --json | jq -c 'map(.memory_bytes | . and . > 30e6)'") ==
        "[false,true,false]");
  CHECK_THAT(tree.ok("senary status --scandir scan -w big"), Contains("CPU") && Contains("MEMORY") && EndsWith("M"));
}

TEST_CASE("with SENARY_LOG_FORMAT=json every line but CMD's is JSON", "[observing][root]") {
  const std::string shout = "echo out; echo err >&2";
  Container box(longrun("a", {{"run", script(R"(printf 'q"\\\377\001\n'; echo >&3; exec sleep 1000)")},
                              {"notification-fd", "3"}}) +
                    oneshot("once", {{"up", "echo once"}}) +
                    Files{{"etc/cont-init.d/1", script(shout)},
                          {"etc/cont-finish.d/1", script("printf last")},
                          {"etc/services.d/old/run", script(shout + "; exec sleep 1000")},
                          {"etc/services.d/old/log/run",
                           script("read -r line; echo logged $line; echo logged >/journal; exec cat")}},
                {.args = {"/init", "sh", "-c", "echo plain; exec sleep 1000"},
                 .env = {"SENARY_LOG_FORMAT=json", "S6_STAGE2_HOOK=echo hooked", "A/B=1"}});
  box.journal();
  box.await_log("plain\n");
  box.await_log(R"("service": "old")");
  CHECK(box.stop() == 0);
  Scratch scratch({{"log", box.log()}});
  CHECK(scratch.ok("grep -av '^{' log") == "plain");
  scratch.ok("grep -a '^{' log >json; jq -es 'all(.time | sub(\"[.]...Z\"; \"Z\") | fromdate > 0)' json");
  CHECK(
      scratch.ok(R"(jq -c 'select(.service != "senary") | [.service, .stream[3:], .message]' json | LC_ALL=C sort)") ==
      R"(["a","out","q\"\\\\xff\u0001"]
["cont-finish.d/1","out","last"]
["cont-init.d/1","err","err"]
["cont-init.d/1","out","out"]
["hook","out","hooked"]
["old","err","err"]
["old/log","out","logged out"]
["once","out","once"])");
  CHECK_THAT(scratch.ok("jq -r 'select(.service == \"senary\") | .message' json"),
             Contains("'A/B' cannot be a file's name") && Contains("service a successfully stopped"));
}

TEST_CASE("JSON logs keep valid UTF-8, and spell out what is not", "[observing][root]") {
  Container box(oneshot("a", {{"up", "/say"}}) + Files{{"say", script(R"(printf 'a\302\205\302\240\177\377\n')")}},
                {.env = {"SENARY_LOG_FORMAT=json"}});
  box.await_log("\"message\": \"a\\u0085\302\240\\u007f\\\\xff\"}");
  CHECK(box.stop() == 0);
}

TEST_CASE("SENARY_NOTIFY announces the end of the boot, and keeps the socket from services", "[observing][root]") {
  Scratch host;
  const Fd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  (host.dir() + "/notify").copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE((manager && bind(manager.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0));
  Container box(
      oneshot("slow", {{"up", "with-contenv sh -c \"mkfifo /gate; echo held$NOTIFY_SOCKET >/journal; cat /gate\""}}),
      {.env = {"SENARY_NOTIFY=1", "NOTIFY_SOCKET=/notify"}, .binds = {{"/notify", host.dir() + "/notify"}}});
  CHECK(box.journal() == "held");
  CHECK(wait_for(manager, POLLIN, now()) == 0);
  box.ok(": >/gate");
  REQUIRE(wait_for(manager, POLLIN, now() + patience) != 0);
  std::array<char, 64> message{};
  read_some(manager, message);
  CHECK(std::string(message.data()) == "READY=1");

  Container failed(oneshot("bad", {{"up", "false"}}), {.env = {"SENARY_NOTIFY=1", "NOTIFY_SOCKET=/notify"},
                                                       .binds = {{"/notify", host.dir() + "/notify"}}});
  failed.await_log("READY=1 is not sent");
  CHECK(failed.stop() == 0);
  CHECK(wait_for(manager, POLLIN, now()) == 0);

  Container alone({}, {.env = {"SENARY_NOTIFY=1"}});
  alone.await_log("the container has no NOTIFY_SOCKET");
}

}  // namespace senary::test
