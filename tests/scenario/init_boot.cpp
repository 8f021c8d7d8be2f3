#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("boot goes through its stages in order, and shutdown through the reverse", "[init][root]") {
  Container box(Files{{"hook", script(say("hook"))},
                      {"etc/cont-init.d/10", script(say("10"))},
                      {"etc/cont-init.d/9", script(say("9"))},
                      {"etc/cont-init.d/B", script(say("B"))},
                      {"etc/cont-init.d/a", script(say("a"))},
                      {"etc/cont-init.d/.hidden", script(say("hidden"))},
                      {"etc/cont-finish.d/1", script(say("finish1"))},
                      {"etc/cont-finish.d/2", script(say("finish2"))},
                      {"etc/services.d/old/run", reporting_longrun("old")["run"]},
                      {"etc/services.d/old/notification-fd", "3"}} +
                    longrun("web", reporting_longrun("web"), "migrate") +
                    oneshot("migrate", reporting_oneshot("migrate"), "db") +
                    definition("db", "longrun", reporting_longrun("db")),
                {.args = {"/init", "sh", "-c", "exec 3>/dev/null;\n" + reporting_longrun("cmd")["run"]},
                 .env = {"S6_STAGE2_HOOK=/hook", "S6_CMD_WAIT_FOR_SERVICES=1"}});
  CHECK(box.journal(10) == "hook 10 9 B a +db +migrate +web +old +cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-old -web -migrate -db finish1 finish2 -cmd");
}

TEST_CASE("a service starts although the hook has used its name in the scan directory", "[init][root]") {
  Container box(
      longrun("a", reporting_longrun("a")) +
          Files{{"early/run", idle()},
                {"hook", script("ln -s /early /run/service/a; s6-svscanctl -a /run/service; rm /run/service/a")}},
      {.env = {"S6_STAGE2_HOOK=/hook"}});
  CHECK(box.journal(2) == "+a cmd");
}

TEST_CASE("a user's service whose event directory they cannot read is refused by name", "[init][root]") {
  Container box(Files{{"a/run", idle()}});
  box.journal();
  box.ok(
      "senary delegate hermes; chown -R hermes /a; mkdir -m 3730 /a/event; ln -s /a /run/service; s6-svscanctl -a "
      "/run/service");
  box.await_log("unable to supervise a: unable to open event: Permission denied");
}

TEST_CASE("the hook may edit definitions, and cont-init may add to services.d", "[init][root]") {
  const std::string user = "/" + rc_d + "user/contents.d/";
  Container box(oneshot("removed", reporting_oneshot("removed")) +
                    definition("added", "oneshot", reporting_oneshot("added")) +
                    Files{{"etc/cont-init.d/add", script("mkdir -p /etc/services.d; cp -r /late /etc/services.d")},
                          {"late/notification-fd", "3"},
                          {"late/run", reporting_longrun("late")["run"]}},
                {.env = {text("S6_STAGE2_HOOK=rm {0}removed && touch {0}added", user), "S6_CMD_WAIT_FOR_SERVICES=1"}});
  CHECK(box.journal(3) == "+added +late cmd");
}

TEST_CASE("during cont-init longruns are supervised and down, and new slots start after it", "[init][root]") {
  Container box(longrun("web", {{"run", idle()}}) + definition("spare", "longrun", {{"run", idle()}}) +
                Files{{"etc/cont-init.d/look",
                       script("for name in web spare; do s6-svstat -o up,wantedup /run/service/$name; done >/journal\n"
                              "cp -r /slot /run/service")},
                      {"slot/run", idle()}});
  CHECK(box.journal(3) == "false false false false cmd");
  box.until("s6-svwait -u -t 10000 /run/service/slot /run/service/web");
  CHECK(box.ok("s6-svstat -o up /run/service/spare") == "false");
}

TEST_CASE("independent services start in parallel, and one without base does not wait for it", "[init][root]") {
  // Each end of a FIFO blocks until the other is opened.
  Container box(oneshot("early", {{"up", "sh -c \"echo early >/tmp/first\""}}, "") +
                    oneshot("reader", {{"up", "sh -c \"cat /tmp/second >/journal\""}}) +
                    oneshot("writer", {{"up", "sh -c \"echo parallel >/tmp/second\""}}) +
                    Files{{"etc/cont-init.d/wait", script("cat /tmp/first >/journal")}},
                {.prepare = "mkfifo tmp/first tmp/second"});
  CHECK(box.journal(3) == "early parallel cmd");
}

TEST_CASE("dependants and CMD wait until a longrun is ready", "[init][root]") {
  Container box(
      longrun("slow", {{"notification-fd", "3"}, {"run", script("read -r _ </tmp/gate; echo >&3; exec sleep 1000")}}) +
          oneshot("after", reporting_oneshot("after"), "slow"),
      {.prepare = "mkfifo tmp/gate"});
  box.await_log("waiting for slow");
  CHECK(box.rest_of_journal().empty());
  box.ok("echo >/tmp/gate");
  CHECK(box.journal(2) == "+after cmd");
}

