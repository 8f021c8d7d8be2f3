#include <unistd.h>

#include "support/gateways.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Files exiting_0_on_term{{"home/hook", R"(trap 'exit 0' TERM; sleep 1000 & echo $name >"$JOURNAL"; wait)"}};

}  // namespace

TEST_CASE("a gateway is registered, started, stopped, restarted and removed", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), profile("a", R"({"platforms": 1})"));
  const std::string state = "home/profiles/a/gateway_state.json";
  here.ok("chmod 640 " + state + "; umask 077; senary gateway register a");
  for (const char* service : {"scan/gateway-a", "scan/gateway-a/log"}) {
    CHECK(here.ok(text("cd {}; stat -c %n=%a . event supervise supervise/event supervise/control | xargs", service)) ==
          ".=755 event=3730 supervise=755 supervise/event=3730 supervise/control=660");
  }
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
  CHECK(here.run(text("ps -o stat= -p {} 2>&1 | grep -v Z", child)).out.empty());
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

TEST_CASE("an exit 0 that nobody asked for stays down", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), profile("a") + Files{{"home/hook", "exit 0"}});
  const Outcome started = here.run("senary gateway start a");
  CHECK(started.code == 1);
  CHECK_THAT(started.err, Contains("exit code 0; it stays down"));
  CHECK(here.listed("a", "state") == "\"down\"");
  CHECK_THAT(here.listed("a", "note"), Contains("exited 0 by itself"));
}

TEST_CASE("an exit 0 after a signal comes back", "[gateway]") {
  Gateways here(Scanner::senary, profile("a") + exiting_0_on_term);
  here.ok("senary gateway start a");
  CHECK(here.journal() == "a");
  for (const char* option : {"-t", "-r"}) {
    here.ok(text("s6-svc {} scan/gateway-a", option));
    CHECK(here.journal() == "a");
  }
}

TEST_CASE("a restart brings back a gateway that exits 0, under either scanner", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), profile("a") + exiting_0_on_term);
  for (const char* command : {"start a", "restart a", "restart a --no-wait"}) {
    here.ok(text("senary gateway {}", command));
    CHECK(here.journal() == "a");
  }
}

TEST_CASE("a stop is announced before its signal, and a slow one says whom it waits for", "[gateway]") {
  Gateways here(Scanner::senary, {{"home/hook", R"sh(
    trap 'cp .gateway-planned-stop.json marker; until grep -q waiting ../said; do sleep 0.1; done; exit' TERM
    sleep 1000 & echo "\"target_pid\":$$,\"target_start_time\":$(cut -d' ' -f22 /proc/$$/stat)" >"$JOURNAL"; wait)sh"}});
  here.ok("senary gateway start default");
  const std::string target = here.journal();
  here.ok("senary gateway stop default 2>said");
  CHECK_THAT(here.read("said"), Contains("waiting for gateway default") && Contains("45s"));
  CHECK_THAT(here.read("home/marker"),
             Matches("\\{" + target + R"(,"stopper_pid":\d+,"written_at":"[-\d]{10}T[:\d]{8}\+00:00"\}\n)"));
}

TEST_CASE("a wait for readiness believes only the present process", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), {{"home/hook", R"sh(
    say() { echo "{\"gateway_state\": \"running\", \"pid\": $1, \"start_time\": $2}" >new; mv new gateway_state.json; }
    began=$(cut -d' ' -f22 /proc/$$/stat)
    case $(cat mode) in
      ready) sleep 0.7; say $$ $began ;;
      other) say 1 $began ;;
      earlier) say $$ 1 ;;
      dies) sleep 0.7; echo no token; exit 78 ;;
    esac)sh"}});
  here.ok("echo ready >home/mode; senary gateway register default --start --wait-ready");
  CHECK_THAT(here.read("home/gateway_state.json"), Contains(text("\"pid\": {},", here.listed("default", "pid"))));
  for (const char* mode : {"other", "earlier"}) {
    const Outcome late =
        here.run(text("echo {} >home/mode; senary gateway restart default --wait-ready --timeout 700", mode));
    CHECK(late.code == 1);
    CHECK_THAT(late.err, Contains("timed out after 700 ms"));
  }
  const Outcome dead = here.run("echo dies >home/mode; senary gateway restart default --wait-ready");
  CHECK(dead.code == 1);
  CHECK_THAT(dead.err, Contains("exit code 78") && Contains("no token"));
  for (const char* bad :
       {"start default --wait-ready --no-wait", "start default --timeout x", "register a --wait-ready"})
    CHECK(here.run(text("senary gateway {}", bad)).code == 2);
}

