// status, start, stop, restart, logs and health on a plain scanner, and the opt-in service files.
#include <csignal>

#include "senary/commands/status_table.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string senary(const std::string& arguments) { return text("senary {} --scandir scan", arguments); }

Files logged(const std::string& name, const std::string& body) {
  return {{text("scan/{}/run", name), script(body)},
          {text("scan/{}/down", name), ""},
          {text("scan/{}/log/run", name), script("exec s6-log n100 s4096 ./main")}};
}

}  // namespace

TEST_CASE("status and health say why each service is not up", "[operations]") {
  Tree tree({{"scan/fine/run", idle()},
             {"scan/off/run", idle()},
             {"scan/off/down", ""},
             {"scan/slow/run", idle()},
             {"scan/slow/notification-fd", "3"},
             {"scan/crashing/run", script("exit 3")},
             {"scan/crashing/restart-backoff", "60000 60000"},
             {"scan/spent/run", script("exit 4")},
             {"scan/spent/restart-limit", "0"},
             {"scan/optional/run", idle()},
             {"scan/optional/condition-env", "NOT_SET"},
             {"scan/broken/run", "#!/usr/bin/python9\n"}});
  tree.ok("s6-svwait scan/fine scan/slow; s6-svwait -D scan/crashing scan/spent; mkdir scan/new");
  const std::string table = tree.ok(senary("status"));
  for (const char* row :
       {R"(fine +up +\d+ +\d+s +0)", "off +down .* it has a down file", "slow +starting .* not announced readiness yet",
        "crashing +backoff .* exit code 3; next try in .*",
        "spent +failed .* exit code 4; restart-limit of 0 reached.*", "optional +skipped .* NOT_SET is not set",
        "broken +backoff .*/usr/bin/python9 does not exist.*", "new +unsupervised .*"}) {
    CHECK_THAT(table + '\n', Matches(text("(.*\n)*{}\n(.*\n)*", row)));
  }
  CHECK_THAT(
      tree.ok(senary("status --json spent")),
      Matches(
          R"(\[\s*\{"name": "spent", "state": "failed", "pid": null, "ready": false, "seconds": \d+, "restarts": 0, "last_exit": 4\}\s*\])"));
  CHECK(tree.run(senary("health")).code == 1);
  CHECK(tree.ok(senary("health") + " | cut -d: -f1 | xargs") == "broken crashing new slow spent");
  CHECK(tree.ok("rmdir scan/new; " + senary("stop broken crashing slow spent >/dev/null") + "; " + senary("health"))
            .empty());
}

