#include "support/sandbox_host.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string common = "me/.hermes/sandboxes/docker/default";

/// A host whose user has the home `me` and has chosen no directory for sandboxes.
class UsualHost : public SandboxHost {
 public:
  Outcome run(const std::string& commands) override {
    return SandboxHost::run("unset TERMINAL_SANDBOX_DIR; export HOME=$PWD/me; mkdir -p me\n" + commands);
  }

  /// What release 0.2.0 did for `open --keep-files`. Returns the container's id.
  std::string open_as_before(const std::string& profile) {
    ok(text("mkdir -p {0}/home {0}/workspace; chmod 700 {0}; echo {1} >{0}/home/.netrc", common, profile));
    return make_hardened(
        profile, text("--label senary-attempt=x -v $PWD/{0}/home:/root -v $PWD/{0}/workspace:/workspace", common));
  }

  /// What the profile finds in its home, or else why it cannot open.
  std::string netrc_of(const std::string& profile, const std::string& setting = "A=1") {
    const Outcome outcome =
        run(text("export {0}; senary-sandbox open box --keep-files --profile {1} >/dev/null\n"
                 "senary-sandbox exec --profile {1} -- sh -c 'cat .netrc ~/.netrc 2>/dev/null; :'",
                 setting, profile));
    return outcome.code == 0 ? outcome.out : outcome.err;
  }
};

}  // namespace

TEST_CASE("each profile keeps its files where Hermes does", "[sandbox][root]") {
  UsualHost host;
  const auto place = [&](const std::string& setting, const std::string& options) {
    return host.ok(text(
        "export {0}; senary-sandbox open box --keep-files --ephemeral {1} >/dev/null; senary-sandbox exec {1} touch "
        "new\n"
        "senary-sandbox close {1}; find me other chosen -name new -print -delete 2>/dev/null | sed 's|/docker/.*||'",
        setting, options));
  };
  CHECK(place("A=1", "") == "me/.hermes/sandboxes");
  CHECK(place("A=1", "--profile work") == "me/.hermes/profiles/work/sandboxes");
  CHECK_THAT(place("A=1", "--profile .."), StartsWith("me/.hermes/profiles/task-"));
  CHECK(place("HERMES_HOME=other", "") == "other/sandboxes");
  CHECK(place("HERMES_HOME=other/profiles/work", "") == "other/profiles/work/sandboxes");
  CHECK(place("HERMES_HOME=other/profiles/work", "--profile default") == "other/sandboxes");
  CHECK(place("TERMINAL_SANDBOX_DIR=chosen", "--profile work") == "chosen");
  CHECK(place("TERMINAL_SANDBOX_DIR=chosen", "") == "chosen/profiles/default");
  CHECK(place("TERMINAL_SANDBOX_DIR=chosen", "--profile work") == "chosen");
}

TEST_CASE("files that release 0.2.0 kept go to the profile whose container has mounted them", "[sandbox][root]") {
  UsualHost host;
  const std::string id = host.open_as_before("work");
  const bool reopens_first = GENERATE(true, false);
  if (reopens_first) {
    CHECK(host.netrc_of("guest").empty());
    CHECK_THAT(host.netrc_of("default"), Contains("close --remove --task default --profile work"));
    CHECK(host.ok("senary-sandbox open box --keep-files --profile work") == id);
  }
  host.ok("senary-sandbox close --remove --profile work");
  if (!reopens_first) CHECK(host.netrc_of("default").empty());
  CHECK(host.netrc_of("work") == "work");
  CHECK(host.read("me/.hermes/profiles/work/sandboxes/docker/default/home/.netrc") == "work\n");
  CHECK(host.netrc_of("default").empty());
}

TEST_CASE("kept files whose profile cannot be told wait for a claim", "[sandbox][root]") {
  UsualHost host;
  const std::string id = host.open_as_before("work");
  if (GENERATE(true, false)) {
    host.ok("engine rm -f " + id + "; mkdir -p me/.hermes/profiles/work");
  } else {
    host.make_hardened("default", text("--label senary-attempt=x -v $PWD/{}/home:/root", common));
    host.ok("senary-sandbox close --remove; senary-sandbox close --remove --profile work");
  }
  for (const char* profile : {"work", "default"})
    CHECK_THAT(host.netrc_of(profile),
               Contains(common) && EndsWith("senary-sandbox claim --task default --profile PROFILE"));
  host.ok("senary-sandbox claim --task default --profile work");
  CHECK(host.netrc_of("default").empty());
  CHECK(host.netrc_of("work") == "work");
}

TEST_CASE("where there has only been the default profile, its kept files open with no step", "[sandbox][root]") {
  UsualHost host;
  const char* setting = GENERATE("A=1", "HERMES_HOME=other", "TERMINAL_SANDBOX_DIR=me/.hermes/sandboxes");
  host.ok("engine rm -f " + host.open_as_before("default"));
  CHECK_THAT(host.run(text("{} senary-sandbox open box --keep-files", setting)).err, Contains("senary-sandbox claim"));
  CHECK(host.netrc_of("default", setting) == "default");
  CHECK(host.netrc_of("guest", setting).empty());
}

TEST_CASE("a profile whose files were taken for those of default is told, and gets them back", "[sandbox][root]") {
  UsualHost host;
  host.ok("engine rm -f " + host.open_as_before("work"));
  host.ok("senary-sandbox open box --keep-files; senary-sandbox close --remove");
  CHECK_THAT(host.run("senary-sandbox open box --keep-files --profile work").err, Contains("senary-sandbox claim"));
  host.ok("senary-sandbox close --remove --profile work; senary-sandbox claim --profile work");
  CHECK(host.netrc_of("work") == "work");
  CHECK(host.netrc_of("default").empty());
}

TEST_CASE("the label default of release 0.2.0 does not tell which HERMES_HOME it had", "[sandbox][root]") {
  UsualHost host;
  host.open_as_before("default");
  host.ok("senary-sandbox close --remove; touch me/.hermes/config.yaml");
  host.ok("mkdir -p me/.hermes/profiles/work/sandboxes/docker/default/home; ln -s me/.hermes/profiles/work link");
  const std::string open = text("export HERMES_HOME={}; senary-sandbox open box --keep-files >/dev/null",
                                GENERATE("other", "me/.hermes/profiles/work", "link"));
  CHECK_THAT(host.run(open).err, Contains("cannot be told"));
  CHECK(host.ok(open + " || senary-sandbox claim; " + open + "; senary-sandbox exec cat /root/.netrc") == "default");
}

TEST_CASE("what a failed open has left in the kept files stays its profile's", "[sandbox][root]") {
  SandboxHost host(Files{{"entry", script("echo sesame >/root/.netrc")}});
  CHECK(host.run("senary-sandbox open box --keep-files --profile work -- --entrypoint /entry").code == 1);
  host.ok("senary-sandbox open box --keep-files; senary-sandbox open box --keep-files --profile work");
  CHECK(host.inside("ls -A /root").empty());
  CHECK(host.ok("senary-sandbox exec --profile work cat /root/.netrc") == "sesame");
}

}  // namespace senary::test
