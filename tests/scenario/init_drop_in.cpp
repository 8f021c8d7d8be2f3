// What images made for s6-overlay rely on in the boot.
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("definitions in the package join the boot, and add to the built-in ones", "[init][root]") {
  const std::string package = "package/admin/s6-overlay-3.99.0.0/etc/s6-rc/";
  const std::string sources = package + "sources/";
  Container box(Files{{sources + "banner/type", "oneshot"},
                      {sources + "banner/up", "/package/admin/s6-overlay/etc/s6-rc/scripts/banner"},
                      {package + "scripts/banner", script(say("banner"))},
                      {sources + "legacy-cont-init/dependencies.d/banner", ""},
                      {"package/admin/s6-overlay/etc/s6-rc/sources/base/contents.d/early", ""},
                      {"etc/cont-init.d/1", script(say("init"))}} +
                definition("early", "oneshot", reporting_oneshot("early"), "legacy-cont-init") +
                oneshot("app", reporting_oneshot("app")));
  CHECK(box.journal(5) == "banner init +early +app cmd");
}

TEST_CASE("the installed contents.d does not hide an image's contents file", "[init][root]") {
  Container box(definition("a", "oneshot", reporting_oneshot("a")) + Files{{rc_d + "user/contents", "a\n"}});
  CHECK(box.journal(2) == "+a cmd");
}

TEST_CASE("a /var/run that is not empty leads to senary's state, and loses nothing", "[init][root]") {
  const std::string kept = GENERATE(as<std::string>(), "app", "app/file");
  Container box(
      longrun("a", {{"run", idle()}}) +
          Files{{"etc/cont-init.d/1", script("printf x >/var/run/s6/container_environment/ADDED")}},
      {.prepare = text("rm -rf var/run; mkdir -p var/run/app; touch var/run/{0}; chown 7 var/run/{0}", kept)});
  for (int boot = 0; boot < 2; ++boot) {
    if (boot > 0) box.start();
    CHECK(box.journal() == "cmd");
    CHECK(box.ok("s6-svok /var/run/service/a; printcontenv ADDED; stat -Lc %u /var/run/" + kept) == "x\n7");
    CHECK(box.stop() == 0);
  }
}

TEST_CASE("a read-only /var/run that is not empty does not hold up the boot", "[init][root]") {
  Container box({}, {.read_only = true, .prepare = "rm -rf var/run; mkdir -p var/run/app"});
  CHECK(box.journal() == "cmd");
  CHECK(box.ok("ls /var/run") == "app");
}

TEST_CASE("CMD can start a session, and its pid and directory are on record", "[init][root]") {
  Container box({{"app", script("until test -s /run/s6/cmdpid; do :; done\n"
                                "echo $$ $(cut -d' ' -f6 /proc/$$/stat) $(cat /run/s6/cmdpid /run/s6/workdir) "
                                ">/journal; exit 7")}},
                {.args = {"/init", "setsid", "/app"}, .directory = "/tmp"});
  CHECK_THAT(box.journal(), Matches(R"((\d+) \1 \1 /tmp)"));
  CHECK(box.wait() == 7);
}

TEST_CASE("a signal that CMD sends to its own group does not stop the container", "[init][root]") {
  Container box({}, {.args = {"/init", "sh", "-c", "trap '' TERM; kill 0; s6-svscanctl -a /run/service; exit 9"}});
  CHECK(box.wait() == 9);
}

TEST_CASE("CMD gets the guarded PATH", "[init][root]") {
  Container box(
      {{"opt/data/bin/date", script("echo planted >/journal")},
       {"etc/cont-init.d/1", script("exec senary hermes guard-path")}},
      {.args = {"/init", "sh", "-c", "date +genuine >/journal"}, .env = {"PATH=/opt/data/bin:/command:/usr/bin:/bin"}});
  CHECK(box.journal() == "genuine");
}

TEST_CASE("a cont-finish.d script has no limit, and a long wait for it is named", "[init][root]") {
  Container box({{"etc/cont-finish.d/save", script("read -r _ </tmp/gate; echo saved >/journal")}},
                {.args = {"/init", "true"}, .prepare = "mkfifo tmp/gate"});
  // The second report comes after 5 s.
  const std::string report = "waiting for /etc/cont-finish.d/save\n";
  box.await_log(report + "s6-rc: warning: " + report);
  box.run("echo >/tmp/gate");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "saved");
}

TEST_CASE("timeout-up sends SIGTERM, and SIGKILL to a command that stays", "[init][root]") {
  Container box(oneshot("a", {{"up", "/up"}, {"timeout-up", "1000"}}) +
                Files{{"up", script("trap 'echo term >/journal' TERM; while :; do sleep 1000 & wait; done")}});
  CHECK(box.journal(2) == "term cmd");
  CHECK_THAT(box.ok("senary status a; ps -o args"), Contains("it timed out") && !Contains("/up"));
}

TEST_CASE("s6-rc reload signals a longrun and runs a oneshot's reload", "[init][root]") {
  Container box(
      longrun("a", {{"run", script("trap 'echo usr1 >/journal' USR1; echo >&3; while :; do sleep 1000 & wait; done")},
                    {"notification-fd", "3"},
                    {"reload-signal", "USR1"}}) +
      oneshot("b", {{"up", ""}, {"reload", say("reloaded")}}, "a") + oneshot("c", {{"up", ""}, {"reload", "exit 3"}}) +
      oneshot("d", {{"up", ""}}));
  box.journal();
  box.ok("s6-rc reload b d");
  CHECK(box.rest_of_journal() == "reloaded");
  box.ok("s6-rc reload a");
  CHECK(box.journal() == "usr1");
  const Outcome failed = box.run("s6-rc reload c");
  CHECK(failed.code == 1);
  CHECK_THAT(failed.err, Contains("unable to reload service c") && Contains("exit code 3"));
  box.ok("senary health");
}

TEST_CASE("s6-rc takes upstream's names for its options", "[init][root]") {
  Container box(oneshot("core", reporting_oneshot("core") + Files{{"flag-essential", ""}}));
  box.journal(2);
  CHECK_THAT(box.ok("s6-rc --livedir=/run/s6-rc --add --without-essentials list"),
             Contains("fix-attrs") && !Contains("core"));
  box.ok("s6-rc --all-down --with-essentials change core");
  CHECK(box.rest_of_journal().empty());
  box.ok("s6-rc --no-lock -de change core");
  CHECK(box.rest_of_journal() == "-core");
}

}  // namespace senary::test