TEST_CASE("a gateway can restart and stop itself", "[gateway]") {
  Gateways here(GENERATE(Scanner::senary, Scanner::debian), {{"home/hook", R"sh(
    change=stop; ! mkdir once || change=restart
    trap 'echo {} >gateway_state.json; exit 0' TERM
    echo $change >"$JOURNAL"
    $(cat ../scan/gateway-default/data/senary) gateway $change default --scandir ../scan & sleep 1000 & wait)sh"}});
  if (geteuid() == 0) here.ok("chmod -R a+rwX scan/.s6-svscan");
  here.ok("senary gateway register default --start");
  CHECK(here.journal(2) == "restart stop");
  here.until("s6-svstat scan/gateway-default | grep ^down && grep stopped home/gateway_state.json");
}

TEST_CASE("a stop that comes during a reconcile lasts", "[gateway]") {
  Gateways here(Scanner::senary, profile("a", R"({"desired_state":"running"})"));
  // The lock on the profile holds the reconciler between its survey and the building of the slot.
  here.ok(R"(exec 8<home/profiles/a; flock 8; (exec 8<&-; senary reconcile) &
    until test -e scan/gateway-default; do sleep 0.01; done
    echo '{"desired_state":"stopped"}' >home/profiles/a/gateway_state.json; flock -u 8; wait $!)");
  CHECK(here.listed("a", "state") == "\"down\"");
}

TEST_CASE("an unregister that cannot record its stop fails, and the gateway stays down", "[gateway]") {
  Gateways here(Scanner::senary, profile("a"));
  here.ok("senary gateway start a; chmod 555 home/profiles/a");
  const Outcome refused = here.run("senary gateway unregister a");
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, Contains("stopped, but stays registered"));
  here.ok("chmod 755 home/profiles/a; senary reconcile");
  CHECK(here.listed("a", "state") == "\"down\"");
}

TEST_CASE("variables that release 0.1.0 saved move where an export skips them", "[gateway]") {
  const auto old_file = [](const Strings& entries) {
    return Files{{"home/profiles/a/.senary-gateway.env", pack_strings(entries)},
                 {"home/profiles/a/.senary-gateway.env.new", "hush"}};
  };
  Gateways here(Scanner::none, profile("a") + old_file({"A=hush", "B=1"}));
  const std::string holders = "cd home/profiles/a; grep -rl hush .";
  here.ok("senary reconcile --dry-run; test ! -e home/profiles/a/.senary; senary reconcile");
  CHECK(here.ok(holders) == "./.senary/.env");
  CHECK(here.read("scan/gateway-a/env/A") == "hush");
  // That release finds no file now, so it writes only what it is given.
  here.write(old_file({"B=2"}));
  here.ok("senary reconcile");
  CHECK(here.ok(holders) == "./.senary/.env");
  CHECK(here.read("home/profiles/a/.senary/.env") == pack_strings({"A=hush", "B=2"}));
}

TEST_CASE("variables reach the gateway unchanged, merge, and outlive the slot", "[gateway]") {
  Gateways here(Scanner::senary,
                profile("a") + Files{{"home/hook", R"(printf '%s|' "$A" "${B-unset}" "${C-unset}" "$HOME" >seen)"}});
  const std::string expected = text("$(id) \"x\"\n||unset|{}/home|", here.dir());
  here.ok("senary gateway register a --env 'A=$(id) \"x\"\n' --env C=3");
  here.ok("senary gateway register a --env B= --unset C --start");
  here.journal();
  CHECK(here.read("home/seen") == expected);
  CHECK(here.ok("stat -c %n=%a scan/gateway-a/env home/profiles/a/.senary/.env | xargs") ==
        "scan/gateway-a/env=700 home/profiles/a/.senary/.env=600");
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
