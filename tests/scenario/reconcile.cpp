#include "support/gateways.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr const char* running = R"({"desired_state": "running"})";

}  // namespace

TEST_CASE("the reconciler restores gateways, leaves them alone, and prunes its own", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian),
                profile("a", running) + profile("gone") + Files{{"home/profiles/a/gateway.pid", "1"}});
  CHECK(here.ok("senary reconcile; test ! -e home/profiles/a/gateway.pid; s6-svok scan/gateway-gone") ==
        "reconcile: profile=default prior_state=None action=registered\n"
        "reconcile: profile=a prior_state=running action=started\n"
        "reconcile: profile=gone prior_state=None action=registered");
  CHECK(here.journal() == "a");
  const std::string pid = here.listed("a", "pid");
  here.ok("senary gateway register loose; touch home/profiles/a/gateway.pid");

  here.ok("mv home/profiles home/away; senary reconcile; mv home/away home/profiles");
  here.ok("chmod 0 home/profiles/gone; senary reconcile; chmod 755 home/profiles/gone; rm -r home/profiles/gone");
  here.ok("senary reconcile --only a; senary reconcile --dry-run; test -d scan/gateway-gone");
  CHECK_THAT(here.ok("senary reconcile --json"), StartsWith(R"([
  {"profile": "gone", "prior_state": null, "action": "removed"},
  {"profile": "default", "prior_state": null, "action": "kept"},)"));
  CHECK(here.ok("LC_ALL=C ls -A scan | xargs") == ".s6-svscan gateway-a gateway-default gateway-loose");
  CHECK(here.listed("a", "pid") == pid);
  here.ok("test -e home/profiles/a/gateway.pid");
}

TEST_CASE("bad profiles are reported and the rest get their slots", "[gateway]") {
  Gateways here(Scanner::none, profile("B.bak") + profile("default") + profile("fifo") + profile("list", "[]") +
                                   profile("huge", running + std::string(1U << 20U, ' ')) + profile("ok", running) +
                                   Files{{"home/profiles/unmarked/", ""}});
  const Outcome pass = here.run("mkfifo home/profiles/fifo/gateway_state.json; senary reconcile");
  CHECK(pass.code == 0);
  for (const char* name : {"B.bak", "profiles/default", "/fifo", "/list", "/huge"})
    CHECK_THAT(pass.err, Contains(name));
  CHECK(here.ok("ls -A scan | xargs") == "gateway-default gateway-fifo gateway-huge gateway-list gateway-ok");
  CHECK(here.ok("ls scan/*/down | wc -l; test ! -e scan/gateway-ok/down") == "4");
  CHECK(here.run("rm -r scan/gateway-ok; touch scan/gateway-ok; senary reconcile").code == 1);
  CHECK(here.ok("ls -A scan | wc -l") == "5");
}

TEST_CASE("a missing template is reported once and changes no profile", "[gateway]") {
  Gateways here(Scanner::none, profile("a") + Files{{"home/gateway.pid", "1"}});
  const Outcome pass = here.run("senary reconcile --template absent");
  CHECK(pass.code == 1);
  CHECK_THAT(pass.err, Matches(".*unable to use the template absent.*"));
  CHECK(here.read("home/gateway.pid") == "1");
}

