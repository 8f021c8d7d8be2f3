#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// One of each kind of script.
Files image() {
  return longrun("web", reporting_longrun("web")) + oneshot("job", reporting_oneshot("job"), "web") +
         Files{{"etc/cont-init.d/1", "#!/command/with-contenv sh\n" + say("init")},
               {"etc/cont-finish.d/1", script(say("finish"))},
               {"etc/services.d/old/run", idle()},
               {"etc/services.d/old/finish", script(say("-old"))}};
}

void check_whole_life(ContainerOptions options, const Files& files = image()) {
  options.env.insert(options.env.end(), {"S6_CMD_WAIT_FOR_SERVICES=1", "S6_KILL_GRACETIME=600000"});
  const std::string run = options.env[0].starts_with("SENARY_RUN_DIR=") ? "$SENARY_RUN_DIR" : "/run";
  Container box(files, options);
  CHECK(box.journal(4) == "init +web +job cmd");
  box.ok(text("s6-svc -r {}/service/web", run));
  CHECK(box.journal(2) == "-web +web");
  box.ok("s6-rc -a list | grep -x web");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-old -job -web finish");
}

}  // namespace

TEST_CASE("/init works under another init", "[init][root]") {
  check_whole_life({.args = {"tini", "--", "/init", "sh", "-c", "echo cmd >/journal; exec sleep 1000"},
                    .programs = {"/usr/bin/tini"}});
}

TEST_CASE("when it is not PID 1, /init adopts and stops its own descendants only", "[init][root]") {
  Container box(
      {{"cmd", script("(setsid sleep 1000 & echo $! >/tmp/orphan)\n"
                      "cat /proc/$(cut -d' ' -f4 /proc/$(cat /tmp/orphan)/stat)/comm >/journal; exit 3")},
       {"outer",
        script("sleep 1000 & /init /cmd; echo $? >/journal\n"
               "for pid in $! $(cat /tmp/orphan); do kill -0 $pid && echo alive || echo gone; done >/journal")}},
      {.args = {"/outer"}});
  CHECK(box.journal(4) == "s6-svscan 3 alive gone");
}

TEST_CASE("a second /init refuses the state of a live one, and runs on its own", "[init][root]") {
  Container box;
  CHECK(box.journal() == "cmd");
  const Outcome second = box.run("/init true");
  CHECK(second.code == 111);
  CHECK_THAT(second.err, Contains("already running") && Contains("SENARY_RUN_DIR"));
  CHECK(box.run("SENARY_RUN_DIR=/tmp/own /init sh -c 'exit 4'").code == 4);
  CHECK(box.stop() == 0);
}

TEST_CASE("/init works as any user", "[init][root]") {
  const uid_t uid = GENERATE(hermes, uid_t{4321});
  const mode_t mode = GENERATE(0777U, 01777U, 0775U);
  CAPTURE(uid, mode);
  check_whole_life({.user = {uid, 0}, .capabilities = {}, .no_new_privileges = true, .run_mode = mode});
}

TEST_CASE("/init does not use what another user planted in /run", "[init][root]") {
  Container box({{"run/service/planted/run", script(say("planted"))}, {"run/s6-rc/", ""}, {"target/kept", ""}},
                {.run_mount = {}, .run_mode = 0777, .prepare = "ln -s /target run/s6; chown -hR 10000 run/*"});
  CHECK(box.journal() == "cmd");
  CHECK(box.ok("stat -c %U /run/service /run/s6 /run/s6-rc | uniq; ls /run/service; ls /target") == "root\nkept");
  CHECK(box.run_as(hermes, "mv /run/service /run/moved").code != 0);
}

TEST_CASE("an unwritable /run gives one error with the remedy", "[init][root]") {
  const bool read_only = GENERATE(false, true);
  Container box(
      image(),
      {.user = {read_only ? 0 : hermes, 0}, .no_new_privileges = true, .read_only = read_only, .run_mount = {}});
  CHECK(box.wait() == 111);
  CHECK_THAT(box.log(), Contains("/run has owner uid 0") && Contains("SENARY_RUN_DIR"));
  CHECK(split(box.log(), "\n").size() == 1);
}

TEST_CASE("SENARY_RUN_DIR moves the state for /init and its clients", "[init][root]") {
  check_whole_life({.env = {"SENARY_RUN_DIR=/tmp/state"}, .user = {hermes, hermes}});
}

TEST_CASE("/init works on a read-only root with a noexec /run", "[init][root]") {
  check_whole_life({.read_only = true, .run_mount = {"noexec", "nosuid", "nodev"}});
}

TEST_CASE("halt and a compiled run program work from a noexec /run", "[init][root]") {
  Container box(longrun("binary", {}), {.args = {"/init"},
                                        .read_only = true,
                                        .run_mount = {"noexec"},
                                        .prepare = text("cp /usr/bin/true {}binary/run", rc_d)});
  box.until("s6-svdt /run/service/binary | grep 'exitcode 0'");
  box.run("/run/s6/basedir/bin/halt");
  CHECK(box.wait() == 0);
}

TEST_CASE("/init works with few capabilities and 256 pids", "[init][root]") {
  check_whole_life({.capabilities = {"DAC_OVERRIDE", "CHOWN", "FOWNER"}, .no_new_privileges = true, .pid_limit = 256});
}

TEST_CASE("without CAP_KILL, /init still stops the processes of other users", "[init][root]") {
  Files files = image();
  files["web"] = files[rc_d + "web/run"];
  files[rc_d + "web/run"] = script("exec s6-setuidgid hermes /web");
  check_whole_life({.args = {"/init", "s6-setuidgid", "nobody", "sh", "-c", "echo cmd >/journal; exec sleep 1000"},
                    .capabilities = {"DAC_OVERRIDE", "CHOWN", "FOWNER", "SETUID", "SETGID"},
                    .no_new_privileges = true,
                    .pid_limit = 256},
                   files);
}

TEST_CASE("200 services fit in 256 pids", "[init][root]") {
  Files files;
  for (int index = 0; index < 200; ++index) files.merge(longrun(text("s{}", index), {{"run", idle()}}));
  Container box(files, {.pid_limit = 256});
  CHECK(box.journal() == "cmd");
  box.until("test $(pidof sleep | wc -w) = 201");
  CHECK(box.stop() == 0);
}

}  // namespace senary::test
