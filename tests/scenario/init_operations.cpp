#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a critical service ends the container with its code", "[operations][root]") {
  Container box(longrun("a", {{"run", script("exit 3")}, {"flag-critical", ""}}), {.args = {"/init"}});
  CHECK(box.wait() == 3);
  CHECK_THAT(box.log(), Contains("critical service a"));
}

TEST_CASE("conditions skip, and run-as sets the identity, for longruns and oneshots", "[operations][root]") {
  const std::string who = "#!/command/with-contenv sh\necho $(id -u) $HOME $USER >/journal; ";
  Container box(longrun("off", reporting_longrun("off") + Files{{"condition-env", "OFF"}}) +
                    oneshot("unmet", reporting_oneshot("unmet") + Files{{"condition-env", "UNSET"}}) +
                    oneshot("once", {{"up", "/who"}, {"run-as", "hermes"}}, "off unmet") + Files{{"who", who}} +
                    longrun("on",
                            {{"run", who + "echo >&3; exec sleep 1000"},
                             {"notification-fd", "3"},
                             {"condition-env", "ON"},
                             {"run-as", "hermes"}},
                            "once"),
                {.env = {"ON=Yes", "OFF=off", "HOME=/root"}});
  CHECK(box.journal(3) == "10000 /opt/data hermes 10000 /opt/data hermes cmd");
  CHECK(box.ok("senary health; senary status | awk 'NR > 1 { print $1, $2 }' | xargs") ==
        "off skipped on up once done unmet skipped");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("start, stop and restart follow dependencies but leave services.d alone", "[operations][root]") {
  Container box(longrun("db", reporting_longrun("db")) + oneshot("migrate", reporting_oneshot("migrate"), "db") +
                longrun("app", reporting_longrun("app"), "migrate") + Files{{"etc/services.d/old/run", idle()}});
  CHECK(box.journal(4) == "+db +migrate +app cmd");
  const std::string old = box.ok("s6-svwait /run/service/old; s6-svstat -p /run/service/old");
  box.ok("senary restart db");
  CHECK(box.rest_of_journal() == "-app -migrate -db +db +migrate +app");
  box.ok("senary stop db; senary health; senary start /run/service/app");
  CHECK(box.rest_of_journal() == "-app -migrate -db +db +migrate +app");
  CHECK_THAT(box.ok("senary stop db; senary start db 2>&1"), Contains("starting app too: it was down for migrate"));
  CHECK(box.rest_of_journal() == "-app -migrate -db +db +migrate +app");
  box.ok("senary stop app; senary stop db; senary start db; senary health; senary start app");
  CHECK(box.rest_of_journal() == "-app -migrate -db +db +migrate +app");
  box.ok("s6-svc -wD -d /run/service/app; senary start app");
  CHECK(box.rest_of_journal() == "-app +app");
  CHECK(box.ok("s6-svstat -p /run/service/old") == old);
}

TEST_CASE("status traces a service that never started to the oneshot that failed", "[operations][root]") {
  Container box(
      oneshot("setup", {{"up", "sh -c \"echo disk full; exit 9\""}}) + longrun("app", {{"run", idle()}}, "setup"),
      {.env = {"SENARY_LOG_PREFIX=1"}});
  box.journal();
  box.await_log("[setup] disk full");
  CHECK_THAT(box.ok("senary status"),
             Contains("it needs setup, which failed") && Contains("exit code 9; last output: 'disk full'"));
  CHECK(box.run("senary health").code == 1);
}

TEST_CASE("labelled output comes in whole lines, and survives the relay and the exit", "[operations][root]") {
  Container box(
      longrun("a",
              {{"run",
                script("printf 'one '; echo two; echo err >/dev/stderr; trap 'echo later; printf tail; kill $!' USR1\n"
                       "sleep 1000 & wait; echo signalled >/journal; exec sleep 1000")},
               {"run-as", "hermes"}}),
      {.env = {"SENARY_LOG_PREFIX=1"}});
  box.journal();
  box.await_log("[a] err\n");
  box.until("senary logs a | grep -x 'one two'");
  box.until("ps -o user,comm | grep 'hermes *sleep'");
  box.ok("kill -9 $(ps -o pid,args | awk '/[r]elay-output/ && !/awk/ { print $1 }'); s6-svc -1 /run/service/a");
  CHECK(box.journal() == "signalled");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), Contains("[a] one two\n") && Contains("[a] later\n[a] tail\n"));
}

TEST_CASE("SENARY_STOP_TIMEOUT names and kills what does not stop", "[operations][root]") {
  const std::string deaf = script("trap '' TERM; echo up >/journal; exec sleep 1000");
  Container box(longrun("deaf", {{"run", deaf}}) + Files{{"etc/services.d/old/run", deaf}},
                {.env = {"SENARY_STOP_TIMEOUT=50ms", "S6_SERVICES_GRACETIME=600000", "S6_KILL_GRACETIME=600000"}});
  box.journal(3);
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), Contains("deaf has not stopped") && Contains("old has not stopped"));
}

}  // namespace senary::test
