// The operator's commands during a boot that waits, and what becomes of a boot that fails.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string wrong_port =
    "senary add web --ready tcp://localhost:8001 -- busybox httpd -f -p 8000\n"
    "senary add proxy --needs web -- sh -c 'echo proxy >/journal; exec sleep 1000'\n"
    "senary add other -- sleep 1000";

}  // namespace

TEST_CASE("every command works during a boot that waits, and a correction lets it finish", "[boot][root]") {
  Container box({}, built(wrong_port, {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}}));
  box.until("senary health | grep 'web: starting: .*localhost:8001: Connection refused'");
  box.await_log("localhost:8001: Connection refused");
  box.ok("senary restart other; senary stop other; senary start other; senary add extra -- sleep 1000; senary apply");
  CHECK(box.run("s6-rc stop other").code == 111);
  for (const char* command : {"senary start proxy", "senary restart web"})
    CHECK_THAT(box.run(text("{} --timeout 300ms", command)).err, Contains("timed out"));
  box.ok("senary add web --replace -- false");
  CHECK_THAT(box.run("senary apply").err, Contains("unable to start web"));
  box.rest_of_journal();
  box.ok("senary add web --replace --ready tcp://localhost:8000 -- busybox httpd -f -p 8000; senary apply");
  box.until("senary health");
  CHECK(states(box) == "extra=up other=up proxy=up web=up");
}

TEST_CASE("a boot goes on without a service that someone stops, and what needs it waits", "[boot][root]") {
  Container box({}, built(wrong_port, {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}}));
  box.until("senary status web | grep starting");
  box.ok("senary stop web");
  CHECK(box.journal() == "cmd");
  CHECK(box.ok("senary health; senary status proxy").find("it needs web, which is stopped") != std::string::npos);
  box.ok("senary add web --replace -- sleep 1000; senary apply; senary start web");
  CHECK(box.journal() == "proxy");
}

TEST_CASE("a step that holds the boot is ended if it is corrected or stopped", "[boot][root]") {
  const auto [remedy, journal] = GENERATE(table<std::string, std::string>(
      {{"senary add step --replace --once -- " + say("mended") + "; senary apply", "mended cmd"},
       {"senary stop step; senary remove step; senary apply", "cmd"}}));
  Container box({}, built("senary add step --once --critical -- sh -c 'echo step >/journal; exec sleep 1000'"));
  CHECK(box.journal() == "step");
  box.ok(remedy);
  CHECK(box.journal(split(journal).size()) == journal);
  box.ok("senary health");
}

TEST_CASE("CMD waits for a step that has been stopped, until it has been run", "[boot][root]") {
  Container box({}, built(wrong_port + "\nsenary add migrate --once --needs web -- " + say("migrated")));
  box.until("senary status web | grep starting");
  box.ok("senary stop web proxy");
  box.await_log("CMD waits for the step migrate");
  box.ok("senary set web --ready tcp://localhost:8000; senary apply; senary start web");
  CHECK(box.journal(2) == "migrated cmd");
}

TEST_CASE("a step that stops a service waits for the steps that need it, and CMD follows", "[boot][root]") {
  Container box(
      {},
      built(
          "senary add db -- sh -c 'trap \"echo -db >/journal; exit\" TERM; touch /tmp/db; sleep 1000 & wait'\n"
          "senary add migrate --once --needs db -- sh -c 'touch /tmp/begun; "
          "until test -e /tmp/db && test -e /tmp/asked; do :; done; sleep 0.3; echo migrated >/journal'\n"
          "senary add tidy --once -- sh -c 'until test -e /tmp/begun; do :; done; touch /tmp/asked; senary stop db'"));
  CHECK(box.journal(3) == "migrated -db cmd");
}

