#include "support/gateways.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a gateway is registered, started, stopped, restarted and removed", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), profile("a", R"({"platforms": 1})"));
  const std::string state = "home/profiles/a/gateway_state.json";
  here.ok("chmod 640 " + state + "; umask 077; senary gateway register a");
  CHECK(here.ok("cd scan/gateway-a; for d in . log; do stat -c %a $d $d/event $d/supervise $d/supervise/event "
                "$d/supervise/control; done | xargs") == "755 3730 755 3730 660 755 3730 755 3730 660");
  CHECK(here.listed("a", "state") == "\"down\"");

  here.ok("senary gateway start a; test ! -e scan/gateway-a/down");
  CHECK(here.journal() == "a");
  const std::string pid = here.listed("a", "pid");
  here.ok("senary gateway register a; senary gateway start a");
  CHECK(here.listed("a", "pid") == pid);
  CHECK_THAT(here.read(state), Matches(R"(\{"platforms":1,"desired_state":"running","updated_at":\d+\}\n)"));

  here.ok("senary gateway stop a; test -e scan/gateway-a/down; ! kill -0 " + pid);
  CHECK(here.listed("a", "desired") == "\"stopped\"");
  here.ok("senary gateway restart a");
  CHECK(here.journal() == "a");

  const Outcome removed = here.run("senary gateway unregister a; senary gateway unregister a; ls -A scan");
  CHECK(removed.out == ".s6-svscan");
  CHECK(removed.err.empty());
  CHECK_THAT(here.read(state), Contains("stopped"));
  CHECK(here.ok("stat -c %a " + state) == "640");
  CHECK(here.ok("grep -cE 'hello -p a gateway run --replace|complaint' home/logs/gateways/a/current") == "4");
}

TEST_CASE("unregistering ends the process group and loses no last words", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), {{"home/hook", R"(
    (trap '' TERM; exec sleep 1000) &
    trap 'seq 20000; echo {} >gateway_state.json; exit' TERM
    echo $! >"$JOURNAL"; wait)"}});
  here.ok("senary gateway register default --start");
  const std::string child = here.journal();
  here.ok("senary gateway unregister default");
  CHECK(here.run(text("ps -o stat= -p {} | grep -v Z", child)).out.empty());
  CHECK_THAT(here.ok("tail -n 1 home/logs/gateways/default/current"), EndsWith(" 20000"));
  CHECK_THAT(here.read("home/gateway_state.json"), Contains("stopped"));
}

TEST_CASE("a start that fails shows the status and the log", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), profile("broken") + profile("fine"));
  const Outcome started = here.run("senary gateway start broken fine typo");
  CHECK(started.code == 1);
  CHECK_THAT(started.err,
             Contains("exit code 78; it stays down") && Contains("complaint") && Contains("no such gateway 'typo'"));
  CHECK(here.listed("broken", "last_exit") == "78");
  CHECK_THAT(here.listed("broken", "note"), Contains("bad configuration"));
  CHECK(here.listed("fine", "state") == "\"up\"");
  here.ok("senary gateway stop --all");
  CHECK(here.listed("fine", "state") == "\"down\"");
}

TEST_CASE("variables reach the gateway unchanged, merge, and outlive the slot", "[gateway]") {
  Gateways here(Scanner::senary,
                profile("a") + Files{{"home/hook", R"(printf '%s|' "$A" "${B-unset}" "${C-unset}" "$HOME" >seen)"}});
  const std::string expected = text("$(id) \"x\"\n||unset|{}/home|", here.dir());
  here.ok("senary gateway register a --env 'A=$(id) \"x\"\n' --env C=3");
  here.ok("senary gateway register a --env B= --unset C --start");
  here.journal();
  CHECK(here.read("home/seen") == expected);
  CHECK(here.ok("stat -c %a scan/gateway-a/env home/profiles/a/.senary-gateway.env | xargs") == "700 600");
  here.ok("senary gateway unregister a; rm home/seen; senary gateway start a --no-wait");
  here.journal();
  CHECK(here.read("home/seen") == expected);
  CHECK_THAT(here.run("senary gateway register a --env B=2").err, Contains("next start"));
}

