// Variables, restart policies, order and manual starts of added services.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("an added service's own variables win over its files, and may use those and its secrets", "[add][root]") {
  Container box({{"app.env", "MODE=slow\nHOST=db\n"}, {"vault", "sesame\n"}},
                built("senary add a --once --user hermes --env-file /app.env --secret KEY --env KEY_FILE=/vault "
                      "--env MODE=fast --env 'URL=${HOST}:${PORT:-80}/${KEY}' --env 'ALL=${MODE} ${ODD} $${A} $B' "
                      "--env EMPTY= -- sh -c 'echo \"$MODE|$URL|$ALL|${EMPTY-unset}|$0\" >/journal' '${MODE}'",
                      {.env = {"ODD=${MODE}"}, .prepare = "chown 10000 app.env"}));
  CHECK(box.journal() == "fast|db:80/sesame|fast ${MODE} ${A} $B||${MODE}");
}

TEST_CASE("variables in options are read at each start", "[add][root]") {
  Container box(
      {{"etc/app.env", "PORT=8123\n"}, {"two words/", ""}},
      built("senary add web --user '${WHO:-root}' --cwd '${DIR}' --env-file '${ETC}/app.env' --log '${LOGS}/web' "
            "--ready 'tcp://localhost:${PORT}' -- sh -c 'echo $(id -u) $PWD; exec busybox httpd -f -p $PORT'\n"
            "senary add job --env WHEN='every 1s' --schedule '${WHEN}' -- touch /tmp/ran\n"
            "export WHO=hermes DIR='/two words' ETC=/etc LOGS=/tmp"));
  REQUIRE(box.journal() == "cmd");
  box.until("test -e /tmp/ran && senary logs web | grep ' 10000 /two words$'");
  box.ok("rm /run/s6/container_environment/WHO; printf /tmp >/run/s6/container_environment/DIR; senary restart web");
  box.until("senary logs web | grep ' 0 /tmp$'");
}

TEST_CASE("a variable that is unset or empty stops the start, and never means root", "[add][root]") {
  const auto [option, cause] =
      GENERATE(table<std::string, std::string>({{"--user '${WHO}'", "--user: WHO is not set"},
                                                {"--user '${EMPTY}'", "--user needs a value"},
                                                {"--health 'tcp://localhost:${PORT}'", "--health: PORT is not set"},
                                                {"--env 'A=${B}'", "--env A: B is not set"}}));
  Container box({}, built(text("senary add a {} -- {}", option, say("ran")), {.env = {"EMPTY="}}));
  REQUIRE(box.journal() == "cmd");
  box.until(text("senary status a | grep -e '{}'", cause));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("a service that may end is done or failed, and holds nothing up", "[add][root]") {
  Container box({}, built("senary add done --restart never --critical -- sh -c 'echo >>/tmp/done'\n"
                          "senary add failed --restart never -- false\n"
                          "senary add second --restart on-failure --backoff 1ms,1ms -- sh -c '! mkdir /tmp/once'\n"
                          "senary add limited --restart-limit 2 --backoff 1ms,1ms -- sh -c 'echo >>/tmp/runs; false'\n"
                          "senary add web --needs done --restart on-failure -- sh -c 'trap exit TERM; " +
                          await_signals + "'"));
  REQUIRE(box.journal() == "cmd");
  box.until("test \"$(senary status | awk 'NR > 1 { print $2 }' | xargs)\" = 'done failed failed done up'");
  CHECK(
      box.ok("senary stop failed limited >/dev/null; senary restart web >/dev/null; senary health; wc -l </tmp/runs") ==
      "3");
  CHECK(box.ok("senary apply; wc -l </tmp/done; senary start done; wc -l </tmp/done") ==
        "Nothing to do.\n1\ndone is done\n2");
  CHECK_THAT(box.run("senary start failed").err, Contains("exit code 1, and is not restarted"));
  box.ok("s6-svc -wr -r /run/service/web");
}

TEST_CASE("status names the service that one comes after, and a variable names none", "[add][root]") {
  Container box({},
                built("senary add slow --ready file:/never -- sleep 1000; senary add b --after slow -- sleep 1000"));
  box.until("senary status b | grep 'waiting for slow'");
  CHECK_THAT(box.run("senary add c --needs 'b,${X}' -- true").err, Contains("--needs takes no variables"));
}

TEST_CASE("a service after another only keeps the order with it", "[add][root]") {
  Container box(longrun("db", reporting_longrun("db")) + oneshot("bad", {{"up", "false"}}) +
                longrun("held", reporting_longrun("held"), "bad") +
                definition("idle", "longrun", reporting_longrun("idle")) +
                longrun("a", reporting_longrun("a") + Files{{"after", "db\nbad\nheld\nidle\n"}}));
  CHECK(box.journal(3) == "+db +a cmd");
  box.ok("senary restart db; senary stop a db; senary start a");
  CHECK(box.rest_of_journal() == "-db +db -a -db +a");
  box.ok("senary start db");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "+db -a -db");
}

TEST_CASE("a manual service is down and healthy until it is started", "[add][root]") {
  Container box({}, built("senary add tool --manual --log /log -- sleep 1000; senary add web -- sleep 1000"));
  REQUIRE(box.journal() == "cmd");
  CHECK(states(box) == "tool=down tool-log=down web=up");
  box.ok("senary health; senary start tool; senary apply; senary set web --manual; senary apply; senary health");
  CHECK(states(box) == "tool=up tool-log=up web=down");
  box.ok("senary set web --unset manual; senary apply");
  CHECK(states(box) == "tool=up tool-log=up web=up");
}

}  // namespace senary::test
