// One service directory: its layout, scripts and settings.
#include <csignal>

#include "senary/client/service_dir.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string announcing(const std::string& before = "") {
  return script(before + "\necho up >$JOURNAL; exec sleep 1000");
}

}  // namespace

TEST_CASE("the layout has s6's modes under any umask", "[service]") {
  Tree tree({{"scan/a/run", idle()}, {"strict", script("umask 077; exec s6-svscan \"$@\"")}}, "./strict");
  CHECK(tree.ok("cd scan/a; stat -c %n=%a event supervise | xargs") == "event=3730 supervise=700");
  CHECK(tree.ok("cd scan/a/supervise; stat -c %n=%a control lock status death_tally | xargs") ==
        "control=600 lock=644 status=644 death_tally=644");
  CHECK(tree.ok("cd scan/.s6-svscan; stat -c %n=%a . control lock | xargs") == ".=700 control=600 lock=600");
}

TEST_CASE("entries that exist keep their mode, and supervise may be a link", "[service]") {
  Tree tree({{"scan/.a/run", idle()}, {"scan/.b/run", idle()}});
  tree.ok(
      "cd scan; mkdir -m 751 .a/supervise .a/event; mkfifo -m 660 .a/supervise/control; ln -s ../../kept .b/supervise;"
      "mv .a a; mv .b b; s6-svscanctl -a .; s6-svwait -u -t 10000 a b");
  CHECK(tree.ok("cd scan/a; stat -c %n=%a event supervise supervise/control ../../kept | xargs") ==
        "event=751 supervise=751 supervise/control=660 ../../kept=700");
}

TEST_CASE("run starts in its directory and a new session, with default signals and the old descriptor limit",
          "[service]") {
  Tree tree(
      {{"scan/a/run", script("echo $1 ${PWD##*/} $(($(ps -o sid= $$) == $$)) $(ulimit -n) >$JOURNAL; exec sleep 1000")},
       {"scan/a/down", ""},
       {"odd", script("trap '' INT HUP; ulimit -Sn 200; exec s6-svscan \"$@\"")}},
      "./odd");
  tree.ok("s6-svc -u scan/a");
  CHECK(tree.journal() == "a a 1 200");
  tree.until("test $(ps -o comm= $(s6-svstat -p scan/a)) = sleep");
  CHECK(tree.ok("cd /proc/$(s6-svstat -p scan/a); echo $(awk '/Sig(Blk|Ign)/ { print $2 + 0 }' status) $(ls -l fd | "
                "grep -c 'scan\\|anon')") == "0 0 0");
}

TEST_CASE("finish gets the death, and its 125 keeps the service down", "[service]") {
  Tree tree({{"scan/a/run", script("echo $$ >pid; exit 78")},
             {"scan/a/finish", script("echo $1 $2 $3 $(($4 == $(cat pid))) >$JOURNAL; exit 125")},
             {"scan/a/down", ""}});
  const auto service = must(ServiceDir::open(tree.dir() + "/scan/a"));
  Listener listener = must(service.listen());

  tree.ok("s6-svc -wu -u scan/a; s6-svwait -D scan/a");
  CHECK(tree.journal() == "78 0 a 1");
  tree.ok("s6-svc -wD -O scan/a; s6-svscanctl -a scan");
  CHECK(listener.take() == "udOD");
  CHECK(tree.ok("s6-svstat -o up,wantedup,exitcode scan/a") == "false false 78");
  tree.write({{"scan/a/notification-fd", "3"}});
  CHECK(tree.run("s6-svc -wU -u scan/a").code == 1);
}

TEST_CASE("s6-svstat words each state as s6 does", "[service]") {
  Tree tree(
      {{"scan/a/run", script("echo >&5; exec sleep 1000")}, {"scan/a/down", ""}, {"scan/a/notification-fd", "5"}});
  CHECK(tree.ok("s6-svstat scan/a") == "down (not started yet) ");
  CHECK_THAT(tree.ok("s6-svc -wU -u scan/a; svstat scan/a"),
             Matches(R"(up \(pid (\d+) pgid \1\) \d+ seconds, normally down, ready \d+ seconds)"));
  CHECK_THAT(tree.ok("svc -pO scan/a; svscanctl -a scan; s6-svstat scan/a"),
             Contains("normally down, paused, want down, ready"));
  CHECK_THAT(tree.ok("rm scan/a/down; s6-svc -wD -d scan/a; s6-svstat -n scan/a"),
             Matches(R"(down \(signal 15\) \d+ seconds, normally up, ready \d+ seconds)"));
  CHECK(tree.ok("s6-svstat -uwNrpges -o signum,paused scan/a") == "false false true false -1 -1 -1 SIGTERM 15 false");
}

TEST_CASE("readiness comes with the first newline", "[service]") {
  Tree tree(
      {{"scan/a/run", script("printf almost >&3; echo up >$JOURNAL; read x <../../go; echo >&3; exec sleep 1000")},
       {"scan/a/notification-fd", "3\r\n"},
       {"scan/a/down", ""}});
  tree.ok("mkfifo go; s6-svc -u scan/a");
  tree.journal();
  CHECK(tree.run("s6-svwait -U -t 50 scan/a").code == 99);
  CHECK(tree.ok("echo >go; s6-svwait -U scan/a; s6-svstat -r scan/a; ls -A scan/a/event") == "true");
}

