// The scan directory: finding, pruning and stopping services, and their log pipes.
#include <csignal>

#include "senary/client/waiting.hpp"
#include "senary/sys/processes.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// A logger that copies its input to the journal and then says so.
std::string journal_logger() { return script("cat >$JOURNAL; echo end >$JOURNAL"); }

std::string saying_goodbye() { return script("trap 'echo bye; exit' TERM; echo hello; while :; do sleep 0.02; done"); }

}  // namespace

TEST_CASE("a scan is over when s6-svscanctl returns", "[scanner]") {
  Tree tree({{"model/run", idle()}, {"model/down", ""}});
  CHECK(tree.ok("for n in $(seq 100); do cp -a model scan/$n; s6-svscanctl -a scan; s6-svstat -u scan/$n; done >seen\n"
                "uniq seen") == "false");
}

TEST_CASE("the scanner skips dot names, follows links and knows a service by inode", "[scanner]") {
  Tree tree({{"scan/.a/run", idle()}, {"scan/b/run", idle()}, {"elsewhere/run", idle()}, {"scan/file", ""}});
  CHECK(tree.run("s6-svok scan/.a").code == 1);
  const std::string pid = tree.ok("s6-svwait scan/b; s6-svstat -p scan/b");
  tree.ok(
      "ln -s ../elsewhere scan/c; ln -s b scan/twice; mv scan/b scan/renamed; s6-svscanctl -an scan; s6-svwait scan/c");
  CHECK(tree.ok("s6-svstat -p scan/renamed") == pid);
}

TEST_CASE("a service that has left the directory runs until it is pruned", "[scanner]") {
  Tree tree({{"scan/a/run", saying_goodbye()}, {"scan/a/log/run", journal_logger()}});
  CHECK(tree.journal() == "hello");
  CHECK(tree.ok("mv scan/a gone; s6-svscanctl -a scan; s6-svstat -u gone") == "true");
  const auto logger = must(ServiceDir::open(tree.dir() + "/gone/log"));
  Waiter released = must(Waiter::start(logger, Goal::released));
  tree.ok("s6-svscanctl -n scan");
  CHECK(tree.journal(2) == "bye end");
  CHECK(released.wait(now() + patience) == Progress::reached);
  CHECK(tree.run("s6-svok gone").code == 1);
}

TEST_CASE("a deleted service is stopped with its logger, also behind a link and if deaf", "[scanner]") {
  Tree tree({{"far/a/run", script("trap '' TERM; echo $$; exec sleep 1000")},
             {"far/a/log/run", script("trap '' TERM; read pid; echo $pid $$ >$JOURNAL; exec sleep 1000")}});
  tree.ok("ln -s ../far/a scan/a; s6-svscanctl -a scan");
  const Strings pids = split(tree.journal());
  tree.ok("s6-svscanctl -a scan; rm -r far/a");
  tree.until(text("! test -e /proc/{} -o -e /proc/{}", pids.at(0), pids.at(1)));
}

TEST_CASE("a deletion also ends a service that holds up the scanner's stop", "[scanner]") {
  Tree tree({{"scan/a/run", script("trap 'echo deaf >$JOURNAL' TERM; echo up >$JOURNAL; while :; do sleep 1; done")}});
  tree.journal();
  tree.ok("s6-svscanctl -t scan");
  CHECK(tree.journal() == "deaf");
  tree.ok("rm -r scan/a");
  CHECK(tree.wait(tree.scanner()) == 0);
}

TEST_CASE("services are scheduled as the scanner was asked to be", "[scanner][root]") {
  const std::string launcher = GENERATE("env", "nice -n 5", "nice -n -5", "chrt -b 0");
  const std::string report = "echo $(nice) $(cut -d' ' -f41 /proc/$$/stat) $(grep -s slice /proc/$$/sched)";
  Tree tree({{"scan/a/run", script(report + " >$JOURNAL; exec sleep 1000")}, {"report", script(report)}},
            launcher + " s6-svscan");
  CHECK(tree.journal() == tree.ok(launcher + " ./report"));
}

TEST_CASE("a service that is let go of but still listed is supervised again", "[scanner]") {
  Tree tree({{"scan/a/run", script("echo up >$JOURNAL; exec sleep 1000")}});
  tree.journal();
  tree.ok("s6-svc -xd scan/a");
  CHECK(tree.journal() == "up");
}

TEST_CASE("a deleted supervise directory is remade at the next scan", "[scanner]") {
  Tree tree({{"scan/a/run", idle()}});
  const std::string pid = tree.ok("s6-svwait scan/a; s6-svstat -p scan/a");
  const std::string victim = GENERATE("supervise/control", "supervise");
  CHECK(tree.ok("rm -r scan/a/" + victim + "; s6-svscanctl -a scan; s6-svstat -p scan/a; s6-svc -wD -d scan/a") == pid);
}

TEST_CASE("a broken service is named and the others are supervised", "[scanner]") {
  Tree tree({{"scan/a/run", idle()},
             {"scan/a/supervise", "a file"},
             {"scan/b/run", idle()},
             {"scan/much-too-long-a-name/run", idle()}},
            "s6-svscan -L 11");
  tree.ok("s6-svwait scan/b");
  CHECK_THAT(tree.read("output"),
             Contains("unable to supervise a: unable to open supervise") && Contains("much-too-long-a-name"));
  CHECK(tree.run("s6-svscan scan").code == 100);
}