TEST_CASE("odd names break neither the table nor the JSON", "[operations]") {
  Tree tree({{"scan/a\"\n\x1B\xFF/run", idle()}});
  CHECK_THAT(tree.ok(senary("status")), Matches(R"(NAME.*\na"\\x0a\\x1b\\xff +up.*)"));
  CHECK_THAT(tree.ok(senary("status --json")), Contains(R"("a\"\u000a\u001b\\xff")"));
}

TEST_CASE("a narrow terminal gets notes below their rows", "[operations]") {
  const std::vector<operations::Row> rows{
      {"web", {.state = control::State::failed, .note = "ended with exit code 1; finish exited 125"}}};
  CHECK(commands::format_rows(rows, {36, false}) ==
        "NAME  STATE   PID  FOR  RESTARTS\nweb   failed  -    0s   0\n    ended with exit code 1; finish\n    exited "
        "125\n");
  CHECK_THAT(commands::format_rows(rows, {100, true}),
             Contains("web   \033[1;31mfailed\033[0m  -    0s   0         ended"));
}

TEST_CASE("a mistyped name or command gets the nearest", "[operations]") {
  Tree tree({{"scan/database/run", idle()}});
  const Outcome name = tree.run(senary("restart databse"));
  CHECK(name.code == 1);
  CHECK_THAT(name.err, Contains("did you mean database?"));
  const Outcome command = tree.run("senary stauts");
  CHECK(command.code == 2);
  CHECK_THAT(command.err, Contains("did you mean status?"));
}

TEST_CASE("a failed start shows the exit and the end of the log", "[operations]") {
  Tree tree(logged("a", "echo no such port; exit 7"));
  if (GENERATE(false, true)) tree.write({{"scan/a/notification-fd", "3"}});
  tree.until("test -e scan/a/log/main/current");
  const Outcome outcome = tree.run(senary("start a"));
  CHECK(outcome.code == 1);
  CHECK_THAT(outcome.err, Contains("exit code 7") && Contains("no such port"));
  CHECK_THAT(tree.ok(senary("status")), Contains("last output: 'no such port'"));
}

TEST_CASE("restart ends up although finish exits 125, also under Debian's s6", "[operations]") {
  Tree tree({{"scan/a/run", script("echo >&3; exec sleep 1000")},
             {"scan/a/notification-fd", "3\n"},
             {"scan/a/finish", script("exit 125")}},
            GENERATE(std::string(), debian) + "s6-svscan");
  tree.until("s6-svwait -U scan/a");
  const std::string before = tree.ok("s6-svstat -p scan/a");
  CHECK_THAT(tree.ok(senary("restart a")), StartsWith("a is up (pid ") && !Contains(before + ')'));
  CHECK(tree.ok("senary stop ./scan/a") == "./scan/a is down");
}

TEST_CASE("a start that is never ready times out", "[operations]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/ready-check", script("test -e go")}});
  CHECK_THAT(tree.run(senary("start a --timeout 50")).err, Contains("timed out: ready-check has not passed"));
  CHECK(tree.ok("touch scan/a/go; s6-svc -wU -u scan/a; s6-svstat -r scan/a") == "true");
}

TEST_CASE("logs reads and follows across rotations", "[operations]") {
  Tree tree(logged("a", "seq 3000; read x <../../go; seq 3001 6000; exec sleep 1000"));
  tree.ok("mkfifo go; s6-svc -u scan/a");
  tree.until("test \"$(senary logs scan/a -n 1)\" = 3000");
  CHECK(tree.ok(senary("logs a -n 2500")) == tree.ok("seq 501 3000"));
  tree.start(senary("logs a -n 1 -f") + " >$JOURNAL");
  CHECK(tree.journal() == "3000");
  tree.ok("echo >go");
  CHECK(tree.journal(3000) == tree.ok("seq -s ' ' 3001 6000"));
}

TEST_CASE("a failing health check restarts the service, and leftovers die first", "[operations]") {
  Tree tree({{"scan/a/run",
              script("kill -0 $(cat child) 2>/dev/null && ! grep -q Z /proc/$(cat child)/stat && echo alive >$JOURNAL\n"
                     "sleep 1000 & echo $! >child; touch well; echo ran >$JOURNAL; wait")},
             {"scan/a/health-check", script("test -e well")},
             {"scan/a/health-interval", "20"},
             {"scan/a/restart-backoff", "1 1"},
             {"scan/a/flag-kill-leftovers", ""}});
  CHECK(tree.journal() == "ran");
  tree.ok("rm scan/a/well");
  CHECK(tree.journal() == "ran");
  CHECK_THAT(tree.read("output"), Contains("a: warning: health-check failed"));
}

TEST_CASE("a bad value is named and the default used, except in run-as", "[operations]") {
  Tree tree({{"scan/a/run", script("echo ran >$JOURNAL")},
             {"scan/a/restart-backoff", "5000 1"},
             {"scan/a/restart-limit", "few"},
             {"scan/a/condition-env", "a b"},
             {"scan/b/run", script("echo b >$JOURNAL")},
             {"scan/b/run-as", "ghost"}});
  CHECK(tree.journal(2) == "ran ran");
  CHECK_THAT(tree.read("output"),
             Contains("invalid restart-backoff '5000 1'") && Contains("invalid restart-limit 'few'") &&
                 Contains("invalid condition-env 'a b'") && Contains("b: warning: invalid run-as 'ghost'"));
}

}  // namespace senary::test