TEST_CASE("legacy services wait for user but not for user2, and stop after their dependants", "[init][root]") {
  Container box(oneshot("first", reporting_oneshot("first")) +
                    definition("beside", "oneshot", {{"up", "sh -c \"cat /tmp/gate >/journal\""}}) +
                    definition("last", "oneshot", reporting_oneshot("last"), "legacy-services beside") +
                    Files{{rc_d + "user2/contents", "beside\nlast\n"},
                          {"etc/services.d/old/run", script("echo old >/tmp/gate; exec sleep 1000")},
                          {"etc/services.d/old/finish", script(say("-old"))}},
                {.prepare = "mkfifo tmp/gate"});
  CHECK(box.journal(4) == "+first old +last cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-last -old -first");
}

TEST_CASE("the paths that images rely on exist", "[init][root]") {
  Container box(longrun("web", {{"run", idle()}}) +
                    Files{{"etc/services.d/old/run", idle()},
                          {"etc/cont-init.d/role",
                           script("grep -l 'unusual-rol[e]' /proc/[0-9]*/cmdline >/dev/null && " + say("seen"))}},
                {.args = {"/init", "sh", "-c", "echo cmd >/journal; exec sleep 1000", "unusual-role"},
                 .env = {"S6_CMD_WAIT_FOR_SERVICES=1"}});
  CHECK(box.journal(2) == "seen cmd");
  CHECK(box.ok("cat /proc/1/comm") == "s6-svscan");
  box.ok("test -d /run/s6/basedir; test -x /usr/bin/senary");
  box.ok(
      "for dir in service/web s6-rc/servicedirs/web service/old s6/legacy-services/old; do "
      "/package/admin/s6/command/s6-svok /run/$dir; done");
}

TEST_CASE("/var/run is linked only when it is absent or empty", "[init][root]") {
  const auto [prepare, expected] = GENERATE(table<std::string, std::string>(
      {{"true", "/run"}, {"mkdir var/run", "/run"}, {"mkdir var/run; touch var/run/kept", "/var/run"}}));
  Container box({},
                {.args = {"/init", "sh", "-c", "readlink -f /var/run >/journal"}, .prepare = "rm var/run;" + prepare});
  CHECK(box.journal() == expected);
}

TEST_CASE("a boot clears the state of an earlier one, and nothing else in /run", "[init][root]") {
  Container box(longrun("web", reporting_longrun("web")), {.run_mount = {}});
  CHECK(box.journal(2) == "+web cmd");
  box.ok(
      "mkdir /run/service/stale; touch /run/other /run/s6/container_environment/STALE\n"
      "echo 9 >/run/s6-linux-init-container-results/exitcode");
  box.signal(SIGKILL);
  CHECK(box.wait() == 137);
  box.start();
  CHECK(box.journal(2) == "+web cmd");
  box.ok("test -e /run/other -a ! -e /run/service/stale -a ! -e /run/s6/container_environment/STALE");
  CHECK(box.stop() == 0);
}

TEST_CASE("fix-attrs.d is applied before cont-init.d, where a script with no execute bit gets a warning",
          "[init][root]") {
  Container box({{"etc/fix-attrs.d/all", "/srv false hermes 0600 0700\n"},
                 {"srv/", ""},
                 {"etc/cont-init.d/1", script(say("1"))},
                 {"etc/cont-init.d/2", script("stat -c %U:%a /srv >/journal")}},
                {.prepare = "chmod -x etc/cont-init.d/1"});
  CHECK(box.journal(2) == "hermes:700 cmd");
  box.await_log("chmod");
}

TEST_CASE("CMD's end stops the container with its code", "[init][root]") {
  const auto [command, code] = GENERATE(table<Strings, int>({{{"/init", "true"}, 0},
                                                             {{"/init", "sh", "-c", "exit 42"}, 42},
                                                             {{"/init", "sh", "-c", "kill -KILL $$"}, 137},
                                                             {{"/init", "/etc/passwd"}, 126},
                                                             {{"/init", "no-such-program"}, 127}}));
  Container box(oneshot("a", reporting_oneshot("a")), {.args = command});
  CHECK(box.wait() == code);
  CHECK(box.rest_of_journal() == "+a -a");
  if (code == 126 || code == 127) CHECK_THAT(box.log(), Contains(command[1]));
}

TEST_CASE("CMD runs in the original directory, with its arguments intact", "[init][root]") {
  Container box({{"opt/data/show", script("pwd >/journal; printf '[%s]\\n' \"$@\" >/journal")}},
                {.args = {"/init", "./show", "--help", "", "a  b"}, .directory = "/opt/data"});
  CHECK(box.journal(4) == "/opt/data [--help] [] [a  b]");
}

}  // namespace senary::test
