#include <csignal>

#include "senary/account/database.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Files accounts{{"passwd",
                      "root:x:0:0::/root:/bin/sh\n#old:x:1:1:::\nwrap:x:4294967296:1:::\nblank:x:::::\n+::::::\n"
                      "app:x:7000:7001:App:/home/app:/bin/sh"},
                     {"group", "root:x:0:\napp:x:7001:\r\nvideo:x:44:other,app\nbad:x::app\n"}};

/// Runs `commands` where the account files are those of the scratch directory.
Outcome with_accounts(Scratch& here, const std::string& commands) {
  here.write({{"inside", "mount --bind passwd /etc/passwd; mount --bind group /etc/group\n" + commands}});
  return here.run("unshare -m sh -e inside");
}

}  // namespace

TEST_CASE("a line with a bad id is no account", "[chain]") {
  const Scratch here({{"etc/passwd", accounts.at("passwd")}, {"etc/group", accounts.at("group")}});
  const AccountFiles files(here.dir());
  CHECK(must(files.accounts()).size() == 2);
  CHECK(must(files.account("app")).home == "/home/app");
  CHECK(must(files.groups()).size() == 3);
  CHECK(must(files.group("video")).members == Strings{"other", "app"});
  CHECK(must(AccountFiles(here.dir() + "/none").accounts()).empty());
}

TEST_CASE("s6-setuidgid sets ids and groups", "[chain][root]") {
  Scratch here(accounts);
  const auto ids = [&](const std::string& chain) {
    return with_accounts(here, chain + " sh -c 'echo $(id -u) $(id -G)'").out;
  };
  CHECK(ids("s6-setuidgid app") == "7000 7001 44");
  CHECK(ids("s6-setuidgid app:video") == "7000 44");
  CHECK(ids("setpriv --groups 0,998 setuidgid 7:8") == "7 8");
  CHECK(ids("s6-setuidgid 7:8 s6-setuidgid ''") == "7 8");
  CHECK(ids("SENARY_KEEP_GROUPS=1 setpriv --groups 0,998 s6-setuidgid app") == "7000 7001 44 998");
  CHECK(ids("s6-setuidgid app s6-setuidgid app") == "7000 7001 44");
  CHECK(ids("s6-setuidgid 7000:0 s6-setuidgid app") == "7000 0");
  CHECK(with_accounts(here, "HOME=/x UID=5 s6-setuidgid app printenv HOME UID").out == "/x\n5");
  const Strings pids = split(here.ok("echo $$; exec s6-setuidgid 7:8 sh -c 'echo $$'"));
  CHECK(pids.at(0) == pids.at(1));
}

TEST_CASE("s6-setuidgid refuses what it cannot do", "[chain][root]") {
  Scratch here(accounts);
  for (const auto& [arguments, code] : std::map<std::string, int>{{"app", 100},
                                                                  {"ghost id", 1},
                                                                  {"app:ghost id", 1},
                                                                  {"wrap id", 1},
                                                                  {"blank id", 1},
                                                                  {"4294967295:1 id", 100},
                                                                  {"4294967296:1 id", 100},
                                                                  {"1:4294967295 id", 100},
                                                                  {"-- -1:1 id", 100},
                                                                  {"1x:1 id", 100},
                                                                  {": id", 100},
                                                                  {"app ghost", 127},
                                                                  {"app ./passwd", 126},
                                                                  {"app s6-setuidgid root id", 111},
                                                                  {"app s6-setuidgid app:video id", 111}}) {
    CAPTURE(arguments);
    const Outcome outcome = with_accounts(here, "s6-setuidgid " + arguments);
    CHECK(outcome.code == code);
    CHECK(outcome.out.empty());
  }
  CHECK_THAT(here.run("setpriv --bounding-set -setuid s6-setuidgid 7:8 id").err, Contains("SETUID capability"));
}

TEST_CASE("s6-setuidgid leaves no capability", "[chain][root]") {
  Scratch here;
  const std::string armed = "setpriv --inh-caps +kill --ambient-caps +kill --securebits +no_setuid_fixup ";
  const std::string empty_sets = " grep -cE '^Cap(Inh|Prm|Eff|Amb):.0+$' /proc/self/status";
  CHECK(here.run(armed + "--reuid 7 --regid 8 --clear-groups" + empty_sets).out == "0");
  CHECK(here.ok(armed + "s6-setuidgid 7:8" + empty_sets) == "4");
  CHECK(here.ok(armed + "--reuid 7 --regid 8 --clear-groups s6-setuidgid 7:8" + empty_sets) == "4");
}

