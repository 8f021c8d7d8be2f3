#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string helper = "/command/s6-overlay-suexec";
const Owner user{.uid = hermes, .gid = hermes};
const Strings no_init{"sleep", "1000"};

}  // namespace

TEST_CASE("any user boots a container whose /run is root's", "[suexec][root]") {
  const uid_t uid = GENERATE(hermes, uid_t{4321});
  Container box(longrun("a", reporting_longrun("a")), {.user = {.uid = uid, .gid = uid}});
  CHECK(box.journal(2) == "+a cmd");
  CHECK(box.ok("stat -c %u:%g /run") == text("{}:0", uid));
  CHECK(box.stop() == 0);
}

TEST_CASE("a helper that is disabled is like one that is absent", "[suexec][root]") {
  Container absent({}, {.user = user, .prepare = "rm ." + helper});
  const int code = absent.wait();
  CHECK(code == 111);
  CHECK_THAT(absent.log(), Contains("/run") && Contains("SENARY_RUN_DIR"));
  Container plain({}, {.user = user, .prepare = "chmod u-s ." + helper});
  Container confined({}, {.user = user, .no_new_privileges = true});
  for (Container* box : {&plain, &confined}) {
    CHECK(box->wait() == code);
    CHECK(box->log() == absent.log());
  }
}

TEST_CASE("the helper gives a user in root's container nothing", "[suexec][root]") {
  // What /proc says of the first process does not count.
  Strings capabilities = docker_capabilities;
  capabilities.emplace_back("SYS_ADMIN");
  Container box({}, {.capabilities = capabilities, .programs = {"/usr/bin/setpriv"}});
  REQUIRE(box.journal() == "cmd");
  const std::string as_user = "setpriv --reuid 10000 --regid 10000 --clear-groups ";
  for (const std::string& call :
       {helper, as_user + helper, as_user + helper + " touch /run/mine", as_user + helper + " <&- >&- 2>&-",

        "unshare -m sh -c 'mount -t tmpfs none /proc; mkdir /proc/1; chown 10000 /proc/1; exec " + as_user + helper +
            "'"}) {
    CAPTURE(call);
    const Outcome outcome = box.run(call);
    CHECK(outcome.code == 1);
    if (!call.ends_with("2>&-")) CHECK_THAT(outcome.err, StartsWith("s6-overlay-suexec: fatal: "));
    CHECK(box.ok("stat -c %u /run; test ! -e /run/mine") == "0");
  }
}

TEST_CASE("the helper gives nothing to a user who is the first process of an inner namespace", "[suexec][root]") {
  Strings capabilities = docker_capabilities;
  capabilities.emplace_back("SYS_ADMIN");
  Container box(longrun("a", {{"flag-newpidns", ""},
                              {"run-as", "hermes"},
                              {"run", script(helper + "; echo $$:$?:$(stat -c %u /run) >/journal; exec sleep 1000")}}),
                {.args = {"/init"}, .capabilities = capabilities});
  CHECK(box.journal() == "1:1:0");
}

TEST_CASE("the helper gives /run alone, and only to the first process's user", "[suexec][root]") {
  Container box({{"run/kept", ""}}, {.args = no_init, .user = user, .run_mount = {}});
  CHECK(box.run_as(4321, helper).code == 1);
  CHECK(box.ok("stat -c %u /run") == "0");
  CHECK(box.run(helper + " touch /tmp/made <&- >&- 2>&-").code == 0);
  CHECK(box.ok("stat -c '%u %a' /run /run/kept; test ! -e /tmp/made") == "10000 755\n0 644");
}

TEST_CASE("the helper fails where /run is a link or cannot be given", "[suexec][root]") {
  ContainerOptions options{.args = no_init, .user = user, .run_mount = {}};
  std::string cause = "read-only, or the container lacks CAP_CHOWN";
  SECTION("a link") {
    options.prepare = "rm -r run; ln -s etc run";
    cause = "/run is a link";
  }
  SECTION("read-only") { options.read_only = true; }
  SECTION("no capability") { options.capabilities = {}; }
  Container box({}, options);
  const Outcome outcome = box.run(helper);
  CHECK(outcome.code == 1);
  CHECK_THAT(outcome.err, Contains(cause));
  CHECK(box.ok("stat -Lc %u /run") == "0");
}

}  // namespace senary::test
