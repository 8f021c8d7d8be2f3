#include <csignal>

#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// The names in `d`, with each archive's label cut down to `@`.
const std::string listing = "ls d | sed 's/@[0-9a-f]*/@/' | xargs";

/// Starts a logger on a FIFO `in` that it keeps open itself, and waits until it is ready.
pid_t start_logger(Scratch& here, const std::string& directives, const std::string& prefix = "") {
  const pid_t logger =
      here.start(text("test -p in || mkfifo in; exec {}s6-log -d 3 {} <>in 3>journal", prefix, directives));
  here.journal();
  return logger;
}

}  // namespace

TEST_CASE("s6-log rotates at line ends within the size limit", "[log]") {
  Scratch here;
  here.ok(
      "awk 'BEGIN { srand(1); for (n = 0; n < 300; n++) printf \"%0\" int(rand() * 3000 + 1) \"d\\n\", n }' >input");
  here.ok("s6-log n1000 s4096 l100 ./d <input; cat d/@* d/current | cmp - input");
  CHECK(here.ok("find d -size +4096c -type f; tail -qc 1 d/@* | tr -d '\\n'").empty());
  CHECK(here.ok("stat -c %a d d/@* d/current d/lock d/state | uniq | xargs") == "700 744 644");
  here.ok("seq 10000 | s6-log n1000 s5000 l1000 ./e");
  CHECK(here.ok("find e/@* -size -4000c -o -size +4005c").empty());
}

TEST_CASE("s6-log keeps the newest archives by count and by size", "[log]") {
  Scratch here(Files{{"d/@notes", "kept"}});
  CHECK(here.ok("seq 9000 | s6-log n3 s4096 ./d; ls d/@4* | wc -l; cat d/@notes") == "3\nkept");
  here.ok("cat d/@4* d/current >all; seq $(head -n 1 all) 9000 | cmp - all");
  CHECK(here.ok("seq 9000 | s6-log S5000 s4096 ./d; ls d/@4* | wc -l") == "2");
  CHECK(here.ok("rm d/@notes; seq 9000 | s6-log n0 s4096 ./d;" + listing) == "current lock state");
}

TEST_CASE("s6-log names archives after one from the future", "[log]") {
  Scratch here(Files{{"d/@400000010000000000000000.s", "0\n"}});
  here.ok("seq 0 3000 >all; seq 3000 | s6-log s4096 ./d; cat d/@* d/current | cmp - all");
  CHECK(split(here.ok("ls d/@*")).size() > 1);
}

TEST_CASE("s6-log rotates on SIGALRM and by period", "[log]") {
  Scratch here;
  const bool periodic = GENERATE(false, true);
  const pid_t logger = start_logger(here, periodic ? "R1 ./d" : "./d");
  here.ok("echo one >in");
  here.until("grep -rq one d");
  if (!periodic) kill(logger, SIGALRM);
  here.until("grep -q one d/@*.s");
  kill(logger, SIGALRM);
  kill(logger, SIGTERM);
  CHECK(here.wait(logger) == 0);
  CHECK(here.ok(listing) == "@.s current lock state");
}

TEST_CASE("s6-log does not wake up while idle", "[log]") {
  Scratch here;
  const pid_t logger = start_logger(here, "T ./d");
  here.until(text("grep -q '^State:.S' /proc/{}/status", logger));
  const std::string switches = text("grep ctxt_switches /proc/{}/status", logger);
  const std::string before = here.ok(switches);
  CHECK(here.ok("sleep 2.2;" + switches) == before);
}

TEST_CASE("s6-log remakes what is removed under it, at the next line or rotation", "[log]") {
  Scratch here;
  const pid_t logger = start_logger(here, "./d");
  here.ok(text("rm -r {}", GENERATE("d/current", "d/*", "d")));
  if (GENERATE(false, true)) {
    here.ok(text("kill -ALRM {}", logger));
    here.until("test -e d/current");
  }
  here.ok("echo after >in");
  here.until("grep -q after d/current");
}

TEST_CASE("log processors get the file and the state, and are retried", "[log]") {
  Scratch here;
  here.ok("seq 3000 >input; s6-log s4096 '!gzip -n' ./z <input; zcat z/@*.s >old; cat old z/current | cmp - input");
  const Outcome retried = here.run(
      "s6-log s4096 r10 '?test -e ../tried || { touch ../tried; echo junk; exit 3; }; cat; cat <&4 >&5; echo x >&5' "
      "./d "
      "<input; cat d/@*.s d/current | cmp - input");
  CHECK(retried.code == 0);
  CHECK_THAT(retried.err, Contains("processor failed with exit code 3"));
  CHECK(here.ok("wc -l <d/state") == here.ok("ls d/@* | wc -l"));
}