TEST_CASE("timeouts kill a deaf run and a slow finish", "[service]") {
  Tree tree({{"scan/a/run", announcing("trap '' TERM")},
             {"scan/a/finish", idle()},
             {"scan/a/down", ""},
             {"scan/a/timeout-kill", "20"},
             {"scan/a/timeout-finish", "20"}});
  tree.ok("s6-svc -u scan/a");
  tree.journal();
  CHECK(tree.ok("s6-svc -wD -d scan/a; s6-svstat -s scan/a") == "SIGKILL");
  CHECK_THAT(tree.read("output"), Contains("s6-supervise a: warning: finish has run for longer"));
}

TEST_CASE("down-signal and reload-signal are read when used", "[service]") {
  Tree tree({{"scan/a/run", idle()}});
  const auto death = [&](const std::string& letter) {
    return tree.ok("s6-svc -wu -u scan/a; s6-svc -wD -O" + letter + " scan/a; s6-svstat -s scan/a");
  };
  CHECK(death("l") == "SIGHUP");
  tree.write({{"scan/a/down-signal", "usr1"}, {"scan/a/reload-signal", "SIGUSR2\n"}});
  CHECK(death("d") == "SIGUSR1");
  CHECK(death("l") == "SIGUSR2");
  CHECK(death(" -s alrm") == "SIGALRM");
  tree.write({{"scan/a/down-signal", "SIGNOPE"}});
  CHECK(death("d") == "SIGTERM");
  CHECK_THAT(tree.read("output"), Contains("a: warning: invalid down-signal 'SIGNOPE'"));
}

TEST_CASE("the death tally keeps the latest deaths", "[service]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/max-death-tally", "2"}});
  tree.ok("for letter in t k h; do s6-svc -wu -u scan/a; s6-svc -wD -O$letter scan/a; done");
  CHECK_THAT(tree.ok("s6-svdt scan/a"), Matches("@[0-9a-f]{24} signal SIGKILL\n@[0-9a-f]{24} signal SIGHUP"));
  CHECK_THAT(tree.ok("s6-svdt -s -n 1 scan/a"), Matches("@[0-9a-f]{24} signal 1"));
  CHECK(tree.ok("s6-svdt-clear scan/a; s6-svdt scan/a").empty());
}

TEST_CASE("lock-fd makes a new instance wait for the old", "[service]") {
  Tree tree(
      {{"scan/a/run", announcing("test -e /proc/self/fd/7 || exit")}, {"scan/a/lock-fd", "7"}, {"scan/a/down", ""}});
  const pid_t holder =
      tree.start("exec s6-setlock scan/a/supervise/service-lock sh -c 'echo held >$JOURNAL; exec sleep 1000'");
  CHECK(tree.journal() == "held");
  tree.ok("s6-svc -wu -u scan/a; echo waiting >journal");
  kill(holder, SIGKILL);
  CHECK(tree.journal(2) == "waiting up");
}

TEST_CASE("flag-newpidns makes run the first process of a namespace", "[service][root]") {
  Tree tree({{"scan/a/run", script("echo $$ >$JOURNAL; exec sleep 1000")}, {"scan/a/flag-newpidns", ""}});
  CHECK(tree.journal() == "1");
}

TEST_CASE("a failed spawn names its cause and spares the other services", "[service]") {
  Tree tree({{"scan/a/run", "#!/usr/bin/python9\n"},
             {"scan/b/run", "#!/bin/sh\r\n"},
             {"scan/c/run", "true\n"},
             {"scan/d/", ""},
             {"scan/e/run", announcing()}});
  CHECK(tree.journal() == "up");
  const std::string output = tree.read("output");
  CHECK_THAT(
      output,
      Contains("s6-supervise a: warning: unable to spawn ./run: its interpreter /usr/bin/python9 does not exist"));
  CHECK_THAT(output, Contains("b: warning: unable to spawn ./run: its #! line ends in a carriage return"));
  CHECK_THAT(output, Contains("c: warning: unable to spawn ./run: it has no execute bit"));
  CHECK_THAT(output, Contains("d: warning: unable to spawn ./run: No such file"));
}

TEST_CASE("s6-supervise serves one directory until it is told to go", "[service]") {
  Scratch here({{"a/run", announcing()}});
  const pid_t supervisor = here.start("exec s6-supervise a");
  here.journal();
  CHECK(here.run("s6-supervise a").code == 100);
  SECTION("by SIGTERM") { kill(supervisor, SIGTERM); }
  SECTION("by command") { here.ok("s6-svc -xd a"); }
  SECTION("by deletion") { here.until("rm -r a"); }
  CHECK(here.wait(supervisor) == 0);
  CHECK(here.run("s6-svok a").code == 1);
}

TEST_CASE("clients exit with s6's codes", "[service]") {
  Scratch here({{"a/run", idle()}});
  for (const auto& [command, code] : std::map<std::string, int>{{"s6-svc", 100},
                                                                {"s6-svc -Z a", 100},
                                                                {"s6-svc -wz a", 100},
                                                                {"s6-svc -s SEGV a", 100},
                                                                {"s6-svc -T x a", 100},
                                                                {"s6-svc -u none", 111},
                                                                {"s6-svc -u a", 102},
                                                                {"s6-svstat a", 1},
                                                                {"s6-svstat -o colour a", 100},
                                                                {"s6-svscanctl -a a", 100},
                                                                {"s6-svscanctl -a none", 111},
                                                                {"s6-svwait a", 111},
                                                                {"s6-svwait", 0},
                                                                {"s6-svdt a", 111},
                                                                {"s6-svscan none", 111},
                                                                {"s6-svscan -d 9 a", 100}}) {
    CAPTURE(command);
    CHECK(here.run(command).code == code);
  }
}

}  // namespace senary::test
