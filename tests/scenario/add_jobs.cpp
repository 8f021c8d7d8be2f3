// Added services with --schedule, and --timeout.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a job may finish at a stop, and a reload leaves it alone", "[add][root]") {
  Container box({{"job", script("echo in >/journal; cat /tmp/gate; echo done >/journal")}},
                built("mkfifo /tmp/gate; senary add a --schedule 'every 1s' -- /job"));
  REQUIRE_THAT(box.journal(2), Contains("cmd") && Contains("in"));
  box.ok("senary reload a; s6-svc -d /run/service/a; sleep 0.5; : >/tmp/gate; s6-svwait -D /run/service/a");
  CHECK(box.rest_of_journal() == "done");
}

TEST_CASE("a job that does not finish at a stop is signalled", "[add][root]") {
  Container box({{"job", script("trap 'echo term >/journal; exit' TERM; echo in >/journal; " + await_signals)}},
                built("senary add a --schedule 'every 1s' -- /job"));
  REQUIRE_THAT(box.journal(2), Contains("cmd") && Contains("in"));
  box.ok("senary stop a");
  CHECK(box.rest_of_journal() == "term");
}

TEST_CASE("a timeout ends a run with all that it has started", "[add][root]") {
  const std::string kind = GENERATE("--once", "--schedule 'every 1s'");
  const Files files{{"job", script("exec 9>/tmp/lock; flock -n 9 || echo twice >/journal; echo >>/tmp/runs\n"
                                   "(trap '' TERM; setsid sleep 1000 &); sleep 1000")}};
  Container box(files, built(text("senary add a {} --timeout 1s -- /job", kind),
                             {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=0"}, .programs = {"/usr/bin/flock"}}));
  REQUIRE(box.journal() == "cmd");
  box.until("senary status | grep 'timed out'");
  if (kind == "--once") box.ok("flock -n /tmp/lock true");
  if (kind != "--once") box.until("test $(wc -l </tmp/runs) -ge 2");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("the TZ of a job's file rules its schedule, but a user's file names no path to root", "[add][root]") {
  Container box(
      {{"app/.env", "TZ=Asia/Kathmandu\n"}},
      built("senary add a --user hermes --env-file /app/.env --schedule '0 3 * * *' -- true",
            {.read_only_binds = {{"/usr/share/zoneinfo", "/usr/share/zoneinfo"}}, .prepare = "chown -R 10000 app"}));
  REQUIRE(box.journal() == "cmd");
  box.until("senary status | grep \"next at $(TZ='<+0545>-5:45' senary schedule --next 1 '0 3 * * *')\"");
  // The scheduler's timer shows the seconds that remain, and they must end at 21:15 UTC.
  const std::string remaining =
      box.ok("cat /proc/$(s6-svstat -p /run/service/a)/fdinfo/* | sed -n 's/^it_value: (\\([0-9]*\\).*/\\1/p'");
  CHECK(std::abs(std::stol(box.ok(text("echo $(( ($(date +%s) + {}) % 86400 ))", remaining))) - (21L * 60 + 15) * 60) <
        30);
  box.ok("echo TZ=/app/zone >/app/.env; s6-svc -r /run/service/a");
  box.await_log("does not take a path in TZ");
}

TEST_CASE("a dangling /etc/localtime is not taken for UTC", "[add][root]") {
  Container box({}, {.args = {"sleep", "1000"}, .prepare = "ln -s /usr/share/zoneinfo/Europe/Berlin etc/localtime"});
  CHECK_THAT(box.run("senary schedule --next 1 @daily").err, Contains("Europe/Berlin") && Contains("tzdata"));
  const Outcome checked = box.run("senary add a --schedule @daily -- true; senary check");
  CHECK(checked.code == 1);
  CHECK_THAT(checked.out, Contains("Europe/Berlin"));
  box.ok("ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; senary check; senary schedule --next 1 @daily");
}

}  // namespace senary::test