TEST_CASE("s6-log and Debian's s6-log share a directory in turns", "[log]") {
  Scratch here;
  const std::string first = GENERATE(as<std::string>(), "", debian);
  const std::string second = first.empty() ? debian : "";
  const pid_t logger = start_logger(here, "./d", first);
  here.ok("echo 1 >in");
  here.until("test -s d/current");
  CHECK(here.run(second + "s6-log ./d").code == 111);
  kill(logger, SIGKILL);
  here.wait(logger);
  here.ok(text("echo 2 | {}s6-log ./d; echo 3 | {}s6-log ./d", second, first));
  CHECK(here.ok(listing + "; cat d/@*.u; echo; cat d/current") == "@.u current lock state\n1\n\n2\n3");
}

TEST_CASE("s6-log recovers from each step of a rotation", "[log]") {
  const auto [left, archives] = GENERATE(table<std::string, std::string>({
      {"echo 1 >current", "@.u"},
      {"echo 1 >previous", "@.u"},
      {"echo 1 >previous; echo 2 >current; echo half >processed; echo half >newstate", "@.u @.u"},
      {"echo raw >previous; echo 1 >processed; chmod u+x processed; echo 2 >current", "@.s @.u"},
      {"echo 1 >processed; chmod u+x processed; : >current", "@.s"},
      {"echo 1 >previous; ln previous @400000000000000000000000.s", "@.s"},
  }));
  CAPTURE(left);
  Scratch here;
  here.ok(text("mkdir d; (cd d; echo stale >state; {}); s6-log ./d", left));
  CHECK(here.ok(listing) == archives + " current lock state");
  CHECK(here.ok("cat d/@* d/current d/state") == (archives.size() == 3 ? "1" : "1\n2"));
}

TEST_CASE("s6-log killed while it rotates leaves each written line once", "[log]") {
  Scratch here;
  here.ok("seq 1000000 >input");
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    here.ok("rm -rf d");
    const pid_t logger =
        here.start(text("exec s6-log -d 3 n9999 s4096 {} ./d <input 3>journal", round % 2 == 0 ? "" : "?cat"));
    here.journal();
    sleep_until(now() + std::chrono::microseconds(random() % 20000));
    kill(logger, SIGKILL);
    here.wait(logger);
    // A child that has yet to exec still shares the lock.
    here.until("s6-log n9999 ./d");
    here.ok("cat d/[@c]* >kept; cmp -n $(wc -c <kept) kept input");
  }
}

TEST_CASE("s6-log changes no file through a link in its directory", "[log]") {
  Scratch here({{"d/", ""}, {"victim", script("")}});
  const std::string before = here.ok("stat -c %a victim; cat victim");
  for (const char* name : {"current", "lock", "previous"}) {
    CHECK(here.run(text("rm -f d/*; ln -s ../victim d/{}; echo x | s6-log ./d", name)).code == 111);
  }
  here.ok("rm d/*; ln victim d/current; ln -s ../victim d/state; echo x | s6-log ./d");
  CHECK(here.ok("stat -c %a victim; cat victim") == before);
}

TEST_CASE("on a full disk s6-log buffers at most 1 MiB and loses nothing", "[log][root]") {
  Scratch here({{"disk/", ""}, {"inside", script(R"sh(
    set -e
    mount -t tmpfs -o size=6m none disk
    head -c 6000000 /dev/zero >disk/filler
    s6-log $1 r20 n99 s500000 ./disk/d <input 2>warnings &
    until [ "$(grep -c 'No space left' warnings)" -ge 2 ]; do sleep 0.02; done
    echo $(($(awk '/^pos/ {print $2}' /proc/$!/fdinfo/0) - $(cat disk/d/[@c]* | wc -c)))
    rm disk/filler
    wait $!
    cat disk/d/[@c]* | cmp - input
  )sh")}});
  here.ok("seq 500000 >input; touch warnings");
  const bool blocking = GENERATE(false, true);
  const int buffered = std::stoi(here.ok(text("unshare -m ./inside {}", blocking ? "-b" : "")));
  CHECK(buffered > 0);
  CHECK(buffered <= (blocking ? 1 << 17 : 1 << 20));
}

}  // namespace senary::test
