#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// `slot DIR` makes a service that is down. Its scripts and its logger's each tell their uid.
const Files tools{
    {"usr/bin/slot", script("mkdir -p $1/log; cp /model/run /model/finish $1; cp /model/log $1/log/run\n"
                            "touch $1/down $1/log/down")},
    {"model/run", script("echo run=$(id -u) >/journal")},
    {"model/finish", script("echo finish=$(id -u) >/journal")},
    {"model/log", script("echo log=$(id -u) >/journal")},
};

/// Has booted and given its scan directory to hermes.
struct Delegated : Container {
  explicit Delegated(const Files& files = {}) : Container(tools + files) {
    REQUIRE(journal() == "cmd");
    ok("senary delegate hermes; mkdir -m 700 /vault; echo hush_hush >/vault/secret");
  }

  void as_hermes(const std::string& commands) {
    const Outcome outcome = run_as(hermes, "cd /run/service; " + commands);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
  }
};

void scan_for(Place& place, const std::string& name) {
  place.ok("s6-svscanctl -a /run/service");
  place.until(text("s6-svok /run/service/{0}; s6-svok /run/service/{0}/log", name));
}

/// Runs each script of a slot once.
std::string uids_of(Place& place, const std::string& name) {
  scan_for(place, name);
  place.ok("s6-svc -o /run/service/" + name);
  const std::string own = place.journal(2);
  place.ok(text("s6-svc -o /run/service/{}/log", name));
  return own + ' ' + place.journal();
}

const std::string all_root = "run=0 finish=0 log=0";
const std::string all_hermes = "run=10000 finish=10000 log=10000";
const std::string logger_only = "run=0 finish=0 log=10000";

}  // namespace

TEST_CASE("a delegated service runs as root only if it is root's alone", "[trust][root]") {
  const std::vector<std::pair<std::string, std::string>> changes{
      {"true", all_root},
      {"chown -R hermes $d", all_hermes},
      {"chown hermes $d; chmod 777 $d/log", all_hermes},
      {"chown hermes $d/run", all_hermes},
      {"chown hermes $d/finish", all_hermes},
      {"chmod o+w $d", all_hermes},
      {"chmod 1777 $d", all_hermes},
      {"chmod o+w $d/run", all_hermes},
      {"chgrp video $d/finish; chmod g+w $d/finish", all_hermes},
      {"chown hermes $d/log", logger_only},
      {"chown hermes $d/log/run", logger_only},
      {"chmod o+w $d/log/run", logger_only},
      {"ln -sf /model/run $d/run", all_root},
      {"ln -sf /model/run $d/run; chown -h hermes $d/run", all_hermes},
      {"cp /model/run /opt/data; ln -sf /opt/data/run $d/run", all_hermes},
      {"ln -s /tmp/not-yet $d/health-check", all_hermes},
      {"echo hermes >$d/run-as; chown hermes $d/run-as", all_hermes},
      {"mv $d /run/real1; ln -s /run/real1 $d", all_root},
      {"mv $d /run/real2; ln -s /run/real2 $d; chown -h hermes $d; chmod 777 $d/ $d/log", all_hermes},
      {"mv $d /run/real3; ln -s /run/real3 /run/link3; ln /run/link3 $d", all_hermes},
      {"chown -R nobody $d", "run=65534 finish=65534 log=65534"},
      {"chown -R 4242 $d", "run=4242 finish=4242 log=4242"},
  };
  Delegated box;
  int count = 0;
  for (const auto& [change, expected] : changes) {
    INFO(change);
    const std::string name = text("s{}", ++count);
    box.ok(text("d=/run/service/{}; slot $d; {}", name, change));
    CHECK(uids_of(box, name) == expected);
  }
}

