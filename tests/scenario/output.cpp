// What becomes of the output of added services, and what the container's log says of them.
#include <csignal>

#include "senary/sys/directory.hpp"
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string relays = "ps -o pid,args | awk '/[r]elay-output/ && !/awk/ { print $1 }'";

}  // namespace

TEST_CASE("with no setting, added services write the same bytes and their last lines are kept", "[output][root]") {
  Container box(
      longrun("old", {{"run", idle()}}),
      built("senary add first --once -- sh -c 'echo one; echo two; printf three'\n"
            "senary add w --needs first --instances 2 --user hermes -- sh -c 'echo copy$SENARY_INSTANCE >>/dev/stdout; "
            "exec sleep 1000'",
            {.env = {"S6_VERBOSITY=1"}}));
  box.journal();
  box.until("test \"$(senary logs w | xargs)\" = '[w@1] copy1 [w@2] copy2'");
  box.await_log("one\ntwo\nthreecopy");
  CHECK(box.ok("senary logs -n 1 first w@2") == "[first] three\n[w@2] copy2");
  CHECK(box.ok("senary logs first") == "one\ntwo\nthree");
  CHECK_THAT(box.run("senary logs user").err, Contains("no log is kept of old"));
  CHECK(box.run("senary logs old").code == 1);
  CHECK(split(box.ok(relays)).size() == 1);
  box.ok("test $(readlink /proc/$(s6-svstat -p /run/service/old)/fd/1) = $(readlink /proc/1/fd/1)");

  Container plain(longrun("old", {{"run", idle()}}) + oneshot("step", {{"up", "echo step"}}));
  plain.journal();
  CHECK(plain.ok(relays).empty());
}

TEST_CASE("a step that is run again shows its output to the caller, and that is kept too", "[output][root]") {
  Container box({}, built("echo first >/say; senary add step --once -- sh -c 'cat /say; echo trouble >&2'"));
  box.journal();
  const Outcome again = box.run("seq 100000 >/say; senary restart step | sed -n '1p;100000,$p'");
  CHECK(again.out == "1\n100000\nstep is done");
  CHECK(again.err == "trouble");
  CHECK(box.ok("senary logs -n 2 step | sort") == "100000\ntrouble");
}

TEST_CASE("a line that lacks its newline shows, in every mode", "[output][root]") {
  const auto [variable, option, shown] =
      GENERATE(table<std::string, std::string, std::string>({{"A=", "", "Waiting..."},
                                                             {"SENARY_LOG_PREFIX=1", "", "[a] Waiting...\n"},
                                                             {"SENARY_LOG_FORMAT=json", "", "\"Waiting...\"}\n"},
                                                             {"A=", "--log /log", ""}}));
  Container box({}, built(text("mkfifo /gate; senary add a {} -- sh -c 'printf Waiting...; cat /gate; echo; echo next; "
                               "exec sleep 1000'",
                               option),
                          {.env = {variable}}));
  box.journal();
  box.await_log(shown);
  box.until("senary logs a | grep -F Waiting...");
  box.ok(": >/gate");
  box.until("senary logs a | grep next");
  CHECK(box.ok("senary logs a | wc -l") == "2");
}

TEST_CASE("the death of the relay costs neither a service nor a step", "[output][root]") {
  const std::string writer = "echo waiting >/journal; cat /gate-$0; seq 100000; echo $0 >/journal";
  Container box({}, built(text("mkfifo /gate-step /gate-run; senary add step --once -- sh -ec '{0}' step\n"
                               "senary add run -- sh -ec '{0}; exec sleep 1000' run",
                               writer)));
  CHECK(box.journal(2) == "waiting waiting");
  box.until(text("kill -KILL $({})", relays));
  box.ok(": >/gate-run");
  CHECK(box.journal() == "run");
  box.ok(": >/gate-step");
  CHECK(box.journal(2) == "step cmd");
  CHECK(box.ok("senary logs -n 1 step") == "100000");
}

