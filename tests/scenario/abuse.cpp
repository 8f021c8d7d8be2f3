// Floods, garbage and storms, beside a bystander that must stay controllable.
#include <unistd.h>

#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Files bystander() { return {{"scan/bystander/run", script("echo $$ >>../../starts; exec sleep 1000")}}; }

/// The bystander has run once, undisturbed, and can be stopped and started.
void check_bystander(Tree& tree) {
  tree.until("test -s starts");
  CHECK(tree.ok("s6-svwait scan/bystander; s6-svstat -p scan/bystander") == tree.ok("cat starts"));
  tree.ok("s6-svc -wD -T 15000 -d scan/bystander");
  // The supervisor tells of a death just before it reaps.
  tree.until("! kill -0 $(cat starts)");
  tree.ok("rm starts; s6-svc -wu -T 15000 -u scan/bystander");
}

/// A service that writes `twice` to the journal if an earlier instance is alive.
std::string exclusive() {
  return script(
      "{ read -r old <held && kill -0 $old; } 2>/dev/null && echo twice >$JOURNAL\n"
      "echo $$ >held; exec sleep 1000");
}

}  // namespace

TEST_CASE("a flood on a service's FIFO starves nobody and starts nothing twice", "[abuse]") {
  const std::string source = GENERATE(as<std::string>(), "yes du", "yes ukpcr", "cat /dev/zero", "cat garbage");
  CAPTURE(source);
  std::mt19937 random(1);
  std::string garbage(50000, '\0');
  for (char& byte : garbage) byte = static_cast<char>(random());
  Tree tree(bystander() + Files{{"scan/a/run", exclusive()}, {"garbage", garbage}});
  const pid_t flood = tree.start(text("exec 3>scan/a/supervise/control; echo on >$JOURNAL; exec {} >&3", source));
  CHECK(tree.journal() == "on");
  check_bystander(tree);
  kill(flood, SIGKILL);
  const int ending = tree.wait(flood);
  // The garbage runs out, but every other flood must have lasted until now.
  if (source != "cat garbage") CHECK(ending == 128 + SIGKILL);
  tree.until("s6-svc -wu -T 1000 -cu scan/a");
  CHECK(tree.rest_of_journal().empty());
}

TEST_CASE("a flood on the scanner's FIFO holds up neither commands, new services nor the end", "[abuse][root]") {
  const std::string source = GENERATE(as<std::string>(), "yes a", "cat /dev/zero");
  CAPTURE(source);
  Files files =
      longrun("a", reporting_longrun("a")) + Files{{"new/run", script("echo new >/journal; exec sleep 1000")}};
  for (int index = 0; index < 30; ++index) files.merge(definition(text("s{}", index), "longrun", {{"run", idle()}}));
  Container box(files);
  CHECK(box.journal(2) == "+a cmd");
  box.ok(
      text("ln -s nowhere /run/service/broken; {} >/run/service/.s6-svscan/control 2>/dev/null & echo $! >/tmp/flood",
           source));
  box.ok("s6-svc -wD -T 15000 -d /run/service/a; s6-svc -wU -T 15000 -u /run/service/a");
  CHECK(box.journal(2) == "-a +a");
  box.ok("ln -s /new /run/service; s6-svscanctl -a /run/service");
  CHECK(box.journal() == "new");
  box.ok("kill -0 $(cat /tmp/flood)");
  box.ok("kill $(grep -l . /proc/[0-9]*/comm | xargs grep -lx senary-init | cut -d/ -f3)");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "-a");
  CHECK_THAT(box.log(), !Contains("stays full"));
}

TEST_CASE("a broken entry is not named again for every scan of a flood", "[abuse]") {
  Tree tree(bystander());
  const Instant began = now();
  tree.ok("ln -s nowhere scan/broken; head -c 1000000 /dev/zero | tr '\\0' a >scan/.s6-svscan/control");
  check_bystander(tree);
  const int warnings = std::stoi(tree.ok("grep -c 'unable to supervise broken' output"));
  CHECK(warnings <= 2 + (now() - began) / 1s);
}

