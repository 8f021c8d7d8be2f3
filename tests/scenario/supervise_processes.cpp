// SENARY_SUPERVISE_PROCESSES: a process `s6-supervise NAME` for each service.
#include <csignal>

#include "senary/sys/processes.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string scanner = "env SENARY_SUPERVISE_PROCESSES=1 s6-svscan";
const std::string title = "$(xargs -0 </proc/$PPID/cmdline)/$(cat /proc/$PPID/comm)";

const Files telling{{"scan/a/run", script("echo $$ $PPID >$JOURNAL; exec sleep 1000")},
                    {"scan/a/finish", script("echo $1 $2 $PPID >$JOURNAL")}};

struct Run {
  std::string pid;
  std::string parent;
};

Run next_run(Place& place) {
  const Strings pids = split(place.journal());
  return {.pid = pids.at(0), .parent = pids.at(1)};
}

}  // namespace

TEST_CASE("one s6-supervise is the parent of every run and finish, until the service is let go of", "[supervise]") {
  Tree tree(telling, scanner);
  const Run first = next_run(tree);
  const std::string described = text("xargs -0 </proc/{0}/cmdline; cat /proc/{0}/comm", first.parent);
  CHECK(tree.ok("s6-svwait -u scan/a; s6-svstat -p scan/a") == first.pid);
  tree.ok("s6-svc -wD -d scan/a");
  CHECK(tree.journal() == "256 15 " + first.parent);
  CHECK(tree.ok(described) == "s6-supervise a\ns6-supervise");
  tree.until(text("test -z \"$(cat /proc/{0}/task/{0}/children)\"", first.parent));
  tree.ok("s6-svc -u scan/a");
  CHECK(next_run(tree).parent == first.parent);
  tree.ok("mv scan/a gone; s6-svscanctl -an scan");
  tree.until("test ! -e /proc/" + first.parent);
}

TEST_CASE("without the variable the scanner is the parent", "[supervise]") {
  Tree tree(telling, "env SENARY_SUPERVISE_PROCESSES=0 s6-svscan");
  CHECK(next_run(tree).parent == text("{}", tree.scanner()));
}

TEST_CASE("s6-supervise has the present name of its service, whatever that is", "[supervise]") {
  Tree tree({{"scan/a/run", script(text("echo \"{}\" >$JOURNAL; exec sleep 1000", title))}}, scanner);
  CHECK(tree.journal() == "s6-supervise a/s6-supervise");
  tree.ok("mv scan/a 'scan/--b c'; s6-svscanctl -a scan; s6-svc -wD -d scan/*c; s6-svc -u scan/*c");
  CHECK(tree.journal() == "s6-supervise --b c/s6-supervise");
}

TEST_CASE("a signal to s6-supervise does not disturb its service", "[supervise]") {
  const std::string signal = GENERATE("TERM", "HUP", "INT", "QUIT", "STOP", "KILL");
  CAPTURE(signal);
  Tree tree(telling, scanner);
  const Run first = next_run(tree);
  tree.ok(text("s6-svwait -u scan/a; kill -{} {}", signal, first.parent));
  if (signal == "KILL") tree.until("test ! -e /proc/" + first.parent);
  CHECK(tree.ok("s6-svstat -p scan/a") == first.pid);
  tree.ok("kill -USR1 " + first.pid);
  const Strings finish = split(tree.journal());
  CHECK(finish.at(1) == text("{}", SIGUSR1));
  const Run second = next_run(tree);
  CHECK(second.parent == finish.at(2));
  CHECK((second.parent == first.parent) == (signal != "KILL"));
  CHECK(tree.ok(text("cat /proc/{}/comm", second.parent)) == "s6-supervise");
}

TEST_CASE("a service never runs twice, however its s6-supervise is killed", "[supervise]") {
  Tree tree({{"scan/a/run", script("exec 9>../../lock; flock -n 9 || echo twice >$JOURNAL; exec sleep 1000")}},
            scanner);
  const pid_t killer = tree.start(
      text("while :; do for pid in $(cat /proc/{0}/task/{0}/children); do\n"
           "  ! grep -qs '^s6-supervise' /proc/$pid/comm || {{ kill -KILL $pid && touch killed; }} || true; done; done",
           tree.scanner()));
  tree.until("test -e killed");
  tree.ok("for n in $(seq 20); do s6-svc -wD -d scan/a; s6-svc -wu -u scan/a; done");
  kill(killer, SIGKILL);
  tree.ok("s6-svc -wD -d scan/a; flock -n lock true");
  CHECK(tree.rest_of_journal().empty());
}

TEST_CASE("a script gets the same surroundings from s6-supervise as from the scanner", "[supervise][root]") {
  const std::string look =
      "{ id; env | grep -v 'SUPERVISE_PROCESSES\\|JOURNAL\\|PWD' | sort; ls /proc/$$/fd; ulimit -n; umask\n"
      "grep '^Sig[BI]' /proc/self/status; test $(cut -d' ' -f6 /proc/$$/stat) = $$ && echo leader; } >&7\n"
      "echo >&3; exec sleep 1000";
  const std::string user = GENERATE("", "nobody");
  Files files{{"scan/a/run", script(look)}, {"scan/a/notification-fd", "3"}, {"scan/a/lock-fd", "4"}};
  if (!user.empty()) files["scan/a/run-as"] = user;
  Strings seen;
  for (const char* value : {"0", "1"}) {
    Tree tree(files, text("env SENARY_SUPERVISE_PROCESSES={} 7>seen s6-svscan", value));
    seen.push_back(tree.ok("s6-svwait -U scan/a; sed \"s|$PWD||g\" seen"));
  }
  CHECK_THAT(seen[0], Contains("leader"));
  CHECK(seen[1] == seen[0]);
}

TEST_CASE("under /init every kind of service has its s6-supervise, and the stop keeps its order", "[supervise][root]") {
  const std::string telling_title = script(text("echo \"{}\" >/tmp/$(echo $1 | tr / -); exec cat", title));
  Container box(longrun("db", reporting_longrun("db")) + longrun("web", reporting_longrun("web"), "db") +
                    Files{{"etc/services.d/old/run", script(text("echo \"{}\" >/tmp/old; exec sleep 1000", title))},
                          {"etc/services.d/old/log/run", telling_title}},
                {.env = {"SENARY_SUPERVISE_PROCESSES=1"}});
  REQUIRE(box.journal(3) == "+db +web cmd");
  box.until("test -s /tmp/old -a -s /tmp/old-log");
  CHECK(box.ok("cat /tmp/old /tmp/old-log") == "s6-supervise old/s6-supervise\ns6-supervise old/log/s6-supervise");
  const std::string find = "for p in /proc/[0-9]*; do if grep -qs '^s6-supervise' $p/comm; then ";
  CHECK(box.ok(find + "xargs -0 <$p/cmdline; fi; done | sort") ==
        "s6-supervise db\ns6-supervise old\ns6-supervise old/log\ns6-supervise web");
  box.ok(text("{} kill -{} ${{p#/proc/}}; fi; done", find, GENERATE("TERM", "STOP", "KILL")));
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-web -db");
  CHECK_THAT(box.log(), !Contains("warning"));
}

}  // namespace senary::test