TEST_CASE("a user's link gets none of root's scripts run as root", "[trust][root]") {
  Delegated box;
  box.ok("slot /run/dormant; rm /run/dormant/down");
  box.as_hermes("ln -s /run/dormant borrowed; s6-svscanctl -a .");
  box.await_log("unable to supervise borrowed");
  CHECK(box.ok("ls /run/dormant") == "finish\nlog\nrun");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("ownership and groups are judged again at each spawn", "[trust][root]") {
  Delegated box(Files{{"model/run", script("echo $(id -u):$(id -G | tr ' ' '\\n' | sort -n | xargs) >/journal")}});
  box.ok("slot /run/service/a; rm /run/service/a/finish");
  scan_for(box, "a");
  const auto once = [&](const std::string& change) {
    box.ok(change + "; s6-svwait -D /run/service/a; s6-svc -o /run/service/a");
    return box.journal();
  };
  CHECK(once("true") == "0:0");
  CHECK(once("chown hermes /run/service/a/run") == "10000:44 10000");
  CHECK(once("echo docker:x:999:hermes >>/etc/group") == "10000:44 999 10000");
}

TEST_CASE("a user's run-as cannot name another user or a foreign group", "[trust][root]") {
  Delegated box;
  for (const std::string who : {"root", "hermes:root"}) {
    box.as_hermes(text("slot {0}; echo {0} >{0}/run-as; rm {0}/finish", who));
    scan_for(box, who);
    box.as_hermes("s6-svc -o " + who);
    box.await_log(who + ": warning: run-as is refused");
  }
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("links in supervise/ and event/ make root write nothing", "[trust][root]") {
  Delegated box;
  box.ok("mkdir /run/kept; echo intact >/run/kept/file; mkfifo -m 600 /run/kept/fifo");
  const std::string listener = "event/ftrig1:@400000000000000000000000:abcdef";
  const std::string look = "cd /run/kept; stat -c '%n %u %a %s' *; cat file";
  const std::string before = box.ok(look);
  // Root makes the links, since the kernel may keep the user from making hard ones.
  for (const std::string link : {"ln -s", "ln"}) {
    const std::string name = link == "ln" ? "hard" : "soft";
    box.ok(
        text("cd /run/service; slot {0}; cd {0}; mkdir supervise event; chown -R hermes .\n"
             "for f in status status.new history history.new death_tally death_tally.new; do\n"
             "  {1} /run/kept/file supervise/$f; done; {1} /run/kept/fifo {2}\n"
             "exec 3<>/run/kept/fifo; s6-svscanctl -a ..; until s6-svok .; do sleep 0.01; done\n"
             "s6-svc -wD -o .; echo end >&3; read -r heard <&3; test $heard = end",
             name, link, listener));
    CHECK(box.journal(2) == "run=10000 finish=10000");
  }
  int count = 0;
  for (const char* plant : {"ln -s /run/kept/file supervise/lock", "ln -s /run/kept/new supervise/lock",
                            "ln /run/kept/file supervise/lock", "ln -s /run/kept/fifo supervise/control",
                            "ln /run/kept/fifo supervise/control", "rmdir supervise; ln -s /run/kept supervise",
                            "rmdir supervise; ln -s /run/kept/new supervise", "ln -s /run/kept/new event"}) {
    for (const char* share : {"chown -h hermes . supervise", "chmod 777 ."}) {
      INFO(plant << "; " << share);
      const std::string name = text("s{}", ++count);
      box.ok(
          text("cd /run/service; slot .new; cd .new; mkdir supervise; {}; {}\n"
               "find . -type l -exec chown -h hermes {{}} +; cd ..; mv .new {}; s6-svscanctl -a .",
               plant, share, name));
      box.await_log(text("unable to supervise {}:", name));
    }
  }
  CHECK(box.ok(look) == before);
}

TEST_CASE("root's clients and its shutdown follow no user's link to root's files", "[trust][root]") {
  Delegated box;
  box.ok("mkdir /run/kept; mkfifo -m 600 /run/kept/fifo /run/kept/control; touch -d 2001-01-01 /run/kept");
  box.as_hermes("slot a; slot b; slot c");
  for (const char* name : {"a", "b", "c"}) scan_for(box, name);
  box.as_hermes(
      "ln -sf /run/kept/fifo a/supervise/control; mv b/event b/old; ln -s /run/kept b/event\n"
      "mv c/supervise c/moved; ln -s moved c/supervise");
  CHECK_THAT(box.run("exec 3<>/run/kept/fifo; s6-svc -d /run/service/a").err, Contains("link of uid 10000"));
  CHECK_THAT(box.run("s6-svwait -t 1000 -d /run/service/b").err, Contains("link of uid 10000"));
  CHECK(box.ok("date -r /run/kept +%Y") == "2001");
  box.ok("s6-svc -o /run/service/c");
  CHECK(box.journal(2) == "run=10000 finish=10000");

  box.ok(
      "mkdir /etc/cont-finish.d; printf '#!/bin/sh\\ndate -r /run/kept +%%Y >/journal' >/etc/cont-finish.d/1\n"
      "chmod +x /etc/cont-finish.d/1");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "2001");
}

TEST_CASE("a setting that links to a file the user cannot read is not read", "[trust][root]") {
  Delegated box;
  int count = 0;
  for (const char* share : {"chown hermes $d; chmod 777 $d/log", "chmod 777 $d"}) {
    const std::string name = text("s{}", ++count);
    box.ok(text("d=/run/service/{}; slot $d; {}", name, share));
    box.as_hermes(
        text("for f in condition-env notification-fd timeout-finish; do ln -s /vault/secret {}/$f; done", name));
    CHECK(uids_of(box, name) == all_hermes);
    box.await_log(name + ": warning: unable to read condition-env: Permission denied");
  }
  CHECK_THAT(box.log() + box.ok("cat /run/service/s?/supervise/history || true"), !Contains("hush_hush"));
}

TEST_CASE("pipe-to does not cross between root and a user", "[trust][root]") {
  Delegated box;
  box.ok("cd /run/service; slot source; rm -r source/log source/finish; echo sink >source/pipe-to");
  box.as_hermes("slot sink; touch sink/flag-piped-input; slot mine; rm -r mine/log; echo sink >mine/pipe-to");
  scan_for(box, "sink");
  box.until("cd /run/service; s6-svc -o source; s6-svc -o mine");
  box.await_log("pipe-to names a user's service");
  box.await_log("pipe-to is refused in a user's service");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("scripts run only from the .s6-svscan that was opened at start", "[trust][root]") {
  Delegated box;
  box.ok("cp /model/run /run/service/.s6-svscan/SIGUSR1");
  box.as_hermes(
      "mv .s6-svscan .old; mkdir .s6-svscan; for f in SIGUSR1 SIGTERM finish; do cp /model/log .s6-svscan/$f; done");
  box.signal(SIGUSR1);
  CHECK(box.journal() == "run=0");
  box.ok("cd /run/service/.old; cp /model/run SIGTERM; chown hermes SIGTERM");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), Contains("refusing to run .s6-svscan/SIGTERM"));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("root's services still run as root after delegation", "[trust][root]") {
  const Files service{{"run", script("[ ! -e /vault ] || echo $1=$(id -u) >/journal; exec sleep 1000")}};
  Delegated box(longrun("web", service) + Files{{"etc/services.d/old/run", service.at("run")}});
  for (const std::string name : {"web", "old"}) {
    box.as_hermes(text("s6-svc -wd -d {0}; s6-svc -u {0}", name));
    CHECK(box.journal() == name + "=0");
    CHECK_THAT(box.run_as(hermes, text("touch /run/service/{}/supervise/x", name)).err, Contains("Permission denied"));
  }
}

TEST_CASE("s6-svscan runs slots as their owners only with --run-as-owner", "[trust][root]") {
  const bool asked = GENERATE(true, false);
  Container box(tools, {.args = {"sh", "-c",
                                 text("mkdir /run/service; chown hermes /run/service\n"
                                      "exec s6-svscan {} /run/service",
                                      asked ? "--run-as-owner" : "")}});
  box.until("s6-svscanctl -a /run/service");
  box.ok("cd /run/service; slot roots; slot users; chown -R hermes users");
  CHECK(uids_of(box, "roots") == all_root);
  CHECK(uids_of(box, "users") == (asked ? all_hermes : all_root));
}

TEST_CASE("with no delegate to run it as, a script that others can write is refused", "[trust][root]") {
  Container box(tools);
  REQUIRE(box.journal() == "cmd");
  box.ok("cd /run/service; chmod 1777 .; slot a; rm a/finish; chmod o+w a/run");
  scan_for(box, "a");
  box.ok("s6-svc -o /run/service/a");
  box.await_log("refusing to run as root");
  CHECK(box.rest_of_journal().empty());
}

}  // namespace senary::test
