// Containers that really run out of space, pids, descriptors and readers.
#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const Strings small_run{"size=1m", "nr_inodes=300"};
const std::string fill_blocks = "cat /dev/zero >/run/full 2>/dev/null || test -s /run/full";
const std::string fill_inodes = "for i in $(seq 300); do true >/run/full$i || break; done 2>/dev/null; test $i -lt 300";

/// A CMD that takes every pid. The inner shell dies of its failed fork, and the outer one fills its place.
const Strings pid_hog{"/init", "sh", "-c",
                      "sh -c 'for i in $(seq 100); do sleep 1000 & done'; sleep 1000 & echo full >/journal; wait"};

/// Reports +NAME, and needs no pid but its own.
Files lone_longrun(std::string_view name) {
  return {{"notification-fd", "3"}, {"run", script(text("echo +{} >/journal; echo >&3; exec sleep 1000", name))}};
}

Files chain() { return longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a"); }

void boot_many(int count, unsigned descriptor_limit) {
  Files files;
  for (int index = 0; index < count; ++index) {
    files.merge(longrun(text("s{}", index), {{"notification-fd", "3"},
                                             {"run", script("echo $1 >>/tmp/started; echo >&3; exec sleep 1000")}}));
  }
  Container box(files, {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}, .descriptor_limit = descriptor_limit});
  // A busy machine may need more than one wait's patience for the whole boot.
  for (int started = 1; started < count; started += 700) box.until(text("test $(wc -l </tmp/started) -ge {}", started));
  CHECK(box.journal() == "cmd");
  CHECK(box.ok("wc -l </tmp/started; sort -u /tmp/started | wc -l") == text("{0}\n{0}", count));
  CHECK(std::stoi(box.ok("ls /proc/1/fd >/tmp/fds; wc -l </tmp/fds")) < 3 * count + 50);
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), !Contains("unable"));
}

}  // namespace

TEST_CASE("services stay controllable while /run is full, and a new one starts once it is freed",
          "[exhaustion][root]") {
  const std::string fill = GENERATE(fill_blocks, fill_inodes);
  CAPTURE(fill);
  Container box(chain(), {.run_mount = small_run});
  CHECK(box.journal(3) == "+a +b cmd");
  box.ok("mkdir /run/service/.new; printf '#!/bin/sh\\necho $$ >>/tmp/new; exec sleep 1000' >/run/service/.new/run");
  box.ok(fill + "; cd /run/service; chmod +x .new/run; mv .new new; s6-svscanctl -a .");

  box.ok("s6-svc -wR -T 15000 -r /run/service/a");
  CHECK(box.journal(2) == "-a +a");
  box.ok("s6-rc -d change a");
  CHECK(box.journal(2) == "-b -a");
  CHECK(box.ok("s6-svstat -o up /run/service/a") == "false");
  box.ok("s6-rc -u change b");
  CHECK(box.journal(2) == "+a +b");

  box.ok("rm /run/full*");
  box.until("test -s /tmp/new; test $(s6-svstat -p /run/service/new) = $(cat /tmp/new)");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-b -a");
}

TEST_CASE("shutdown keeps its order when /run fills up and is freed on the way", "[exhaustion][root]") {
  const std::string fill = GENERATE(fill_blocks, fill_inodes);
  CAPTURE(fill);
  Container box(oneshot("free", {{"up", ""}, {"down", "sh -c \"rm /run/full*\""}}, "b") + chain() +
                    longrun("c", reporting_longrun("c"), "free") +
                    oneshot("fill", {{"up", ""}, {"down", "/fill"}}, "c") +
                    Files{{"fill", script(fill + " && echo filled >/journal")}},
                {.run_mount = small_run});
  CHECK(box.journal(4) == "+a +b +c cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "filled -c -b -a");
}

TEST_CASE("at the pid limit, the pid of one stopped service serves every script of the shutdown",
          "[exhaustion][root]") {
  Container box(oneshot("first", reporting_oneshot("first")) +
                    longrun("a", lone_longrun("a") + Files{{"finish", script("echo -a >/journal")}}, "first") +
                    Files{{"etc/cont-finish.d/1", script("echo one >/journal")},
                          {"etc/cont-finish.d/2", script("echo two >/journal")}},
                {.args = pid_hog, .pid_limit = 40});
  CHECK(box.journal(3) == "+first +a full");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-a -first one two");
}

TEST_CASE("with no pid to be had, shutdown names the scripts that it could not run, and ends", "[exhaustion][root]") {
  Container box(oneshot("a", reporting_oneshot("a")) + Files{{"etc/cont-finish.d/late", script("true")}},
                {.args = pid_hog, .pid_limit = 40});
  CHECK(box.journal(2) == "+a full");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), Contains("unable to stop service a") && Contains("cont-finish: warning"));
}

