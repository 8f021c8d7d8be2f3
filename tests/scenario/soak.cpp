// `make soak` runs these at full length. Otherwise they make a hundredth of the rounds.
#include "senary/client/waiting.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

struct Usage {
  size_t descriptors;
  uint64_t heap_kib;
};

Usage usage_of(pid_t pid) {
  const Strings words = split(must(read_file(cwd, text("/proc/{}/status", pid), 65536)));
  const auto heap = std::find(words.begin(), words.end(), "RssAnon:") + 1;
  return {must(list_directory(cwd, text("/proc/{}/fd", pid))).size(), parse_unsigned(*heap).value()};
}

/// Runs `work` for a tenth of the rounds to warm up, then for the rest, during which the scanner must not grow.
void soak(Tree& tree, const char* what, int rounds, const std::function<void(int)>& work) {
  if (variable("SENARY_FULL_SOAK").empty()) rounds /= 100;
  const auto after = [&](int count) {
    work(count);
    tree.ok("s6-svscanctl -a scan");
    return usage_of(tree.scanner());
  };
  const Usage warm = after(rounds / 10);
  const Usage last = after(rounds - rounds / 10);
  WARN(text("{} {}: {} to {} descriptors, {} to {} KiB of anonymous memory", rounds, what, warm.descriptors,
            last.descriptors, warm.heap_kib, last.heap_kib));
  CHECK(last.descriptors == warm.descriptors);
  // AddressSanitizer holds freed memory back.
  if (tree.run(text("grep -q __asan_init /proc/{}/exe", tree.scanner())).code != 0)
    CHECK(last.heap_kib <= warm.heap_kib + 32);
}

}  // namespace

TEST_CASE("restarts leave the scanner's memory and descriptors flat", "[soak]") {
  Tree tree({{"scan/a/run", script("echo >&3; echo line; exec sleep 1000")},
             {"scan/a/notification-fd", "3"},
             {"scan/a/restart-backoff", "1 1"},
             {"scan/a/log/run", script("exec cat >/dev/null")}});
  const auto service = must(ServiceDir::open(tree.dir() + "/scan/a"));
  tree.ok("s6-svwait -U scan/a");
  soak(tree, "restarts", 100'000, [&](int count) {
    for (int round = 0; round < count; ++round) {
      if (must(command_and_await(service, "k", Goal::restarted_ready, now() + patience)) != Progress::reached)
        FAIL("no restart");
    }
  });
}

TEST_CASE("registering and unregistering leaves the scanner flat and the directory empty", "[soak]") {
  Tree tree({{"home/profiles/p/SOUL.md", ""}, {"bin/hermes", script("echo line; exec sleep 1000")}});
  const std::string where = "--home home --scandir scan --user $(id -u):$(id -g)";
  soak(tree, "register and unregister cycles", 10'000, [&](int count) {
    for (int left = count; left > 0; left -= 100) {
      tree.ok(
          text("set -- {}; for n in $(seq {}); do senary gateway register p --start --env PATH=$PWD/bin:$PATH \"$@\"; "
               "senary gateway unregister p \"$@\"; done",
               where, std::min(left, 100)));
    }
  });
  CHECK(tree.ok("ls -A scan") == ".s6-svscan");
}

}  // namespace senary::test
