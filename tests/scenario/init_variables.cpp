#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string current_log = "/run/uncaught-logs/current";

Files never_ready() { return {{"etc/services.d/old/run", idle()}, {"etc/services.d/old/notification-fd", "3"}}; }

}  // namespace

TEST_CASE("children get only a completed PATH, unless S6_KEEP_ENV is set", "[init][root]") {
  const bool keep = GENERATE(false, true);
  Container box({}, {.args = {"/init", "env"},
                     .env = {"PATH=/opt/bin", "SECRET=1", "S6_VERBOSITY=0", text("S6_KEEP_ENV={:d}", keep)}});
  CHECK(box.wait() == 0);
  CHECK_THAT(box.log(), Contains("PATH=/command:/usr/bin:/bin:/opt/bin\n"));
  CHECK(split(box.log()).size() == (keep ? 5 : 1));
}

TEST_CASE("with-contenv gives every byte of the container's variables, and those that scripts add", "[init][root]") {
  const std::string show = " sh\nprintf '[%s]' \"$ODD\" \"${EMPTY-unset}\" \"$ADDED\" \"$STRAY\"\n";
  Container box({{"etc/cont-init.d/add", script("echo added >/var/run/s6/container_environment/ADDED")},
                 {"a", "#!/command/with-contenv" + show},
                 {"b", "#!/usr/bin/with-contenv" + show}},
                {.env = {"ODD= one=1\n\ttwo \n\n", "EMPTY="}});
  CHECK(box.journal() == "cmd");
  for (const char* program : {"STRAY=1 /a", "STRAY=1 /b"})
    CHECK(box.run_as(hermes, program).out == "[ one=1\n\ttwo \n\n][][added][]");
  CHECK(box.ok("echo later >/run/s6/container_environment/ADDED; printcontenv ADDED") == "later");
}

TEST_CASE("with S6_KEEP_ENV, with-contenv only execs", "[init][root]") {
  Container box({},
                {.args = {"/init", "sh", "-c", "OWN=own GIVEN=changed with-contenv sh -c 'echo $OWN $GIVEN' >/journal"},
                 .env = {"S6_KEEP_ENV=1", "GIVEN=given"}});
  CHECK(box.journal() == "own changed");
}

TEST_CASE("S6_BEHAVIOUR_IF_STAGE2_FAILS decides what a failure does", "[init][root]") {
  const auto [files, variable] =
      GENERATE(table<Files, std::string>({{Files{}, "S6_STAGE2_HOOK=false"},
                                          {Files{{"etc/cont-init.d/1", script("exit 1")}}, "A=1"},
                                          {oneshot("bad", {{"up", "false"}}), "B=1"}}));
  const int policy = GENERATE(0, 1, 2);
  CAPTURE(variable, policy);
  Container box(files, {.args = {"/init", "sh", "-c", "exit 40"},
                        .env = {variable, text("S6_BEHAVIOUR_IF_STAGE2_FAILS={}", policy)}});
  CHECK(box.wait() == (policy == 2 ? 1 : 40));
  if (policy == 1) CHECK_THAT(box.log(), Contains("warning"));
}

