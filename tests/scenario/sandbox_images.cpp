#include "support/sandbox_host.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Files accounts{{"etc/passwd",
                      "root:x:0:0::/root:/bin/sh\napp:x:1001:1002::/home/app:/bin/sh\n"
                      "web:x:33:33::/srv/www:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/sh\n"},
                     {"etc/group", "root:x:0:\napp:x:1002:\nweb:x:33:\n"},
                     {"root/", ""},
                     {"home/", ""},
                     {"workspace/", ""},
                     {"run/", ""},
                     {"srv/www/index", "page\n"}};

/// Like s6-overlay's /init, it insists on being PID 1, executes a file in /run, and runs CMD once it has booted.
const Files overlay_stand_in{{"init", script(R"sh([ $$ = 1 ] || { echo 'fatal: can only run as pid 1' >&2; exit 100; }
set -e
mkdir -p /run/s6/basedir
printf '#!/bin/sh\nsleep 1; echo booted >/run/state\n' >/run/s6/basedir/boot
chmod +x /run/s6/basedir/boot
/run/s6/basedir/boot
trap 'exit 0' TERM
"$@" & wait)sh")},
                             {"entry", script(R"(exec /init "$@")")}};

struct UserCase {
  const char* user;
  const char* uid;
  const char* home;
};

/// Prints the home directory, and the owners of it and of the workspace.
constexpr const char* write_everywhere =
    "touch /workspace/a ~/b /tmp/c /var/tmp/d /run/e; echo ~ $(stat -c %u ~ /workspace)";

void check_user(const UserCase& one) {
  SandboxHost host(accounts);
  host.make_image("user", text("--change 'USER {}'", one.user));
  const std::string expected = text("{0} {1} {1}", one.home, one.uid);

  const Outcome opened = host.run("senary-sandbox open user --no-network");
  REQUIRE(opened.code == 0);
  CHECK(opened.err.empty());
  CHECK(host.inside(write_everywhere) == expected);
  CHECK_THAT(host.inside("cat /proc/self/status /srv/www/index"),
             Contains("NoNewPrivs:\t1") && Contains("CapBnd:\t0000000000000000") && EndsWith("page"));
  const Outcome restarted =
      host.run(text("engine stop {} >/dev/null; senary-sandbox open user --no-network", opened.out));
  CHECK(restarted.out == opened.out);
  CHECK(restarted.err.empty());
  CHECK(host.inside(write_everywhere) == expected);

  const std::string kept = host.ok("senary-sandbox close --remove; senary-sandbox open user --keep-files");
  CHECK(host.inside(write_everywhere) == expected);
  CHECK(host.ok("cd kept/docker/default; stat -c %u workspace/a home/b; stat -c %u:%a .") ==
        text("{0}\n{0}\n0:700", one.uid));
  CHECK(host.containers() == kept);
}

}  // namespace

TEST_CASE("an image's USER can write its workspace and home: by name", "[sandbox][root]") {
  check_user({.user = "app", .uid = "1001", .home = "/home/app"});
}

TEST_CASE("an image's USER can write its workspace and home: by number", "[sandbox][root]") {
  check_user({.user = "1001:33", .uid = "1001", .home = "/home/app"});
}

TEST_CASE("an image's USER can write its workspace and home: with no account", "[sandbox][root]") {
  check_user({.user = "4321", .uid = "4321", .home = "/root"});
}

TEST_CASE("an image's USER can write its workspace and home: whose home is root's property", "[sandbox][root]") {
  check_user({.user = "web:app", .uid = "33", .home = "/root"});
}

TEST_CASE("the user that counts is the one that the container runs as", "[sandbox][root]") {
  SandboxHost host(accounts);
  host.ok("senary-sandbox open box -- -u nobody");
  CHECK(host.inside(write_everywhere) == "/root 65534 65534");

  host.ok("chown 33 image/srv/www");
  host.make_image("web", "--change 'USER web'");
  host.ok("senary-sandbox open web --fresh");
  CHECK(host.inside(write_everywhere) == "/srv/www 33 33");
  host.ok("senary-sandbox open web --fresh -- --user=0");
  CHECK(host.inside(write_everywhere) == "/root 0 0");

  const std::string before = host.containers();
  const Outcome unknown = host.run("senary-sandbox open box --task t --keep-files -- --user=stranger");
  CHECK(unknown.code == 1);
  CHECK_THAT(unknown.err, Contains("unable to find user stranger"));
  CHECK(host.containers() == before);
  CHECK(host.run("test -e kept").code == 1);
}

