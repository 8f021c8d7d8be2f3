// `senary logs -f` across rotation, pruning, processors and pauses.
#include <csignal>
#include <set>

#include "senary/sys/directory.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Files logged(const std::string& name, const std::string& directives) {
  return {{text("scan/{}/run", name), script(text("exec cat <>../../{}.in", name))},
          {text("scan/{}/down", name), ""},
          {text("scan/{}/log/run", name), script(text("exec s6-log -b {} ./lines", directives))}};
}

/// Returns once the logger has written them.
void write_lines(Tree& tree, size_t first, size_t last) {
  tree.ok(text("awk 'BEGIN {{ for (n = {}; n <= {}; n++) printf \"%099d\\n\", n }}' >a.in", first, last));
  tree.until(
      text("cd scan/a/log/lines; ! test -e previous -o -e processed && cat $(ls @* | tail -n 1) current | "
           "tail -n 1 | grep -x '0*{}'",
           last));
}

}  // namespace

TEST_CASE("a follower prints what is still there once and in order, and warns just where it jumps", "[logs]") {
  const unsigned seed = GENERATE(1U, 2U, 3U, 4U);
  CAPTURE(seed);
  std::mt19937 random(seed);
  Tree tree(logged("a", text("s4096 n{} {}", 2 + random() % 5, seed % 2 == 0 ? "'?cat'" : "")));
  tree.ok("mkfifo a.in; senary start ./scan/a");
  write_lines(tree, 1, 1);
  const pid_t follower = tree.start("exec senary logs -f ./scan/a >seen 2>&1");
  size_t written = 1;
  std::set<size_t> due;
  for (int round = 0; round < 10; ++round) {
    tree.until(text("tail -n 1 seen | grep -x '0*{}'", written));
    const bool pauses = random() % 3 != 0;
    if (pauses) kill(follower, SIGSTOP);
    if (random() % 4 == 0) tree.ok("s6-svc -wr -r scan/a/log");
    const size_t count = 1 + random() % (random() % 2 == 0 ? 40 : 400);
    write_lines(tree, written + 1, written + count);
    written += count;
    for (const auto& line : split(tree.ok("cat scan/a/log/lines/[@c]* 2>/dev/null || :"))) {
      // The oldest archive may be about to be pruned.
      if (*parse_unsigned(line) + 40 > written) due.insert(*parse_unsigned(line));
    }
    if (pauses) kill(follower, SIGCONT);
  }
  tree.until(text("tail -n 1 seen | grep -x '0*{}'", written));
  for (const auto& line : split(tree.ok("cat scan/a/log/lines/[@c]*"))) due.insert(*parse_unsigned(line));
  size_t last = 0;
  size_t jumps = 0;
  bool was_warned = false;
  for (const auto& line : split(tree.ok("cat seen"), "\n")) {
    CAPTURE(last, line);
    const auto number = parse_unsigned(line);
    if (number) REQUIRE((was_warned ? *number > last + 1 : *number == last + 1));
    if (!number) REQUIRE_THAT(line, Contains("lines are left out"));
    was_warned = !number;
    jumps += was_warned ? 1 : 0;
    due.erase(last = number.value_or(last));
  }
  CHECK(due.empty());
  CHECK(jumps > 0);
}

TEST_CASE("compressed archives are named, and not printed", "[logs]") {
  Tree tree(logged("a", "s4096 n9 '?gzip'"));
  tree.ok("mkfifo a.in; senary start ./scan/a; echo first >a.in");
  const pid_t follower = tree.start("exec senary logs -f ./scan/a >seen 2>said");
  tree.until("grep first seen");
  kill(follower, SIGSTOP);
  tree.ok("seq 3000 >a.in");
  tree.until("cd scan/a/log/lines; grep -x 3000 current && ! test -e previous -o -e processed");
  kill(follower, SIGCONT);
  tree.until("grep -x 3000 seen");
  CHECK_THAT(tree.ok("cat said"), Contains("lines are left out: @") && Contains(".s is compressed"));
  CHECK(tree.ok("grep -cvx '[0-9]*' seen") == "1");
  const Outcome tail = tree.run("senary logs -n 3000 ./scan/a | cmp - scan/a/log/lines/current");
  CHECK(tail.code == 0);
  CHECK_THAT(tail.err, Contains("earlier lines are left out"));
}

TEST_CASE("a follower labels several logs, and ends when its reader has gone", "[logs]") {
  Tree tree(logged("a", "") + logged("b", ""));
  tree.ok("mkfifo a.in b.in; senary start ./scan/a ./scan/b; echo one >a.in; echo two >b.in");
  CHECK(tree.ok("{ senary logs -f --scandir scan a b || :; } | head -n 2 | sort") == "[a] one\n[b] two");
}

}  // namespace senary::test
