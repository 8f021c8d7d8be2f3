// A boot script gives /run away, and root's services stay root's.
#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Strings gifts{"chown -R hermes /run",         "chmod -R 777 /run",        "chown -R hermes:hermes /var/run/",
                    "chown -R hermes /run/service", "chown -R hermes /run/s6*", "chmod -R 777 /run/s6*"};

/// Notes the uid that it runs as, under a name, in /tmp/seen.
std::string noting(std::string_view name) { return text("echo {}=$(id -u) >>/tmp/seen\n", name); }

Files services() {
  const auto scripts = [](const std::string& name) {
    return Files{
        {"run", "#!/command/with-contenv sh\n" + noting(name + "-$WHO-$(cat data/x env/y)") + "exec sleep 1000\n"},
        {"finish", script(noting(name + "-finish"))},
        {"ready-check", script(noting(name + "-check"))},
        {"data/x", "x"},
        {"env/y", "y"}};
  };
  Files files = longrun("web", scripts("web") + Files{{"producer-for", "sink"}}) +
                longrun("sink", {{"run", script(noting("sink") + "exec cat")}, {"consumer-for", "web"}}) +
                longrun("low", {{"run", script(noting("low") + "exec sleep 1000")}, {"run-as", "nobody"}}) +
                oneshot("first", reporting_oneshot("first")) + longrun("last", reporting_longrun("last"), "first");
  for (const auto& [name, content] : scripts("old")) files["etc/services.d/old/" + name] = content;
  files["etc/services.d/old/log/run"] = script(noting("old-log") + "exec cat");
  return files;
}

const std::string clear_seen = ": >/tmp/seen; chmod 666 /tmp/seen";
const std::string started = "low=65534 old-check=0 old-log=0 old-me-xy=0 sink=0 web-check=0 web-me-xy=0";
const std::string restarted =
    "low=65534 old-check=0 old-finish=0 old-log=0 old-me-xy=0 sink=0 web-check=0 web-finish=0 web-me-xy=0";

std::string seen(Container& box, const std::string& expected) {
  box.until(text("test $(sort -u /tmp/seen | wc -l) -ge {}", split(expected).size()));
  return box.ok("sort -u /tmp/seen | xargs");
}

void restart_all(Container& box) {
  box.ok(clear_seen +
         "; for d in /run/s6-rc/servicedirs/web /run/service/sink /run/service/low /run/service/old "
         "/run/service/old/log; do s6-svc -wD -d $d; s6-svc -wu -u $d; done");
}

/// What a user would try: to change, and to replace, everything that root runs or loads.
const std::string tampering =
    "set +e; printf '#!/bin/sh\\necho planted=$(id -u) >>/tmp/seen\\n' >/tmp/planted; chmod +x /tmp/planted\n"
    "for d in /run/s6-rc/servicedirs/* /run/s6/legacy-services/old /run/s6/legacy-services/old/log; do\n"
    "  for f in run finish health-check; do cat /tmp/planted >$d/$f; chmod +x $d/$f; done\n"
    "  echo z >$d/data/x; rm -r $d/env $d/run-as $d/pipe-to; done\n"
    "cd /run/s6/container_environment && { echo them >WHO; echo /tmp/planted >ENV; }\n"
    "sed -i s/first/wrong/g /run/s6-rc/database; printf 'PATH=/tmp\\0' >/run/s6-rc/environment\n"
    "ln -sf /tmp/planted /run/s6/basedir/bin/halt; true";

/// Names each of those changes that is in place.
const std::string tampered = R"sh(
has() { if grep -q "$2" "/run/$3"; then echo "$1"; fi; }
{ has run planted s6-rc/servicedirs/web/run; has finish planted s6-rc/servicedirs/web/finish
  has data z s6-rc/servicedirs/web/data/x; test -e /run/s6-rc/servicedirs/low/run-as || echo run-as
  has legacy planted s6/legacy-services/old/run; has logger planted s6/legacy-services/old/log/run
  has variable them s6/container_environment/WHO; has database wrong s6-rc/database
  has environment PATH=/tmp s6-rc/environment; has halt planted= s6/basedir/bin/halt; } | xargs)sh";

}  // namespace