TEST_CASE("more oneshots than pids take turns", "[exhaustion][root]") {
  Files files;
  for (int index = 0; index < 60; ++index) files.merge(oneshot(text("s{}", index), {{"up", "sleep 0.2"}}));
  Container box(files, {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}, .pid_limit = 30});
  CHECK(box.journal() == "cmd");
  CHECK(box.stop() == 0);
}

TEST_CASE("when descriptors run out, new services are refused by name and the others keep restarting",
          "[exhaustion][root]") {
  const auto [prefix, has_logger] = GENERATE(table<int, bool>({{0, true}, {1, false}}));
  CAPTURE(prefix, has_logger);
  Files files = longrun("a", lone_longrun("a"));
  for (int index = 0; index < 60; ++index) {
    files[text("slots/s{}/run", index)] = idle();
    if (has_logger) files[text("slots/s{}/log/run", index)] = script("exec cat");
  }
  Container box(files, {.env = {text("SENARY_LOG_PREFIX={}", prefix)}, .descriptor_limit = 160});
  CHECK(box.journal(2) == "+a cmd");
  box.ok("cp -r /slots/* /run/service; s6-svscanctl -a /run/service");
  box.await_log("the limit of 160 open descriptors is reached");
  CHECK_THAT(box.log(), Contains("unable to supervise s"));

  const std::string all_admitted_run = "for s in /run/service/s*; do ! s6-svok $s || s6-svwait -t 15000 $s; done";
  box.ok(all_admitted_run);
  box.ok("s6-svc -wR -T 15000 -k /run/service/a");
  CHECK(box.journal() == "+a");

  // Room that comes free goes to those that were refused.
  box.ok("cd /run/service; mkdir ../gone; mv $(for s in s*; do ! s6-svok $s || echo $s; done) ../gone");
  box.ok("s6-svscanctl -an /run/service");
  box.until("for s in /run/service/s*; do s6-svok $s && exit; done; false");
  CHECK(box.stop() == 0);
}

TEST_CASE("300 services boot and stop under a limit of 1,400 descriptors", "[exhaustion][root]") {
  boot_many(300, 1400);
}

TEST_CASE("2,000 services boot and stop under a limit of 16,384 descriptors", "[.][thousands][root]") {
  boot_many(2000, 16384);
}

TEST_CASE("a log that nobody reads stops no restart, transition or shutdown", "[exhaustion][root]") {
  const std::string variable = GENERATE(as<std::string>(), "SENARY_LOG_PREFIX=0", "SENARY_LOG_PREFIX=1");
  CAPTURE(variable);
  // The crashes make the supervisor itself write to the log.
  Container box(chain() + longrun("flood", {{"run", script("exec yes")}}) +
                    longrun("crash", {{"run", script("echo nonsense >timeout-finish; echo >>/tmp/crashes")},
                                      {"finish", script("true")},
                                      {"restart-backoff", "5 5"}}),
                {.env = {variable}, .descriptor_limit = 128, .console = Console::unread_pipe});
  CHECK(box.journal(3) == "+a +b cmd");
  box.until("grep -q pipe_write /proc/$(pidof yes)/wchan");
  box.ok(": >/tmp/crashes");
  box.until("test $(wc -l </tmp/crashes) -ge 100");
  box.ok("s6-rc -d change a; s6-rc -u change b");
  CHECK(box.journal(4) == "-b -a +a +b");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-b -a");
}

}  // namespace senary::test