TEST_CASE("kept files pass to the next container's user, and no other file does", "[sandbox][root]") {
  SandboxHost host(accounts);
  host.make_image("user", "--change 'USER app'");
  host.ok(R"(mkdir -p data kept/docker/default/workspace/old; touch data/file
             ln -s "$PWD/data" kept/docker/default/workspace/outside; ln -s ../home kept/docker/default/workspace/home
             senary-sandbox open user --keep-files --volume ./data:/workspace/data)");
  CHECK(host.inside("stat -c %u:%g old") == "1001:1002");
  const Outcome mounted = host.run("cd data; senary-sandbox open user --fresh --keep-files --mount-cwd");
  CHECK(mounted.code == 0);
  CHECK_THAT(mounted.err, Contains("the user 'app' cannot write /workspace") && EndsWith("--as-host-user"));
  CHECK(host.ok("stat -c %u data data/file") == "0\n0");

  host.ok("senary-sandbox open user --fresh --keep-files --as-host-user");
  CHECK(host.inside("stat -c %u:%g old") == "0:0");
}

TEST_CASE("a user other than root cannot read root's files in a volume", "[sandbox][root]") {
  SandboxHost host(accounts);
  host.make_image("user", "--change 'USER app'");
  host.ok("mkdir data; touch data/private; chmod 600 data/private");
  for (const char* image : {"user", "box -- --user 1001"}) {
    host.ok(text("senary-sandbox open --fresh --volume ./data:/data {}", image));
    CHECK_THAT(host.run("senary-sandbox exec cat /data/private").err, Contains("Permission denied"));
  }
}

TEST_CASE("an image that has to be pulled is examined too", "[sandbox][root]") {
  SandboxHost host(accounts);
  host.make_image("remote", "--change 'USER app'");
  host.write({{"wrapper", script(R"([ "$1" != pull ] || exec engine tag remote localhost/pulled
    [ "$1" != run ] || echo 'Copying blob' >&2; exec engine "$@")")}});
  const Outcome opened = host.run("senary-sandbox open localhost/pulled");
  CHECK(opened.code == 0);
  CHECK_THAT(opened.err, Contains("may pull it") && !Contains("Copying"));
  CHECK(host.inside(write_everywhere) == "/home/app 1001 1001");
}

TEST_CASE("a supervised sandbox boots as the image's USER", "[sandbox][root][unsanitized]") {
  SandboxHost host(accounts +
                   Files{{"etc/services.d/web/run", script("touch /workspace/a && id -u >/journal; exec sleep 1000")}});
  for (const auto& [user, uid, options] : {std::tuple{"app", "1001", ""}, {"4321", "4321", "--keep-files"}}) {
    host.make_image("user", text("--change 'USER {}'", user));
    host.ok(text("senary-sandbox open user --supervised {} {}", options, SandboxHost::with_journal));
    CHECK(host.journal() == uid);
    CHECK(host.inside("s6-svstat -o up /run/service/web; stat -c %u /run") == text("true\n{}", uid));
    CHECK_THAT(host.inside("grep \" /run \" /proc/mounts"), Contains("noexec"));
    host.ok("senary-sandbox close --remove");
  }
}

TEST_CASE("an entry point that has to be PID 1 is, and has booted when open returns", "[sandbox][root]") {
  SandboxHost host(accounts + overlay_stand_in);
  for (const char* changes :
       {R"(--change 'ENTRYPOINT ["/init"]')", R"(--change 'ENTRYPOINT ["/init"]' --change 'USER app')",
        R"(--change 'ENTRYPOINT ["/bin/sh", "-c", "/init"]')", R"(--change 'ENTRYPOINT ["/entry"]')"}) {
    CAPTURE(changes);
    host.make_image("overlay", changes);
    const std::string id = host.ok("senary-sandbox open overlay");
    CHECK_THAT(host.inside("cat /run/state /proc/self/status"), StartsWith("booted\n") && Contains("NoNewPrivs:\t1"));
    CHECK(host.containers() == id);
    host.ok("senary-sandbox close --remove");
  }
}

TEST_CASE("an entry point that is replaced leaves the plain profile in force", "[sandbox][root][unsanitized]") {
  SandboxHost host(overlay_stand_in);
  host.make_image("overlay", R"(--change 'ENTRYPOINT ["/init"]')");
  for (const char* arguments : {"-- --entrypoint=", "--supervised"}) {
    CAPTURE(arguments);
    host.ok(text("senary-sandbox open overlay --fresh {}", arguments));
    CHECK_THAT(host.inside("test ! -e /run/state; grep \" /run \" /proc/mounts"), Contains("noexec"));
  }
}

}  // namespace senary::test