TEST_CASE("a prune spares a service whose entry cannot be inspected", "[scanner][root]") {
  Tree tree({{"scan/", ""}, {"private/a/run", idle()}},
            "setpriv --bounding-set -dac_override,-dac_read_search s6-svscan");
  tree.ok("ln -s ../private/a scan; s6-svscanctl -a scan; s6-svwait scan/a");
  CHECK(tree.ok("chmod 0 private; s6-svscanctl -an scan; s6-svstat -o up,wantedup scan/a") == "true true");
  CHECK_THAT(tree.read("output"), Contains("unable to inspect a: Permission denied"));
}

TEST_CASE("a new service waits for a logger that another supervisor still holds", "[scanner]") {
  Tree tree({{"scan/", ""},
             {"a/run", script("echo hello; exec sleep 1000")},
             {"a/log/run", journal_logger()},
             {"a/log/down", ""}});
  tree.start("exec s6-supervise a/log");
  tree.until("s6-svok a/log");
  tree.ok("ln -s ../a scan; s6-svscanctl -a scan");
  CHECK_THAT(tree.read("output"), Contains("unable to supervise a: log: another supervisor"));
  REQUIRE(tree.run("s6-svok a").code == 1);
  tree.ok("rm a/log/down; s6-svc -x a/log");
  CHECK(tree.journal() == "hello");
}

TEST_CASE("no line is lost while the logger is down", "[scanner]") {
  Tree tree({{"scan/a/run", script("seq 3; echo sent >$JOURNAL; exec sleep 1000")},
             {"scan/a/log/run", journal_logger()},
             {"scan/a/log/down", ""}});
  CHECK(tree.journal() == "sent");
  tree.ok("s6-svc -u scan/a/log");
  CHECK(tree.journal(3) == "1 2 3");
}

TEST_CASE("an on-demand logger lives only while there is something to log", "[scanner]") {
  Tree tree({{"scan/a/run", saying_goodbye()},
             {"scan/a/down", ""},
             {"scan/a/log/run", journal_logger()},
             {"scan/a/log/flag-on-demand", ""}});
  for (int round = 0; round < 3; ++round) {
    CHECK(tree.ok("s6-svwait -D scan/a/log; s6-svstat -uw scan/a/log; s6-svc -u scan/a") == "false true");
    CHECK(tree.journal() == "hello");
    tree.ok("s6-svc -d scan/a");
    CHECK(tree.journal(2) == "bye end");
  }
}

TEST_CASE("an on-demand logger ends although a leftover process holds the pipe", "[scanner]") {
  Tree tree({{"scan/a/run", script("sleep 1000 & echo hello; exit 1")},
             {"scan/a/finish", script("exit 125")},
             {"scan/a/log/run", script("exec cat >$JOURNAL")},
             {"scan/a/log/flag-on-demand", ""}});
  CHECK(tree.journal() == "hello");
  tree.ok("s6-svwait -D scan/a/log");
}

TEST_CASE("stopping the scanner drains loggers and then runs finish", "[scanner]") {
  Tree tree({{"scan/a/run", saying_goodbye()},
             {"scan/a/log/run", journal_logger()},
             {"scan/b/run", idle()},
             {"scan/.s6-svscan/finish", script("echo finish >$JOURNAL; exit 9")}});
  tree.journal();
  SECTION("by signal") { kill(tree.scanner(), SIGTERM); }
  SECTION("by command") { tree.ok("s6-svscanctl -t scan"); }
  CHECK(tree.journal(3) == "bye end finish");
  CHECK(tree.wait(tree.scanner()) == 9);
}

TEST_CASE("an abort leaves the services running, and a signal script replaces the signal's action", "[scanner]") {
  Tree tree(
      {{"scan/a/run", idle()}, {"scan/.s6-svscan/SIGTERM", script("echo diverted >$JOURNAL; s6-svscanctl -b .")}});
  const std::string pid = tree.ok("s6-svwait scan/a; s6-svstat -p scan/a");
  kill(tree.scanner(), SIGTERM);
  CHECK(tree.journal() == "diverted");
  CHECK(tree.wait(tree.scanner()) == 0);
  CHECK_FALSE(inspect_process(std::stoi(pid)).value().inert);
}

TEST_CASE("the scanner's own scripts get the guarded PATH", "[scanner][root]") {
  const std::string report = script("echo $PATH >$JOURNAL");
  Tree tree({{"scan/.s6-svscan/SIGUSR1", report},
             {"scan/.s6-svscan/finish", report},
             {"state/s6/container_environment/SENARY_USER_PATH", "/opt/data:/bin"},
             {"state/s6/container_environment/PATH", "/bin:/opt/data"}});
  kill(tree.scanner(), SIGUSR1);
  CHECK(tree.journal() == "/bin:/opt/data");
  kill(tree.scanner(), SIGTERM);
  CHECK(tree.journal() == "/bin:/opt/data");
}

TEST_CASE("an idle scanner does not wake up", "[scanner]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/log/run", script("exec cat")}, {"scan/a/log/flag-on-demand", ""}});
  tree.ok("s6-svwait scan/a");
  // The fourth argument of the wait is its timeout, which must be -1.
  tree.until(text("grep -Eq '^[0-9]+ 0x[0-9a-f]+ 0x[0-9a-f]+ 0x40 0xf{{8}}' /proc/{}/syscall", tree.scanner()));
}

}  // namespace senary::test
