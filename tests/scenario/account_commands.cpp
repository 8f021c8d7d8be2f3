#include <csignal>

#include "senary/account/rewriting.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

ContainerOptions plain(ContainerOptions options = {}) {
  options.args = {"sleep", "1000"};
  return options;
}

void check_refusal(const Outcome& outcome, int code, const std::string& words) {
  CHECK(outcome.code == code);
  CHECK_THAT(outcome.err, Contains(words));
}

TEST_CASE("run-as drops root and leaves others as they are", "[account][root]") {
  Container box({}, plain({.groups = {77}}));
  CHECK(box.ok("senary run-as hermes sh -c 'echo $(id -u) $HOME $USER $LOGNAME'") == "10000 /opt/data hermes hermes");
  CHECK(box.ok("senary run-as hermes id -G") == "10000 44");
  CHECK(box.ok("SENARY_KEEP_GROUPS=1 senary run-as hermes id -G") == "10000 44 77");
  CHECK(box.ok("for v in '' 0 YES; do V=$v senary run-as --unless V hermes id -u; done") == "10000\n10000\n0");
  CHECK_THAT(box.ok("senary run-as --cap kill hermes grep CapEff /proc/self/status"), EndsWith("0000020"));
  CHECK(box.run_as(5, "senary run-as nobody id -u").out == "5");
  CHECK(box.run_as(5, "senary run-as --no-new-privs x grep NoNew /proc/self/status").out == "NoNewPrivs:\t1");
  CHECK(box.run("senary run-as hermes absent").code == 127);
  CHECK(box.run("senary run-as hermes /etc/passwd").code == 126);
}

TEST_CASE("run-as never stays root silently", "[account][root]") {
  Container box({}, plain({.capabilities = {}}));
  box.ok("echo toor:x:0:0::/: >>/etc/passwd; senary run-as root true");
  for (const char* user : {"hermes", "absent", "toor"})
    check_refusal(box.run(text("senary run-as --unless AS_ROOT {} true", user)), 126, "AS_ROOT=1");
}

TEST_CASE("remap and join edit the account files", "[account][root]") {
  Container box({{"etc/gshadow", "hermes:!::\n"}}, plain({.prepare = "chown 0:42 etc/gshadow; chmod 640 etc/gshadow"}));
  check_refusal(box.run("PUID=1x senary account remap hermes"), 1, "PUID is");
  check_refusal(box.run("senary account remap hermes --uid 65534"), 1, "nobody");
  check_refusal(box.run("senary account remap absent --uid 5"), 1, "create the account");
  check_refusal(box.run_as(hermes, "senary account remap hermes --uid 5"), 1, "needs root");
  box.ok("HERMES_UID= PUID=99 HERMES_GID=100 PGID=7 senary account remap hermes");
  check_refusal(box.run("touch /s; senary account join hermes /absent; senary account join hermes /s"), 0, "gid 0");
  box.ok("chgrp 998 /s; senary account join hermes /s");
  CHECK(box.ok("id hermes") == "uid=99(hermes) gid=100(hermes) groups=100(hermes),44(video),998(hostdocker)");
  CHECK(box.ok("stat -c %g:%a /etc/gshadow; tail -n1 /etc/gshadow") == "42:640\nhostdocker:!::hermes");
}

TEST_CASE("a mounted passwd is refused before group changes", "[account][root]") {
  const Scratch host(Files{{"passwd", "root:x:0:0::/:\nhermes:x:10000:10000::/:\n"}});
  Container box({}, plain({.binds = {{"/etc/passwd", host.dir() + "/passwd"}}}));
  check_refusal(box.run("senary account remap hermes --gid 77"), 1, "mount point");
  CHECK(box.ok("grep ^hermes /etc/group; find /etc -name '.*.senary'") == "hermes:x:10000:");
}

TEST_CASE("a full disk leaves the account files whole", "[account][root]") {
  Container box({}, plain({.run_mount = {"size=12k"}, .prepare = "mv etc old-etc; ln -s run etc"}));
  box.ok("cp /old-etc/passwd /old-etc/group /etc/");
  check_refusal(box.run("senary account remap hermes --gid 7"), 1, "free some space");
  box.ok("cmp /old-etc/passwd /etc/passwd; cmp /old-etc/group /etc/group");
  CHECK(box.ok("ls -A /etc/") == ".pwd.lock\ngroup\npasswd");
}