TEST_CASE("the boot log gets a line a profile and is rotated", "[gateway]") {
  Gateways here(Scanner::none, {{"home/logs/container-boot.log", std::string(256U << 10U, 'x')}});
  here.ok("senary reconcile --dry-run; test ! -e home/logs/container-boot.log.1; senary reconcile");
  CHECK(here.read("home/logs/container-boot.log.1").size() == 256U << 10U);
  CHECK_THAT(
      here.read("home/logs/container-boot.log"),
      Matches(
          R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d{4} profile=default prior_state=None action=registered prior_exit=unknown\n)"));
  for (const auto& [phase, word] : {std::pair{"exited", "clean"}, std::pair{"running", "unclean"}}) {
    here.write({{"home/state/gateway.lifecycle.json", text(R"({{"phase": "{}"}})", phase)}});
    CHECK_THAT(here.ok("senary reconcile; tail -n 1 home/logs/container-boot.log"),
               EndsWith(text(" prior_exit={}", word)));
  }
}

TEST_CASE("variables and CMD steer the pass at boot", "[gateway]") {
  Gateways here(Scanner::none, profile("a", running) + profile("b"));
  const auto actions = [&](const std::string& setting, const Strings& command = {}, const char* init_pid = "1") {
    here.write({{"state/s6/basedir/cmd", pack_strings(command)}, {"state/s6/basedir/init-pid", init_pid}});
    return here.ok(text("export {}; senary reconcile --boot --dry-run | sed 's/.*=//' | xargs", setting));
  };
  const std::string wrapper = "/opt/hermes/docker/main-wrapper.sh";
  const std::string bootstrap = "HERMES_GATEWAY_BOOTSTRAP_STATE=running";
  CHECK(actions("GATEWAY_MULTIPLEX_PROFILES=no") == "registered started registered");
  CHECK(actions("GATEWAY_MULTIPLEX_PROFILES=Yes") == "started registered registered");
  CHECK(actions("GATEWAY_MULTIPLEX_PROFILES=' On '") == "started registered registered");
  CHECK(actions("A=1", {wrapper, "gateway", "run"}) == "started started registered");
  CHECK(actions(bootstrap, {wrapper, "gateway", "run", "--no-supervise"}) == "registered started registered");
  CHECK(actions("HERMES_GATEWAY_NO_SUPERVISE=1", {"hermes", "-p", "a", "gateway"}) ==
        "registered registered registered");
  CHECK(actions("SENARY_PROFILES=b,a") == "started registered");
  CHECK(actions(bootstrap, {wrapper, "gateway", "run"}) == "started started registered");
  CHECK(actions(bootstrap, {wrapper, "gateway", "run"}, "7\n") == "registered started registered");
  CHECK(actions(bootstrap, {wrapper, "dashboard"}).empty());
  CHECK(actions(bootstrap, {"hermes", "dashboard", "--no-open"}).empty());
  CHECK(actions(bootstrap, {wrapper, "-p", "a", "serve"}).empty());
  here.write({{"home/active_profile", "a\n"}});
  CHECK(actions(bootstrap, {wrapper, "gateway", "run", "--no-supervise"}) == "started registered registered");
  CHECK(actions(bootstrap, {wrapper, "-p", "default", "gateway", "--no-supervise"}) == "registered started registered");
}

TEST_CASE("CMD stays the gateway of the profile that was active at the boot", "[gateway]") {
  Gateways here(Scanner::senary,
                profile("a") + profile("b") +
                    Files{{"home/active_profile", "a"},
                          {"state/s6/basedir/cmd", pack_strings({"gateway", "run", "--no-supervise"})}});
  here.ok("senary reconcile; echo b >home/active_profile; senary gateway start b");
  CHECK(here.journal() == "b");
  CHECK_THAT(here.run("senary gateway start a").err, Contains("CMD"));
}

TEST_CASE("multiplexing is found wherever Hermes finds it", "[gateway]") {
  const std::string on = "gateway:\n  multiplex_profiles: true\n";
  const std::string apart = "registered started started";
  const std::string shared = "started registered registered";
  const auto [files, setting, expected] = GENERATE_REF(table<Files, std::string, std::string>({
      {{{"home/config.yaml", on}}, "", shared},
      {{{"home/config.yaml", "\xEF\xBB\xBFgateway:\r\n  multiplex_profiles: 'On'\r\n"}}, "maybe", shared},
      {{{"home/config.yaml", on}}, "off", apart},
      {{{"home/config.yaml", on + "multiplex_profiles: no"}}, "", apart},
      {{{"home/config.yaml", on + "  multiplex_profile_allowlist: [A]"}}, "", "started registered started"},
      {{{"home/.env", "export GATEWAY_MULTIPLEX_PROFILES=\"1\" # all\r\n"}}, "0", shared},
      {{{"home/config.yaml", "gateway: {multiplex_profiles: no}"}, {"managed/config.yaml", on}}, "", shared},
      {{{"home/.env", "#GATEWAY_MULTIPLEX_PROFILES=1\n"}}, "", apart},
  }));
  Gateways here(Scanner::none, profile("a", running) + profile("b", running) + files);
  CHECK(here.ok(text("export HERMES_MANAGED_DIR=managed GATEWAY_MULTIPLEX_PROFILES={}; senary reconcile 2>&1 | sed "
                     "'s/.*=//' | xargs",
                     setting)) == expected);
}

TEST_CASE("a config.yaml that cannot be read is named, and changes nothing", "[gateway]") {
  const std::string rest = GENERATE(std::string("a: [\n"), "#" + std::string(1U << 20U, 'x'));
  Gateways here(Scanner::none,
                profile("a", running) + Files{{"home/config.yaml", "multiplex_profiles: true\n" + rest}});
  const Outcome outcome = here.run("senary reconcile");
  CHECK(outcome.code == 0);
  CHECK_THAT(outcome.err, Contains("home/config.yaml"));
  CHECK_THAT(outcome.out, Contains("profile=a prior_state=running action=started"));
}

TEST_CASE("no command gives a multiplexed profile a second gateway", "[gateway]") {
  Gateways here(Scanner::senary, profile("a", running) + profile("b"));
  here.ok("senary reconcile; echo 'multiplex_profiles: true' >home/config.yaml; senary gateway start a");
  REQUIRE(here.journal() == "a");
  here.ok(GENERATE("senary gateway restart --all", "senary gateway start default"));
  CHECK(here.journal() == "default");
  here.ok("senary gateway stop default; senary gateway register b --start");
  CHECK(here.journal() == "default");
  CHECK(here.listed("a", "state") + here.listed("b", "state") + here.listed("b", "desired") ==
        R"("down""down""running")");
  here.ok(R"(echo '{"gateway_state": "running", "served_profiles": ["default", "a"]}' >home/gateway_state.json
             senary gateway start a)");
  CHECK(here.rest_of_journal().empty());
  here.ok("senary gateway start b");
  CHECK(here.journal() == "default");
  CHECK_THAT(here.run("senary gateway stop b").err, Contains("default goes on serving b"));
  CHECK(here.rest_of_journal().empty());
}

TEST_CASE("the pass at boot asks for no scan", "[gateway]") {
  Gateways here(Scanner::senary, profile("a", running) + Files{{"state/s6/basedir/cmd", ""}});
  here.ok("s6-svscanctl -a scan; senary reconcile --boot");
  CHECK(here.listed("a", "state") == "\"unsupervised\"");
  here.ok("s6-svscanctl -a scan");
  CHECK(here.journal() == "a");
}

}  // namespace senary::test