TEST_CASE("listeners that never read cost the others no event", "[abuse]") {
  Tree tree(bystander());
  std::vector<Fd> deaf;
  for (int index = 0; index < 50; ++index) {
    const std::string path = text("{}/scan/bystander/event/ftrig1:@{:031}", tree.dir(), index);
    REQUIRE(mkfifo(path.c_str(), 0622) == 0);
    deaf.push_back(must(open_fifo(cwd, path, O_RDWR)));
    CHECK(write(deaf.back().get(), std::string(1 << 20, 'u').data(), 1 << 20) < 1 << 20);
  }
  check_bystander(tree);
  CHECK(tree.ok("ls scan/bystander/event | wc -l") == "50");
}

TEST_CASE("a FIFO, directory or huge file in place of any file of a service wedges nothing", "[abuse]") {
  const std::string make = GENERATE(as<std::string>(), "mkfifo", "mkdir", "truncate -s 8G");
  CAPTURE(make);
  const Strings settings = split(
      "notification-fd lock-fd timeout-kill timeout-finish max-death-tally down-signal reload-signal restart-backoff "
      "restart-limit health-interval condition-env finish health-check flag-kill-leftovers supervise/status "
      "supervise/death_tally supervise/history supervise/process");
  // These leave the service unable to run, or without its logger.
  const Strings essentials = split("run run-as pipe-to ready-check log event supervise/control supervise/lock");
  Files files = bystander();
  const std::string names = join(settings, " ") + " " + join(essentials, " ");
  for (const auto& name : split(names)) files[text("new/{}/run", base_name(name))] = exclusive();
  Tree tree(files);
  tree.ok(text("for f in {}; do d=new/${{f#*/}}; mkdir $d/supervise; rm -f $d/$f; {} $d/$f; done; mv new/* scan", names,
               make));
  tree.ok("s6-svscanctl -a scan");
  for (const auto& name : settings) {
    CAPTURE(name);
    const std::string dir = text("scan/{}", base_name(name));
    tree.until(text("test -e {}/held", dir));
    // A directory in place of the status is the one thing that a rename cannot replace.
    const bool is_unreadable = name == "supervise/status" && make == "mkdir";
    CHECK(tree.run(text("s6-svc -ld {0}; s6-svstat {0}", dir)).code == (is_unreadable ? 111 : 0));
  }
  check_bystander(tree);
  tree.ok("s6-svscanctl -t scan");
  CHECK(tree.wait(tree.scanner()) == 0);
  CHECK(tree.rest_of_journal().empty());
  CHECK_THAT(tree.read("output"), Contains(make == "truncate -s 8G" ? "down-signal is larger than the limit of 4096"
                                                                    : "down-signal is not a regular file"));
}

TEST_CASE("an owner who keeps swapping entries for links gets nothing of root's changed or run", "[abuse][root]") {
  const std::string swap = R"(
    cd /run/service/slot
    for round in $(seq 5); do
      for entry in supervise/status supervise/lock supervise/control supervise/death_tally supervise/history \
                   supervise event down down-signal finish log; do
        for target in /vault /vault/secret; do
          printf UkD 1<>supervise/control
          mv $entry $entry.away; ln -sT $target $entry && echo $entry
          printf a 1<>../.s6-svscan/control
          rm -rf $entry; mv $entry.away $entry
        done
      done
    done 2>/dev/null | sort -u | xargs)";
  Container box(longrun("a", reporting_longrun("a")) + Files{{"vault/secret", "classified"},
                                                             {"vault/run", script("id -u >>/tmp/ids")},
                                                             {"slot/run", script("id -u >>/tmp/ids; exec sleep 1000")}},
                {.prepare = "chmod 600 vault/secret; touch tmp/ids; chmod 666 tmp/ids"});
  CHECK(box.journal(2) == "+a cmd");
  const std::string look = "ls -lAR /vault; cat /vault/secret";
  const std::string before = box.ok(look);
  box.ok("chown hermes /run/service /run/service/.s6-svscan/control; chmod 711 /run/service/.s6-svscan");
  REQUIRE(box.run_as(hermes, "cp -r /slot /run/service; s6-svscanctl -a /run/service").code == 0);
  box.until("test -s /tmp/ids");
  CHECK(box.run_as(hermes, "set +e" + swap).out ==
        "down down-signal event finish log supervise supervise/control supervise/death_tally "
        "supervise/history supervise/lock supervise/status");
  box.ok("s6-svc -wD -T 15000 -d /run/service/a");
  CHECK(box.ok(look) == before);
  CHECK(box.ok("sort -u /tmp/ids") == "10000");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.log(), !Contains("classified"));
}