TEST_CASE("root's services start and restart as root after a boot script has given /run away", "[guard][root]") {
  const std::string gift = GENERATE(from_range(gifts));
  const std::string giver = GENERATE("hook", "cont-init", "run");
  CAPTURE(gift, giver);
  Files files = services() + Files{{"give", script(gift)}};
  ContainerOptions options{.env = {"WHO=me"}, .prepare = "touch tmp/seen; chmod 666 tmp/seen"};
  if (giver == "hook") options.env.emplace_back("S6_STAGE2_HOOK=/give");
  if (giver == "cont-init") files["etc/cont-init.d/give"] = script(gift);
  if (giver == "run") files = files + longrun("giver", {{"run", script(gift + "; exec sleep 1000")}});
  Container box(files, options);
  REQUIRE(box.journal(3) == "+first +last cmd");
  CHECK(seen(box, started) == started);
  restart_all(box);
  CHECK(seen(box, restarted) == restarted);
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-last -first");
}

TEST_CASE("root runs and loads nothing that a user has changed in /run", "[guard][root]") {
  const std::string gift = GENERATE(from_range(gifts));
  CAPTURE(gift);
  Container box(services() + Files{{"tamper", script(tampering)},
                                   {"etc/cont-init.d/set", script("printf me >/run/s6/container_environment/WHO")}},
                {.prepare = "touch tmp/seen; chmod 666 tmp/seen"});
  REQUIRE(box.journal(3) == "+first +last cmd");
  REQUIRE(seen(box, started) == started);
  // /init is held, so that it takes nothing back before the changes have been seen.
  kill(box.pid(), SIGSTOP);
  box.until("grep stopped /proc/1/status");
  box.ok(gift + "; s6-setuidgid hermes /tamper 2>/dev/null");
  // /run/service holds only links to root's services, so that gift leaves their files out of reach.
  CHECK(box.ok(tampered) == (gift.ends_with("/run/service")
                                 ? ""
                                 : "run finish data run-as legacy logger variable database environment halt"));
  kill(box.pid(), SIGCONT);
  CHECK(box.ok("with-contenv sh -c 'echo $WHO$ENV'; printcontenv WHO") == "me\nme");
  restart_all(box);
  CHECK(seen(box, restarted) == restarted);
  box.ok("s6-rc stop first; s6-rc start last");
  CHECK(box.journal(4) == "-last -first +first +last");
  CHECK_THAT(box.run_as(hermes, "mv /run/s6 /run/mine").err, Contains("not permitted") || Contains("denied"));
  box.run("/run/s6/basedir/bin/halt");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "-last -first");
}

TEST_CASE("a user who was given /run can still write there, and in what else was given", "[guard][root]") {
  const auto [gift, user] = GENERATE(table<std::string, uid_t>(
      {{"chown -R hermes /run", hermes}, {"chown -R 4242 /run", 4242}, {"chmod -R 777 /run", hermes}}));
  CAPTURE(gift);
  Container box(Files{{"etc/cont-init.d/give", script("mkdir /run/app;" + gift)}});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.run_as(user, "touch /run/app.pid /run/app/x; rm /run/app.pid").code == 0);
  CHECK_THAT(box.run_as(user, "mv /run/s6 /run/mine").err, Contains("not permitted"));
}

TEST_CASE("directories that a user swaps in for root's are not run as root", "[guard][root]") {
  Container box(longrun("web", {{"run", idle()}}), {.env = {"WHO=me"}});
  REQUIRE(box.journal() == "cmd");
  box.ok(
      "chown -R hermes /run/s6*; s6-setuidgid hermes sh -ec 'cd /run/s6; mv container_environment old\n"
      "ln -s /etc container_environment; cd /run/s6-rc/servicedirs; mv web moved; mkdir web\n"
      "printf \"#!/bin/sh\\necho \\$(id -u) >/journal; exec sleep 1000\" >web/run; chmod +x web/run'\n"
      "s6-svscanctl -a /run/service");
  CHECK(box.journal() == "10000");
  CHECK(box.ok("with-contenv sh -c 'echo $WHO$passwd'") == "me");
}