TEST_CASE("kept lines have no holes, stay small where room is short, and stay root's", "[output][root]") {
  Container box({}, built("senary add a --once -- seq 2000000", {.run_mount = {"size=1m"}}));
  box.journal();
  const std::string count =
      "senary logs -n 999999 a | awk 'NR > 1 && $1 != last + 1 { exit 1 } { last = $1 } "
      "END { print last, (NR >= 4000) }'";
  CHECK(box.ok(count) == "2000000 1");
  CHECK(box.ok("head -c 600000 /dev/zero >/run/filler; senary restart a >/dev/null; " + count) == "2000000 0");

  Container given({},
                  built("mkfifo /gate; senary add a -- sh -c 'echo before; cat /gate; echo secret; exec sleep 1000'"));
  given.journal();
  given.until("senary logs a | grep before");
  given.ok("chown -R hermes /run; : >/gate");
  given.until("senary logs a | grep secret");
  CHECK(given.run_as(hermes, "grep -rs secret /run/s6/output").out.empty());
}

TEST_CASE("the log tells of a death, is not flooded by a loop, and does not speak of s6", "[output][root]") {
  Container box({}, built("senary add web -- sleep 1000; senary add loop --backoff 1ms,1ms -- sh -c 'exit 3'"));
  box.journal();
  box.ok("senary restart web; kill -KILL $(s6-svstat -p /run/service/web)");
  box.await_log("service web has ended with");
  box.until("test $(sed -n 's/^restarts=//p' /run/service/loop/supervise/history) -gt 50");
  CHECK(box.stop() == 0);
  const Strings lines = split(box.log(), "\n");
  const auto count = [&](const char* words) {
    return std::count_if(lines.begin(), lines.end(), [&](const auto& line) { return line.find(words) != line.npos; });
  };
  CHECK(count("web has ended with") == 1);
  CHECK_THAT(box.log(), Contains("SIGKILL") && Contains("service web successfully stopped"));
  CHECK(count("loop has ended with exit code 3") == 3);
  CHECK(count("s6-rc") + count("fix-attrs") + count("legacy") == 0);
}

TEST_CASE("a slow step is named by its program, and never by its arguments", "[output][root]") {
  Container box(
      oneshot("a", {{"up", "with-contenv /import --password=sesame"}}) +
          oneshot("b", {{"up", "with-contenv s6-env KEY=sesame s6-setuidgid hermes sh -c \"sleep 1000; :\""}}) +
          Files{{"import", idle()}},
      built("senary add c --once --user hermes -- /import sesame"));
  box.await_log("waiting for a to finish '/import'; b to finish 'sleep'; c to finish '/import'");
  CHECK_THAT(box.log(), !Contains("sesame"));
}

TEST_CASE("an added logger keeps a line of 1 MiB whole", "[output][root]") {
  Container box({}, built("{ head -c 1048576 /dev/zero | tr '\\0' x; echo; echo end; } >/lines\n"
                          "senary add a --log /log -- sh -c 'cat /lines; exec sleep 1000'"));
  box.journal();
  box.until("senary logs a | grep end$");
  CHECK(box.ok("senary logs a | awk '{ print length($3) }' | xargs") == "1048576 3");
}

TEST_CASE("a full log disk fails health, and the shutdown waits for room or says what it has lost", "[output][root]") {
  const bool makes_room = GENERATE(true, false);
  const std::string app =
      script("trap 'seq 100; echo stopped >/journal; exit' TERM; cat /gate; echo line\n" + await_signals);
  Container box({{"app", app}},
                built("mkfifo /gate; senary add a --log /run/log -- /app",
                      {.env = {makes_room ? "A=" : "SENARY_STOP_TIMEOUT=1s"}, .run_mount = {"size=1m"}}));
  box.journal();
  box.until("test -e /run/log/current");
  box.ok("senary health; cat /dev/zero >/run/filler || : >/gate");
  box.until("senary health | grep 'a-log: up: /run/log: .*No space left'");
  const Fd run = must(open_directory(cwd, text("/proc/{}/root/run", box.pid())));
  box.signal(SIGTERM);
  CHECK(box.journal() == "stopped");
  box.await_log(makes_room ? "waiting for a-log to stop" : "a-log has not stopped");
  must(remove_file(run, "filler"));
  CHECK(box.wait() == 0);
  if (makes_room) CHECK(split(must(read_file(run, "log/current", 1U << 20U)), "\n").size() == 101);
}

}  // namespace senary::test
