#include "support/hermes_image.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// What Hermes's profile hooks do, step for step.
const Files own_hooks{
    {"model/run", "#!/command/with-contenv sh\necho starting\nexec s6-setuidgid hermes hermes -p own gateway run\n"},
    {"model/log/run",
     "#!/command/with-contenv sh\nmkdir -p $HERMES_HOME/logs/own\n"
     "exec s6-setuidgid hermes s6-log 1 n10 s1000000 T $HERMES_HOME/logs/own\n"},
    {"usr/bin/create", script(R"(set -e; cd /run/service; cp -r /model .own; echo longrun >.own/type
      for d in .own .own/log; do
        mkdir -m 755 $d/supervise; mkdir -m 3730 $d/event $d/supervise/event; mkfifo -m 660 $d/supervise/control
        chown -R hermes:hermes $d/event $d/supervise
      done
      mv .own gateway-own; s6-svscanctl -a /run/service)")},
    {"usr/bin/delete", script(R"(set -e; slot=/run/service/gateway-own
      s6-svc -d $slot; s6-svwait -D -t 10000 $slot; s6-svscanctl -an /run/service; rm -rf $slot)")},
};

}  // namespace

TEST_CASE("the image boots with main-hermes up and the dashboard down", "[hermes][root]") {
  Container box(hermes_programs, hermes_image({.env = {"HERMES_DASHBOARD=on"}}));
  CHECK(box.journal() == "cmd");
  box.until("test \"$(s6-svstat -o up,wantedup /run/service/dashboard)\" = 'false false'");
  CHECK_THAT(ok_as_hermes(box, "s6-svstat /run/service/main-hermes"), StartsWith("up "));
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("an enabled dashboard runs as hermes and is restarted", "[hermes][root]") {
  const bool plain = GENERATE(true, false);
  const Strings tuned{"HERMES_DASHBOARD=Yes", "HERMES_DASHBOARD_HOST=::1", "HERMES_DASHBOARD_PORT=81",
                      "HERMES_DASHBOARD_INSECURE=TRUE"};
  Container box(hermes_programs, hermes_image({.env = plain ? Strings{"HERMES_DASHBOARD=1"} : tuned}));
  const std::string expected = plain ? "10000:/opt/data:dashboard --host 0.0.0.0 --port 9119 --no-open"
                                     : "10000:/opt/data:dashboard --host ::1 --port 81 --no-open";
  CHECK(sorted_journal(box, 2) == expected + " | cmd");
  ok_as_hermes(box, "kill -9 $(s6-svstat -p /run/service/dashboard)");
  CHECK(box.journal() == expected);
}

TEST_CASE("the wrapper runs a program, and gives anything else to hermes", "[hermes][root]") {
  const auto check = [](const Strings& command, const std::string& expected, int code) {
    Container box(hermes_programs, hermes_image({}, command));
    CHECK(box.wait() == code);
    CHECK(box.rest_of_journal() == expected);
  };
  check({}, "10000:/opt/data:", 0);
  check({"chat", "-q", "two  words"}, "10000:/opt/data:chat -q two  words", 0);
  check({"--version"}, "10000:/opt/data:--version", 0);
  check({"sh", "-c", "echo $(id -u):$HOME >/journal; exit 7"}, "10000:/opt/data", 7);
}

TEST_CASE("the wrapper keeps the variables with /init and without it", "[hermes][root]") {
  ContainerOptions options = hermes_image({.env = {"KEY=x", "PYTHONHOME=/y"}, .run_mount = {}},
                                          {"sh", "-c", "echo $(id -u) $KEY $VIRTUAL_ENV $PYTHONHOME >/journal"});
  if (GENERATE(true, false)) options.args.erase(options.args.begin());
  Container box(hermes_programs + Files{{"run/s6/container_environment/OTHER", "y"}}, options);
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "10000 x /opt/hermes/.venv");
}

TEST_CASE("the wrapper refuses a uid that is neither root nor hermes", "[hermes][root]") {
  Container box(hermes_programs, hermes_image({.user = {1000, 1000}, .run_mode = 01777}));
  CHECK(box.wait() == 1);
  CHECK_THAT(box.log(), Contains("HERMES_UID=1000"));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("a gateway that CMD runs is shown as up, and never replaced", "[hermes][root]") {
  Container box(hermes_programs, hermes_image({}, {"gateway", "run", "--no-supervise"}));
  REQUIRE(box.journal() == "10000:/opt/data:gateway run --no-supervise");
  for (const char* command : {"gateway list", "status gateway-default"})
    CHECK_THAT(box.ok(text("senary {}", command)), Contains(" up ") && Contains("CMD"));
  for (const char* command : {"start", "restart", "stop", "register --start"}) {
    const Outcome refused = box.run(text("senary gateway {} default", command));
    CHECK(refused.code == 1);
    CHECK_THAT(refused.err, Contains("CMD"));
  }
  box.ok("senary gateway start --all; s6-svc -u /run/service/gateway-default");
  box.await_log("gateway default stays down");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("stopped gateways crowd out none that is wanted up", "[hermes][root]") {
  Files volume{{"opt/data/gateway_state.json", R"({"desired_state":"running"})"}};
  for (int number = 10; number < 50; ++number) volume[text("opt/data/profiles/p{}/SOUL.md", number)] = "";
  Container box(hermes_programs + volume, hermes_image({.descriptor_limit = 256}));
  CHECK(sorted_journal(box, 2) == "10000:/opt/data:gateway run --replace | cmd");
  const std::string left_out = box.ok("senary gateway list | awk '$2 == \"unsupervised\" { print $1; exit }'");
  REQUIRE_FALSE(left_out.empty());
  box.ok("senary gateway start " + left_out);
  CHECK(box.journal() == text("10000:/opt/data:-p {} gateway run --replace", left_out));
  CHECK(box.ok("ls /run/service | grep -c gateway-") == "41");
}

TEST_CASE("on a full volume the variables of release 0.1.0 still reach the slot", "[hermes][root]") {
  Container box(hermes_programs, hermes_image({.run_mount = {"size=8m"}}));
  REQUIRE(box.journal() == "cmd");
  // Both files exist, so the migration has to write. The slots go elsewhere, since /run is the volume here.
  box.ok(R"(mkdir -p /run/home/.senary /tmp/scan; cd /run/home; printf 'A=1\0' >.senary/.env
    printf 'B=2\0' >.senary-gateway.env; chown -R hermes .; cat /dev/zero >fill || :)");
  const std::string reconcile = "senary reconcile --home /run/home --scandir /tmp/scan";
  CHECK_THAT(box.run(reconcile).err, Contains("No space left") && Contains("the variables stay in"));
  CHECK(box.ok("cd /tmp/scan/gateway-default/env; grep . A B | xargs") == "A:1 B:2");
  CHECK(box.ok("cd /run/home; rm fill; " + reconcile + " >/dev/null; find . -name '*.env*'; xargs -0 <.senary/.env") ==
        "./.senary/.env\nA=1 B=2");
}

TEST_CASE("the shim drops root unless told not to", "[hermes][root]") {
  Container box(hermes_programs, hermes_image());
  REQUIRE(box.journal() == "cmd");
  box.ok("hermes a; HERMES_DOCKER_EXEC_AS_ROOT=0 hermes b; HOME=/root HERMES_DOCKER_EXEC_AS_ROOT=yes hermes c");
  ok_as_hermes(box, "HOME=/own hermes d");
  CHECK(box.journal(4) == "10000:/opt/data:a 10000:/opt/data:b 0:/root:c 10000:/own:d");
  const Outcome stuck = box.run("sed -i /^hermes/d /etc/passwd; hermes e");
  CHECK(stuck.code == 126);
  CHECK_THAT(stuck.err, Contains("HERMES_DOCKER_EXEC_AS_ROOT"));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("docker exec and the gateway have one HOME", "[hermes][root]") {
  Container box(hermes_programs,
                hermes_image({.env = {"HERMES_HOME=/srv/h", "HERMES_GATEWAY_BOOTSTRAP_STATE=running"}}));
  CHECK(sorted_journal(box, 2) == "10000:/srv/h:gateway run --replace | cmd");
  box.ok("hermes --help");
  ok_as_hermes(box, "HOME=/opt/data hermes -- b");
  CHECK(box.journal(2) == "10000:/srv/h:--help 10000:/srv/h:-- b");
}

TEST_CASE("no process of senary's passes for the gateway that CMD asks for", "[hermes][root]") {
  const Files hands_over{{"opt/hermes/.venv/bin/hermes", script("exec stay")}, {"opt/data/gateway_state.json", "{}"}};
  Container box(hermes_programs + hands_over,
                hermes_image({.user = {hermes, hermes}, .run_mode = 01777}, {"hermes", "gateway", "run"}));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 'gatewa[y] run' || :") == "0");
}

TEST_CASE("a slot that Hermes makes has the image's PATH once it is not root", "[hermes][root]") {
  const uid_t maker = GENERATE(hermes, uid_t{0});
  const char* drop = GENERATE("s6-setuidgid hermes", "senary run-as hermes", "s6-applyuidgid -u 10000");
  const std::string run = text(R"(#!/command/with-contenv sh
    PATH=/venv:$PATH; set -- sh -c 'echo $PATH >/journal; exec sleep 1000'
    [ $(id -u) = 0 ] || exec "$@"; exec {} "$@")",
                               drop);
  Container box(hermes_programs + Files{{"model/run", run}}, hermes_image());
  REQUIRE(box.journal() == "cmd");
  REQUIRE(box.run_as(maker, "cd /run/service; cp -r /model gateway-p; s6-svscanctl -a .").code == 0);
  CHECK(box.journal() == "/venv:" + hermes_path);
  CHECK_THAT(box.ok("with-contenv s6-setuidgid nobody sh -c 'echo $PATH'"), EndsWith("/opt/data/.local/bin"));
}

TEST_CASE("hermes joins the Docker socket's group, even on a read-only root", "[hermes][root]") {
  const bool read_only = GENERATE(true, false);
  // A socket file that nothing listens on.
  Scratch host(Files{{"data/", ""}});
  const std::string socket = host.dir() + "/socket";
  REQUIRE(mknod(socket.c_str(), S_IFSOCK | 0660, 0) == 0);
  host.ok("chgrp 998 socket");
  Container box(hermes_programs,
                hermes_image({.read_only = read_only,
                              .binds = {{"/run/docker.sock", socket}, {"/opt/data", host.dir() + "/data"}}},
                             {"sh", "-c", "id -G >/journal"}));
  CHECK(box.wait() == 0);
  CHECK_THAT(split(box.rest_of_journal()), Catch::UnorderedEquals(Strings{"10000", "44", "998"}));
}

TEST_CASE("gateways come back after a restart as they were left", "[hermes][root]") {
  Container box(hermes_programs, hermes_image());
  REQUIRE(box.journal() == "cmd");
  ok_as_hermes(box,
               "for p in kept halted; do mkdir /opt/data/profiles/$p; touch /opt/data/profiles/$p/SOUL.md\n"
               "senary gateway register $p --start; done");
  const std::string kept = "10000:/opt/data:-p kept gateway run --replace";
  CHECK(sorted_journal(box, 2) == "10000:/opt/data:-p halted gateway run --replace | " + kept);
  ok_as_hermes(box, "senary gateway stop halted");
  CHECK(box.stop() == 0);
  box.start();
  CHECK(sorted_journal(box, 2) == kept + " | cmd");
  CHECK(box.ok("s6-svstat -o wantedup /run/service/gateway-halted") == "false");
  CHECK(box.ok("find /opt/data ! -user hermes").empty());
}

TEST_CASE("the image starts as the service user", "[hermes][root]") {
  Container box(hermes_programs, hermes_image({.env = {"HERMES_GATEWAY_BOOTSTRAP_STATE=running", "HERMES_DASHBOARD=1"},
                                               .user = {hermes, hermes},
                                               .run_mode = 01777}));
  CHECK_THAT(sorted_journal(box, 3), Matches("10000:/opt/data:dashboard .* \\| 10000:/opt/data:gateway run.* \\| cmd"));
  CHECK(box.stop() == 0);
}

TEST_CASE("root runs no program that hermes has planted on PATH", "[hermes][root]") {
  const Files files{
      {"planted", "#!/bin/sh\necho planted >/journal\n"},
      {"etc/cont-init.d/01-hermes-setup", "#!/command/with-contenv sh\nchown hermes /opt/data; echo $PATH >/journal\n"},
      {"etc/cont-init.d/03-plain", script("id")},
      {"opt/hermes/.venv/bin/hermes", "#!/bin/sh\necho $PATH >/journal; exec /bin/sleep 1000\n"}};
  const Files plain = oneshot("once", {{"up", "id"}}) +
                      longrun("plain", {{"run", script("id; echo >&3; exec sleep 1000")}, {"notification-fd", "3"}});
  // The home is root's until the boot repairs it.
  Container box(files + plain, hermes_image({.env = {"HERMES_GATEWAY_BOOTSTRAP_STATE=running"}, .prepare = R"(
    mkdir -p opt/data/.local/bin
    for name in sh chown sleep cat id senary with-contenv s6-log execlineb; do
      [ $name = s6-log ] || cp planted opt/hermes/.venv/bin/$name; cp planted opt/data/.local/bin/$name
    done
    chown -R 10000 opt/hermes/.venv; chown -R 0 opt/data)"},
                                            {}));
  CHECK(box.journal() == "/opt/hermes/bin:/command:/usr/bin:/bin:/opt/hermes/.venv/bin:/opt/data/.local/bin");
  CHECK(box.journal() == "/opt/hermes/.venv/bin:" + hermes_path);
  CHECK(box.journal() == "/opt/hermes/.venv/bin:" + hermes_path);
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("guard-path moves what a user can write or create, and nothing else does", "[hermes][root]") {
  const std::string path = "/tmp/new/bin:/srv/link:bin:/srv/open:/srv/absent:/srv/dangling:/command:/usr/bin:/bin";
  Container box({}, {.env = {"PATH=" + path}, .prepare = R"(
    mkdir -p srv/open opt/data/bin; chmod 777 srv/open; chown 0 opt/data
    ln -s /opt/data/bin srv/link; ln -s /tmp/later srv/dangling)"});
  REQUIRE(box.journal() == "cmd");
  const std::string show = "with-contenv sh -c 'echo $PATH $SENARY_USER_PATH'";
  CHECK(ok_as_hermes(box, "senary hermes guard-path; " + show) == path);
  for (int pass = 0; pass < 2; ++pass) {
    CHECK(box.ok("senary hermes guard-path; " + show) ==
          "/srv/absent:/command:/usr/bin:/bin:/tmp/new/bin:/srv/link:bin:/srv/open:/srv/dangling " + path);
  }
  box.ok("cd /run/s6/container_environment; printf :/added >>PATH");
  CHECK_THAT(box.ok("with-contenv senary hermes run sh -c 'echo $PATH'"), EndsWith(path + ":/added"));
}

TEST_CASE("Hermes's own hooks work again and again on one name, and leave nothing", "[hermes][root]") {
  const uid_t caller = GENERATE(hermes, uid_t{0});
  Container box(hermes_programs + own_hooks, hermes_image());
  REQUIRE(box.journal() == "cmd");
  ok_as_hermes(box, "mkdir /opt/data/logs/own");
  box.until("test \"$(s6-svstat -o wantedup /run/service/dashboard)\" = false");
  constexpr int rounds = 5;
  for (int round = 0; round < rounds; ++round) {
    const Outcome created = box.run_as(caller, "create");
    REQUIRE(created.err + text("{}", created.code) == "0");
    CHECK_THAT(box.journal(), Matches("10000:.*:-p own gateway run"));
    box.until(text("test $(grep -c starting /opt/data/logs/own/current) = {}", round + 1));
    const Outcome deleted = box.run_as(caller, "delete");
    REQUIRE(deleted.err + text("{}", deleted.code) == "0");
  }
  // Of hermes's processes only CMD stays.
  box.until("test \"$(ps -o user,comm | grep ^hermes | xargs)\" = 'hermes sleep'");
  box.until("test -z \"$(ls -A /run/service | grep own)\"");
  Scratch host;
  host.until(text("ls -l /proc/{}/fd >open; test -z \"$(grep gateway-own open)\"", box.pid()));
  box.ok("s6-setlock -n /opt/data/logs/own/lock true");
}

}  // namespace senary::test