TEST_CASE("the wait for shadow's lock is bounded", "[account]") {
  Scratch etc(Files{{"passwd", "a:x:1:1::/:\n"}, {".pwd.lock", ""}});
  const auto editor = [](const AccountTexts& texts) { return with_ids(texts, "a", {.uid = 2}); };
  const pid_t holder = etc.start("exec s6-setlock .pwd.lock sh -c 'echo locked >$JOURNAL; exec sleep 1000'");
  REQUIRE(etc.journal() == "locked");
  CHECK(rewrite_accounts(editor, etc.dir(), 20ms).failed_with(EBUSY));
  kill(holder, SIGKILL);
  etc.wait(holder);
  CHECK(must(rewrite_accounts(editor, etc.dir(), 20ms)));
  CHECK(etc.read("passwd") == "a:x:2:1::/:\n");
}

TEST_CASE("a read-only root keeps memberships where only root can write", "[account][root]") {
  Container box({}, plain({.read_only = true}));
  box.ok("PUID=10000 PGID=10000 senary account remap hermes");
  check_refusal(box.run("PUID=99 senary hermes setup"), 1, "--read-only");
  const std::string join = "touch /run/s; chgrp 998 /run/s; senary account join hermes /run/s";
  for (const char* spoil :
       {"chmod g+w senary-groups", "chmod o+w senary-groups/members", "chown 5 senary-groups/members", "chgrp 997 s",
        "mv senary-groups x; ln -s x senary-groups"}) {
    CAPTURE(spoil);
    CHECK(box.ok(join + "; s6-setuidgid hermes id -G") == "10000 44 998");
    CHECK(box.ok(text("cd /run; {}; s6-setuidgid hermes id -G", spoil)) == "10000 44");
  }
}

TEST_CASE("own stays inside its tree and goes on after a problem", "[account][root]") {
  const Scratch host(Files{{"file", ""}});
  Container box({}, plain({.descriptor_limit = 64, .binds = {{"/t/mount", host.dir()}}}));
  box.ok("mkdir -p /out/d /t/$(seq -s/ 200); touch /out/f /t/a /t/1/2/z; ln /out/f /t/hard; ln -s /out /t/link");
  check_refusal(box.run("senary account own hermes /absent /t"), 1, "/t/hard: left to uid 0");
  CHECK(box.ok("find /t ! -user hermes | sort") == "/t/hard\n/t/mount\n/t/mount/file\n/t/mount/journal");
  check_refusal(box.run("senary account own hermes /t/link/ /t/link/d"), 1, "symbolic link");
  CHECK(box.ok("find /out -user hermes").empty());
  CHECK(box.ok("chmod u+s /t/a; senary account own hermes /t/a; find /t/a -perm -4000") == "/t/a");
}

TEST_CASE("setup repairs the volume and follows no planted link", "[account][root]") {
  Container box({{"opt/data/cron/job", ""}, {"opt/data/other", ""}, {"opt/data/.env", ""}, {"out/f", ""}},
                plain({.prepare = "ln -s /out opt/data/logs; ln -s /out/f opt/data/auth.json"}));
  const std::string foreign = "; cd /opt/data; find . /out ! -user hermes | sort | xargs";
  CHECK(box.ok("senary hermes setup" + foreign) == "./cron ./cron/job ./other /out /out/f");
  // A remap takes along only the files of the old uid.
  CHECK(box.ok("PUID=99 HERMES_HOME=/opt/data/profiles/a senary hermes setup" + foreign) ==
        "./cron ./cron/job ./other /out /out/f");
  CHECK(box.ok("chown 0 /opt/data; senary hermes setup" + foreign) == "./other /out /out/f");
}

TEST_CASE("setup does what it can when not root", "[account][root]") {
  Container box({}, plain());
  check_refusal(box.run_as(hermes, "PUID=99 senary hermes setup"), 0, "needs root");
  CHECK(box.ok("stat -c %u /opt/data/profiles") == "10000");
}

}  // namespace
}  // namespace senary::test