TEST_CASE("CMD does not run without a step that is late, or whose need has failed", "[boot][root]") {
  const auto [steps, variable] = GENERATE(table<std::string, std::string>(
      {{"senary add migrate --once --needs web -- true", "S6_CMD_WAIT_FOR_SERVICES_MAXTIME=300"},
       {"senary add bad --restart never --ready-cmd false -- false; senary add migrate --once --needs bad -- true",
        "A=b"}}));
  Container box({}, built(wrong_port + '\n' + steps, {.env = {variable}}));
  CHECK(box.wait() == 1);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("the boot takes back what was stopped with one need while another was starting", "[boot][root]") {
  Container box({}, built("senary add db --ready file:/tmp/ready -- sleep 1000; senary add cache -- sleep 1000\n"
                          "senary add app --needs db,cache -- sh -c 'echo app >/journal; exec sleep 1000'"));
  box.until("senary status cache | grep -w up");
  box.ok(
      "senary stop cache; senary start cache; senary set cache --env A=1; senary apply --timeout 10s; touch "
      "/tmp/ready");
  box.until("senary health");
  CHECK(states(box) == "app=up cache=up db=up");
}

TEST_CASE("what needs a step waits for it, whatever commands the step gives", "[boot][root]") {
  const std::string commands = GENERATE("senary stop web; senary start web", "senary set app --env A=1; senary apply");
  Container box({}, built("senary add web -- sleep 1000\n"
                          "senary add step --once --needs web -- sh -ec '" +
                          commands +
                          "; senary status app | grep -w down; echo step >/journal'\n"
                          "senary add app --once --needs step,web -- " +
                          say("app")));
  CHECK(box.journal(3) == "step app cmd");
}

TEST_CASE("steps that give commands do not wait for each other", "[boot][root]") {
  const auto step = [](const char* own, const char* other) {
    return text(
        "senary add {0} --once --needs web -- sh -c 'touch /tmp/{0}; until test -e /tmp/{1}; do :; done; senary "
        "restart web'\n",
        own, other);
  };
  Container box({{"etc/cont-init.d/1", script("senary start outer")}},
                built("senary add web -- sleep 1000\n" + step("one", "two") + step("two", "one") +
                      "senary add outer --once --manual -- senary start inner\n"
                      "senary add inner --once --manual -- " +
                      say("inner")));
  CHECK(box.journal(2) == "inner cmd");
}

TEST_CASE("two starts at once bring back what needs both", "[boot][root]") {
  Container box({}, built("senary add a --ready-cmd 'test ! -e /tmp/hold' -- sleep 1000; senary add b -- sleep 1000\n"
                          "senary add app --needs a,b -- sleep 1000"));
  box.journal();
  box.ok(
      "senary stop a b; touch /tmp/hold; senary start a & until senary status a | grep -q starting; do :; done\n"
      "senary start b & until senary status b | grep -qw up; do :; done; rm /tmp/hold; wait");
  CHECK(states(box) == "a=up app=up b=up");
}

TEST_CASE("a step of the boot can start and restart services, also those that it needs", "[boot][root]") {
  Container box(longrun("db", reporting_longrun("db")) + definition("mail", "longrun", reporting_longrun("mail")) +
                    definition("early", "longrun", reporting_longrun("early")) +
                    oneshot("setup", {{"up", "sh -ec \"senary start mail; senary restart db\""}}, "db") +
                    Files{{"etc/cont-init.d/1", script("senary start early")}},
                {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}});
  CHECK(box.journal(6) == "+early +db +mail -db +db cmd");
  box.ok("senary health");
}

TEST_CASE("CMD does not run after an added step has failed, or was held back by a failure", "[boot][root]") {
  const std::string failing = "senary add migrate --once -- false; senary add slow --ready file:/never -- sleep 1000";
  for (const std::string& steps : {failing, std::string("senary add migrate --once --needs old -- true")}) {
    Container box(oneshot("old", {{"up", "false"}}), built(steps));
    CHECK(box.wait() == 1);
    CHECK(box.rest_of_journal().empty());
    CHECK_THAT(box.log(), Contains("the step migrate has not succeeded, so CMD is not run"));
  }
  Container told({}, built("senary add migrate --once -- false", {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=0"}}));
  CHECK(told.journal() == "cmd");
  Container without_cmd({}, {.args = {"sh", "-c", "senary add migrate --once -- false; exec /init"}});
  without_cmd.until("test \"$(senary health)\" = 'migrate: failed: its command ended with exit code 1'");
}

TEST_CASE("a critical oneshot that fails stops the container with its code, whenever it runs", "[boot][root]") {
  Container at_boot({}, built("senary add step --once --critical -- sh -c 'exit 7'"));
  CHECK(at_boot.wait() == 7);
  CHECK(at_boot.rest_of_journal().empty());
  Container later(definition("step", "oneshot", {{"up", "sh -c \"exit 7\""}, {"flag-critical", ""}}));
  later.journal();
  later.run("senary start step");
  CHECK(later.wait() == 7);
}

TEST_CASE("with S6_BEHAVIOUR_IF_STAGE2_FAILS=2 a failure ends a boot that still waits, in order", "[boot][root]") {
  Container box(longrun("db", reporting_longrun("db")) + oneshot("first", reporting_oneshot("first"), "db") +
                    longrun("slow", {{"run", idle()}, {"notification-fd", "3"}}) +
                    oneshot("bad", {{"up", "false"}}, "first"),
                {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}});
  CHECK(box.wait() == 1);
  CHECK(box.rest_of_journal() == "+db +first -first -db");
}

TEST_CASE("a boot script or a hook that has failed fails health", "[boot][root]") {
  Container box({{"etc/cont-init.d/10-config", script("test -e /mended")}});
  box.journal();
  CHECK(box.run("senary health").out ==
        "legacy-cont-init: failed: some scripts exited nonzero: /etc/cont-init.d/10-config");
  box.ok("touch /mended; senary restart legacy-cont-init; senary health");
  Container hooked({}, {.env = {"S6_STAGE2_HOOK=false"}});
  hooked.journal();
  CHECK(hooked.run("senary health").out == "S6_STAGE2_HOOK has failed");
}

}  // namespace senary::test