TEST_CASE("CMD waits for services.d only with S6_CMD_WAIT_FOR_SERVICES", "[init][root]") {
  const bool waits = GENERATE(false, true);
  Container box(never_ready(), {.env = {text("S6_CMD_WAIT_FOR_SERVICES={:d}", waits)}});
  if (waits)
    box.await_log("waiting for old");
  else
    CHECK(box.journal() == "cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("S6_CMD_WAIT_FOR_SERVICES_MAXTIME bounds the whole boot", "[init][root]") {
  const Files slow = GENERATE(never_ready(), Files{{"etc/cont-init.d/1", idle()}},
                              longrun("new", {{"run", idle()}, {"notification-fd", "3"}}));
  const bool fatal = GENERATE(false, true);
  Container box(slow, {.args = {"/init", "sh", "-c", say("cmd")},
                       .env = {"S6_CMD_WAIT_FOR_SERVICES=1", "S6_CMD_WAIT_FOR_SERVICES_MAXTIME=200",
                               text("S6_BEHAVIOUR_IF_STAGE2_FAILS={}", fatal ? 2 : 0)}});
  // The wait for services.d has the same limit as the whole boot, so it may be the first to fail.
  const int code = box.wait();
  CHECK((fatal ? code == 2 || (code == 1 && slow == never_ready()) : code == 0));
  CHECK(box.rest_of_journal() == (fatal ? "" : "cmd"));
}

TEST_CASE("S6_VERBOSITY chooses among transitions, warnings and silence", "[init][root]") {
  const int level = GENERATE(0, 1, 2);
  Container box(oneshot("bad", {{"up", "false"}}),
                {.args = {"/init", "true"}, .env = {text("S6_VERBOSITY={}", level)}});
  CHECK(box.wait() == 0);
  CHECK((box.log().find("unable to start service bad") != std::string::npos) == (level >= 1));
  CHECK((box.log().find("s6-rc: info: service fix-attrs successfully started") != std::string::npos) == (level >= 2));
}

TEST_CASE("S6_LOGGING keeps output in the catch-all log, and with 1 also shows it", "[init][root]") {
  const int mode = GENERATE(1, 2);
  Container box(oneshot("a", {{"up", "echo from-up"}, {"down", "sh -c \"echo from-down >&2\""}}),
                {.args = {"/init", "echo", "from-cmd"}, .env = {text("S6_LOGGING={}", mode)}, .run_mount = {}});
  CHECK(box.wait() == 0);
  CHECK_THAT(must(read_file(cwd, box.root() + current_log, SIZE_MAX)),
             Contains("from-up\n") && Contains("from-cmd\n") && Contains("from-down\n") && StartsWith("2"));
  if (mode == 1)
    CHECK_THAT(box.log(), Contains("from-up\n") && Contains("from-cmd\n") && Contains("from-down\n"));
  else
    CHECK(box.log().empty());
}

TEST_CASE("S6_LOGGING_SCRIPT and S6_CATCHALL_USER shape the catch-all logger", "[init][root]") {
  Container box(oneshot("a", {{"up", "echo wanted"}}),
                {.env = {"S6_LOGGING=2", "S6_LOGGING_SCRIPT=-.* +^wanted", "S6_CATCHALL_USER=hermes"}});
  CHECK(box.journal() == "cmd");
  box.until("test -s " + current_log);
  CHECK(box.ok(text("cat {0}; stat -c %U {0}", current_log)) == "wanted\nhermes");
}

TEST_CASE("S6_CMD_ARG0 goes before CMD", "[init][root]") {
  Container box({}, {.args = {"/init", "two"}, .env = {"S6_CMD_ARG0=echo one", "S6_VERBOSITY=1"}});
  CHECK(box.wait() == 0);
  CHECK(box.log() == "one two\n");
}

TEST_CASE("S6_CMD_RECEIVE_SIGNALS sends signals to CMD, whose end starts the shutdown", "[init][root]") {
  Container box(
      oneshot("a", reporting_oneshot("a")) +
          Files{{"cmd", script("for name in INT QUIT USR1 USR2 WINCH; do trap \"echo $name >/journal\" $name; done\n"
                               "trap 'echo TERM >/journal; exit 6' TERM\nsleep 1000 & echo cmd >/journal; while :; do "
                               "wait; done")}},
      {.args = {"/init", "/cmd"}, .env = {"S6_CMD_RECEIVE_SIGNALS=1"}});
  CHECK(box.journal(2) == "+a cmd");
  for (const std::string name : {"INT", "QUIT", "USR1", "USR2", "WINCH"}) {
    box.ok(text("kill -{} 1", name));
    CHECK(box.journal() == name);
  }
  CHECK(box.stop() == 6);
  CHECK(box.rest_of_journal() == "TERM -a");
}

TEST_CASE("S6_RUNTIME_PROFILE replaces /etc", "[init][root]") {
  const std::string profile = "etc/cont-profile.d/test/";
  Files files =
      oneshot("usual", reporting_oneshot("usual")) + Files{{"etc/cont-init.d/1", script(say("usual"))},
                                                           {profile + "cont-init.d/1", script(say("init"))},
                                                           {profile + "cont-finish.d/1", script(say("finish"))}};
  for (const auto& [path, content] : oneshot("a", reporting_oneshot("a"))) files[profile + path.substr(4)] = content;
  Container box(files, {.args = {"/init", "true"}, .env = {"S6_RUNTIME_PROFILE=test"}});
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "init +a -a finish");
}

TEST_CASE("S6_RUNTIME_BUNDLEDIR chooses the services", "[init][root]") {
  Container box(oneshot("usual", reporting_oneshot("usual")) + definition("a", "oneshot", reporting_oneshot("a")) +
                    Files{{"bundles/user/contents.d/a", ""}},
                {.env = {"S6_RUNTIME_BUNDLEDIR=/bundles"}});
  CHECK(box.journal(2) == "+a cmd");
}

TEST_CASE("S6_WAIT_FOR_CLOSING_FD holds the boot until the end of that descriptor", "[init][root]") {
  Container box({{"etc/cont-init.d/1", script(say("init"))}},
                {.args = {"sh", "-c", "sleep 1000 >/tmp/gate & echo $! >/tmp/holder; exec /init true 5</tmp/gate"},
                 .env = {"S6_WAIT_FOR_CLOSING_FD=5"},
                 .prepare = "mkfifo tmp/gate"});
  box.await_log("waiting for descriptor 5");
  CHECK(box.rest_of_journal().empty());
  box.run("kill $(cat /tmp/holder)");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "init");
}

TEST_CASE("needless and unknown variables pass in silence, and a bad number is named", "[init][root]") {
  Container box({}, {.args = {"/init", "true"},
                     .env = {"S6_VERBOSITY=1", "S6_READ_ONLY_ROOT=1", "S6_SERVICES_READYTIME=600000", "S6_UNKNOWN=x",
                             "S6_KILL_GRACETIME=soon"}});
  CHECK(box.wait() == 0);
  CHECK_THAT(box.log(), Matches("[^\n]*S6_KILL_GRACETIME is .soon.[^\n]*\n"));
}

TEST_CASE("with S6_CMD_ARG0, even a sole --help goes to CMD", "[init][root]") {
  Container box({{"program", script("echo $1 >/journal")}},
                {.args = {"/init", "--help"}, .env = {"S6_CMD_ARG0=/program"}});
  CHECK(box.journal() == "--help");
}

}  // namespace senary::test