TEST_CASE("a variable that cannot be told from a user's is dropped by name", "[guard][root]") {
  const std::string set = "printf 1 >/run/s6/container_environment/";
  Container box(Files{{"etc/cont-init.d/1", script(set + "EARLY")},
                      {"etc/cont-init.d/2", script(set + "BESIDE; chown -R hermes /run")},
                      {"etc/cont-init.d/3", script(set + "LATE; chown hermes /run")}});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("with-contenv sh -c 'echo early=$EARLY beside=$BESIDE late=$LATE'") == "early=1 beside= late=1");
  CHECK_THAT(box.log(), Contains("the changes to 'BESIDE' are undone"));
}

TEST_CASE("files that are given away without their directories are taken back too", "[guard][root]") {
  const std::string gift =
      GENERATE("find /run -type f -exec chmod a+rw {} +", "find /run -type f -exec chown hermes {} +");
  Container box(Files{{"etc/cont-init.d/1", script(gift)}});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cd /run; stat -c %u:%a s6-rc/database s6-rc/environment s6/container_environment/PATH | xargs") ==
        "0:644 0:600 0:644");
}

TEST_CASE("a variable that root copies from a user's file is kept, and an undone edit is named", "[guard][root]") {
  Container box(
      longrun("web", {{"run", idle()}}) +
      Files{{"etc/cont-init.d/1", script("printf s >/tmp/s; chown hermes /tmp/s; cd /run/s6/container_environment\n"
                                         "printf a >A; cp -p /tmp/s S; umask 0; printf o >OPEN\n"
                                         "echo : >>/run/service/web/run; chmod 777 /run/service/web/run")}});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("with-contenv sh -c 'echo $A$S$OPEN'; cd /run/s6/container_environment; stat -c %u:%a S OPEN") ==
        "aso\n0:644\n0:644");
  box.await_log("the edits to its run are undone");
}

TEST_CASE("an /init whose group is not root's lets that group write nothing of a service", "[guard][root]") {
  Container box({{"etc/services.d/a/run", idle()}, {"etc/services.d/a/data/x", ""}},
                {.user = {.uid = 0, .gid = hermes}, .prepare = "chmod -R 775 etc/services.d"});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cd /run/service/a/; find . run data data/x -prune -group hermes -perm -020").empty());
}

TEST_CASE("a service that cannot be taken back on a full /run waits until there is room", "[guard][root]") {
  Container box(longrun("web", {{"run", script("echo web=$(id -u) >/journal; exec sleep 1000")}}),
                {.args = {"/init"}, .run_mount = {"size=1m"}});
  REQUIRE(box.journal() == "web=0");
  box.ok("s6-svc -wD -d /run/service/web");
  REQUIRE_THAT(box.run("cat /dev/zero >/run/full").err, Contains("No space left"));
  box.ok("chown -R hermes /run; s6-svc -u /run/service/web");
  box.await_log("cannot be taken back");
  CHECK(box.rest_of_journal().empty());
  box.ok("rm /run/full");
  CHECK(box.journal() == "web=0");
}

TEST_CASE("what was given away is taken back without waiting for a start, and kept aside", "[guard][root]") {
  Container box(longrun("web", {{"run", script("echo kept >state; exec sleep 1000")}}));
  REQUIRE(box.journal() == "cmd");
  box.until("test -s /run/service/web/state");
  box.ok("chown -R hermes /run");
  box.until("test $(stat -c %u /run/s6/basedir/bin /run/s6-rc/servicedirs/web/run | xargs | tr ' ' _) = 0_0");
  CHECK(box.ok("cat /run/service/web/.replaced/state") == "kept");
}

}  // namespace senary::test