TEST_CASE("s6-envdir reads a directory as Debian's does", "[chain]") {
  Scratch here({{"env/LINES", "one \t\ntwo\n"},
                {"env/BARE", "bare"},
                {"env/GONE", ""},
                {"env/EMPTY", "\n"},
                {"env/NUL", std::string("a\0b\n", 4)},
                {"env/.hidden", "x"},
                {"env/A=B", "x"},
                {"env/LONG", std::string(5000, 'x')}});
  for (const char* flags : {"", "-n", "-f", "-fn", "-c _"}) {
    const std::string call = text("GONE=1 KEPT=1 s6-envdir {} env env -0 -u PATH | sort -z", flags);
    CAPTURE(flags);
    CHECK(here.ok("env " + call) == here.ok(debian + call));
  }
  CHECK(here.ok("s6-envdir -L env printenv LONG").size() == 5000);
  CHECK(here.ok("s6-envdir -iI none echo ran") == "ran");
  CHECK(here.run("s6-envdir -Ii none true").code == 111);
  CHECK(here.run("s6-envdir -I env/BARE true").code == 111);
  CHECK(here.run("s6-envdir env").code == 100);
}

TEST_CASE("s6-setlock holds its lock across exec", "[chain]") {
  Scratch here;
  const std::string holder = GENERATE(as<std::string>(), "s6-setlock", "s6-setlock -d 7", debian + "s6-setlock");
  const pid_t holding = here.start("exec " + holder + " lock sh -c 'echo held >journal; exec sleep 1000'");
  CHECK(here.journal() == "held");
  for (const char* flags : {"-n", "-rn", "-t 20"}) CHECK(here.run(text("s6-setlock {} lock true", flags)).code == 1);
  CHECK(here.run(debian + "s6-setlock -n lock true").code == 1);
  here.start("s6-setlock -nN lock echo next >journal");
  kill(holding, SIGKILL);
  CHECK(here.journal() == "next");
}

TEST_CASE("s6-setlock shares a lock and places its descriptor", "[chain]") {
  Scratch here;
  CHECK(here.ok("s6-setlock -r lock sh -c 's6-setlock -rn lock echo shared; s6-setlock -n lock true || echo $?'") ==
        "shared\n1");
  CHECK_THAT(here.ok("echo kept >lock; s6-setlock -d 7 lock readlink /proc/self/fd/7; cat lock"),
             EndsWith("/lock\nkept"));
  CHECK(here.run("s6-setlock no/lock true").code == 111);
}

TEST_CASE("with-contenv swaps the environment for the container's", "[chain]") {
  Scratch here;
  const std::string show = " with-contenv sh -c 'echo \"$MINE|$THEIRS|$HOME\"'";
  CHECK(here.ok("MINE=1" + show) == "1||");
  here.write({{"state/s6/container_environment/THEIRS", " a\nb \n"}, {"state/s6/container_environment/HOME", "/root"}});
  CHECK(here.ok("MINE=1 HOME=/app" + show) == "| a\nb |/root");
  CHECK(here.ok("SENARY_IDENTITY=1 HOME=/app" + show) == "| a\nb |/app");
  CHECK(here.ok("MINE=1 S6_KEEP_ENV=1" + show) == "1||");
}

TEST_CASE("with-contenv starts scripts", "[chain]") {
  const std::string shebang = "#!" + staged() + "/command/.names/with-contenv";
  Scratch here({{"flags", shebang + " sh -e\necho \"$1\"; false; echo unreached\n"},
                {"crlf", shebang + " sh\r\n"},
                {"alone", shebang + "\n"},
                {"plain", "echo plain\n"},
                {"two words", script("echo spaced")}});
  CHECK(here.run("./flags 'a b'").out == "a b");
  CHECK(here.ok("chmod +x plain; with-contenv ./plain; with-contenv './two words'") == "plain\nspaced");
  CHECK_THAT(here.run("./crlf").err, Contains("CRLF"));
  CHECK(here.run("./alone").code == 126);
  CHECK(here.run("with-contenv ghost").code == 127);
}

TEST_CASE("with-contenv runs a script on a noexec mount", "[chain][root]") {
  Scratch here({{"disk/", ""}, {"job", script("echo ran")}});
  CHECK(here.ok("unshare -m sh -ec 'mount -t tmpfs -o noexec none disk; cp job disk; with-contenv disk/job'") == "ran");
}

}  // namespace senary::test
