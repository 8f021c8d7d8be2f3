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
  Container box(files, built(text("senary add a {} --timeout 1s -- /job", kind)));
  REQUIRE(box.journal() == "cmd");
  box.until("senary status | grep 'timed out'");
  if (kind == "--once") box.ok("flock -n /tmp/lock true");
  if (kind != "--once") box.until("test $(wc -l </tmp/runs) -ge 2");
  CHECK(box.rest_of_journal().empty());
}

}  // namespace senary::test