TEST_CASE("a registration that fails leaves nothing behind", "[gateway]") {
  Gateways here(Scanner::none, profile("a"));
  for (const char* bad : {"../x", "A", "a --env novalue", "a --env 1=x", "a --env a/b=x"}) {
    CHECK(here.run(text("senary gateway register {}", bad)).code == 2);
  }
  const Outcome refused = here.run("senary gateway register a --start --env A=1");
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, Contains("no scanner"));
  CHECK(here.ok("find scan home/profiles/a -mindepth 1") == "home/profiles/a/SOUL.md");

  Gateways scanned(Scanner::senary, profile("a"));
  CHECK_THAT(scanned.run("senary gateway register a --template bin").err, Contains("no executable run"));
  CHECK(scanned.run("chmod 555 home/profiles/a; senary gateway register a --start").code == 1);
  CHECK(scanned.ok("chmod 755 home/profiles/a; ls -A scan") == ".s6-svscan");
}

TEST_CASE("a corrupt state file is set aside", "[gateway]") {
  Gateways here(Scanner::none, profile("a", "{oops"));
  here.ok("senary gateway stop a");
  CHECK(here.read("home/profiles/a/gateway_state.json.corrupt") == "{oops");
  CHECK_THAT(here.read("home/profiles/a/gateway_state.json"), Contains("stopped"));
}

TEST_CASE("concurrent and killed commands converge", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian));
  here.ok(R"(for n in $(seq 30); do
      { senary gateway register p$((n % 3)) && senary gateway unregister p$((n % 2)) || touch failed; } &
    done; wait; test ! -e failed)");
  here.ok("for n in 0 1; do senary gateway unregister p$n; done; senary gateway register p2 --start");
  CHECK(here.journal() == "p2");
  const std::string pid = here.listed("p2", "pid");
  here.ok("mv scan/gateway-p2 scan/.senary-old-x; mkdir -p scan/.senary-new-x/log; senary gateway register p3");
  CHECK(here.ok("LC_ALL=C ls -A scan | xargs") == ".s6-svscan gateway-p3");
  CHECK(here.run("kill -0 " + pid).code != 0);
}

TEST_CASE("a second scanner on the same home waits for the gateway's lock", "[gateway]") {
  Gateways first(Scanner::senary);
  Gateways second(Scanner::senary);
  first.ok("senary gateway register default --start");
  first.journal();
  second.ok(text("echo 5 >{0}/home/gateway.pid; senary reconcile --home {0}/home; test -e {0}/home/gateway.pid",
                 first.dir()));
  second.until("grep -q 'gateway default is waiting' output");
  CHECK(second.rest_of_journal().empty());
  first.ok("senary gateway stop default");
  CHECK(second.journal() == "default");
}

TEST_CASE("root leaves everything to the service user and writes with that user's rights", "[gateway][root]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian),
                profile("a") + profile("b") + Files{{"home/hook", "id -un >seen"}});
  here.ok("senary gateway register a --start --env A=1; senary reconcile");
  here.journal();
  CHECK(here.read("home/seen") == "nobody\n");
  CHECK(here.ok("find home scan/gateway-* ! -user nobody ! -path '*/supervise/*'").empty());
  const Outcome refused = here.run("chown root home/profiles/b; senary gateway start b");
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, Contains("Permission denied"));
}

TEST_CASE("a caller with no account is its own service user", "[gateway][root]") {
  Gateways here(Scanner::none, profile("a") + Files{{"home/hook", "id -u >seen"}});
  const std::string as_caller = "setpriv --reuid 54321 --regid 54321 --clear-groups ";
  here.ok("chown -R 54321:54321 home scan");
  here.start("PATH=$PWD/bin:$PATH; exec " + as_caller + "s6-svscan -d 3 scan 3>journal");
  here.journal();
  here.ok(as_caller + "senary gateway register a --start");
  CHECK(here.journal() == "a");
  CHECK(here.read("home/seen") == "54321\n");
  CHECK(here.ok(as_caller + "senary gateway unregister a; ls -A scan") == ".s6-svscan");
}

TEST_CASE("a slot that senary did not make is controlled but never pruned", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian),
                {{"scan/gateway-x/run", idle()}, {"scan/gateway-x/down", ""}, {"home/profiles/", ""}});
  here.ok("senary reconcile; senary gateway start x");
  CHECK(here.listed("x", "state") == "\"up\"");
  here.ok("senary gateway stop x; test -e scan/gateway-x/down; senary gateway unregister x");
  CHECK(here.ok("LC_ALL=C ls -A scan | xargs") == ".s6-svscan gateway-default");
}

}  // namespace senary::test
