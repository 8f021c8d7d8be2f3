#include "support/hermes_image.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string running = R"({"desired_state":"running"})";
const std::string service_manager = "opt/hermes/hermes_cli/service_manager.py";

Files version(const char* number) {
  return {{"opt/hermes/pyproject.toml", text("[project]\nversion = \"{}\"\n", number)}};
}

Files running_profile(const char* name, const char* config = "") {
  const std::string dir = text("opt/data/profiles/{}/", name);
  return {{dir + "SOUL.md", ""}, {dir + "gateway_state.json", running}, {dir + "config.yaml", config}};
}

const Files own_scanner =
    Files{{service_manager, "S6_DYNAMIC_SCANDIR = Path(\"/run/hermes-service\")\n"}} +
    longrun("profile-gateways", {{"run", script("exec s6-setuidgid hermes s6-svscan /run/hermes-service")}});

}  // namespace

TEST_CASE("from 0.21.4 default serves every profile that is not standalone", "[hermes][root]") {
  Container box(hermes_programs + version("0.21.4") + running_profile("shared") +
                    running_profile("own", "gateway: {standalone: yes}"),
                hermes_image({.env = {"GATEWAY_MULTIPLEX_PROFILES=0"}}));
  CHECK(sorted_journal(box, 3) ==
        "10000:/opt/data:-p own gateway run --replace | 10000:/opt/data:gateway run --replace | cmd");
  CHECK_THAT(box.ok("senary gateway list | grep ^shared"), Contains("default serves it"));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("the add-on builds the slots under Hermes's own scanner, anew at each boot", "[hermes][root]") {
  const Owner user = GENERATE(Owner{0, 0}, Owner{hermes, hermes});
  Container box(hermes_programs + own_scanner + Files{{"opt/data/gateway_state.json", running}},
                hermes_image({.user = user,
                              .run_mount = {},
                              .run_mode = user.uid == 0 ? 0755U : 01777U,
                              .prepare = "chown -R 10000 opt/data"}));
  const std::string started = "10000:/opt/data:gateway run --replace";
  CHECK(sorted_journal(box, 2) == started + " | cmd");
  CHECK(box.ok("stat -c %u /run/service /run/hermes-service | xargs") == text("{} 10000", user.uid));
  CHECK(ok_as_hermes(box, "s6-svstat -o up /run/service/main-hermes") == "true");
  box.ok("senary gateway start default; senary gateway restart default; senary gateway register extra; senary health");
  CHECK(box.journal() == started);
  CHECK(box.ok("senary hermes setup; cd /run; echo */gateway-*") ==
        "hermes-service/gateway-default hermes-service/gateway-extra");
  ok_as_hermes(box, "touch /run/hermes-service/gateway-default/down");
  CHECK(box.stop() == 0);
  box.start();
  CHECK(sorted_journal(box, 2) == started + " | cmd");
  CHECK(box.ok("cd /run; echo */gateway-*") == "hermes-service/gateway-default");
}

TEST_CASE("the operator's commands see the services of a nested scanner", "[operations][root]") {
  const Files files{{"srv/tree/talks/run", script("echo hello; echo talks >/journal; exec sleep 1000")},
                    {"srv/tree/talks/log/run", script("exec s6-log /srv/tree/.log")},
                    {"srv/tree/web/run", script("exit 3")}};
  Container box(files + longrun("web", {{"run", idle()}}) +
                    longrun("tree", {{"run", script("exec s6-setuidgid hermes s6-svscan -t 5000 /srv/tree")}}),
                {.prepare = "chown -R 10000 srv/tree"});
  REQUIRE(sorted_journal(box, 2) == "cmd | talks");
  CHECK(box.ok("senary status | awk 'NR > 1 { print $1 }' | xargs") == "talks tree tree/web web");
  CHECK_THAT(box.run("senary health").out, Contains("tree/web: ") && Contains("code 3"));
  box.until("senary logs talks | grep -q hello");
  box.ok("senary stop tree/web; senary restart talks");
  CHECK(box.journal() == "talks");
  box.ok("senary health");
}

TEST_CASE("a Hermes that the add-on does not understand keeps its own reconciler", "[hermes][root]") {
  const auto [files, cause] = GENERATE(table<Files, std::string>({
      {version("0.24.0"), "0.24.0"},
      {{{service_manager, "S6_DYNAMIC_SCANDIR = find_it()\n"}}, "S6_DYNAMIC_SCANDIR"},
      {{{service_manager, "S6_DYNAMIC_SCANDIR = Path('/run/slots')\n"}}, "/run/slots"},
  }));
  const bool has_script = GENERATE(true, false);
  Files own{{"opt/hermes/.venv/bin/python", script("echo \"$(id -u) $*\" >/journal")}};
  if (has_script) own["opt/hermes/docker/cont-init.d/02-reconcile-profiles"] = script("echo script >/journal");
  Container box(hermes_programs + files + own + running_profile("p"), hermes_image());
  CHECK(box.journal(2) == (has_script ? "script cmd" : "10000 -m hermes_cli.container_boot cmd"));
  CHECK_THAT(box.log(), Contains("leaving the slots to its own reconciler") && Contains(cause));
  CHECK_THAT(box.ok("senary check"), Contains("does not understand this Hermes") && Contains(cause));
  CHECK(box.run("senary reconcile").code == 1);
  CHECK(box.ok("find /run -name 'gateway-*'").empty());
}

}  // namespace senary::test