TEST_CASE("2,000 commands from 100 clients at once all succeed", "[abuse]") {
  Tree tree(bystander() + Files{{"scan/a/run", exclusive()}});
  CHECK(tree.ok(R"(
    for client in $(seq 100); do
      for round in 1 2 3 4 5; do
        s6-svc -d scan/a && s6-svc -u scan/a && s6-svstat scan/a >/dev/null && s6-svscanctl -a scan || echo failed
      done &
    done; wait; s6-svc -wu -T 15000 -u scan/a)") == "");
  check_bystander(tree);
  CHECK(tree.rest_of_journal().empty());
}

TEST_CASE("in a crash storm every death gets its finish", "[abuse]") {
  Files files = bystander();
  for (int index = 0; index < 20; ++index) {
    const std::string dir = text("scan/s{}/", index);
    files.merge(Files{{dir + "run", script("printf r >>trace; exit 1")},
                      {dir + "finish", script("printf f >>trace")},
                      {dir + "timeout-finish", "0"},
                      {dir + "restart-backoff", "1 1"},
                      {dir + "restart-limit", "9"}});
  }
  Tree tree(files);
  check_bystander(tree);
  tree.until("test $(grep -lxE '(rf){10}' scan/s*/trace | wc -l) = 20");
}

TEST_CASE("thousands of orphans are reaped, and those that stay are stopped", "[abuse][root]") {
  Container box(longrun("a", reporting_longrun("a")) +
                    Files{{"orphans", script("for i in $(seq 2000); do sleep 1000 & done >/dev/null 2>&1")}},
                {.args = {"/init", "sh", "-c", "/orphans; echo cmd >/journal; exec tail -f /dev/null"}});
  CHECK(box.journal(2) == "+a cmd");
  box.ok("s6-svc -wD -d /run/service/a; kill -9 $(pidof sleep | cut -d' ' -f1-1500); s6-svc -wU -u /run/service/a");
  CHECK(box.journal(2) == "-a +a");
  box.until("test $(ls -d /proc/[0-9]* | wc -l) -lt 520");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("SIGTERM at any moment of a boot stops what has started, in order", "[abuse][root]") {
  const std::string run = "echo +$1 >/journal; echo >&3; exec sleep 1000";
  const Files service{{"notification-fd", "3"}, {"run", script(run)}, {"finish", script("echo -$3 >/journal")}};
  Container box(longrun("a", service) + longrun("b", service, "a") + longrun("c", service, "b") +
                    Files{{"etc/cont-init.d/1", script("true")}, {"etc/services.d/old/run", idle()}},
                {.args = {"/init", "sleep", "1000"}});
  for (Duration delay = 0ms; delay < 150ms; delay += delay / 3 + 1ms) {
    CAPTURE(delay.count());
    if (delay > 0ms) box.start();
    // The kernel drops a signal for a PID 1 that has not yet blocked it.
    const std::string name = text("/proc/{}/comm", box.pid());
    const Instant deadline = now() + patience;
    while (read_file(cwd, name, 64).value_or("") != "s6-svscan\n" && now() < deadline) sleep_until(now() + 1ms);
    sleep_until(now() + delay);
    REQUIRE(kill(box.pid(), SIGTERM) == 0);
    CHECK(box.wait() == 0);
    // The last to be started may be stopped before it has written.
    CHECK_THAT(box.rest_of_journal(), Matches(R"(|-a|\+a (-b |\+b (-c |\+c -c )?-b )?-a)"));
  }
}

}  // namespace senary::test
