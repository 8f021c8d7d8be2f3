// Debian's s6 is the peer, in both directions.
#include <poll.h>

#include "senary/client/waiting.hpp"
#include "senary/sys/signals.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Files notifying_service(const std::string& dir) {
  return {{dir + "/run", script("echo >&3; exec sleep 1000")}, {dir + "/notification-fd", "3\n"}, {dir + "/down", ""}};
}

/// One side of the differential test. Its finish script exits with the code in `verdict`.
class Side {
 public:
  Side(Scratch& here, const std::string& name, const std::string& supervisor) : dir_(here.dir() + "/" + name) {
    here.write(notifying_service(name) +
               Files{{name + "/finish", script("exit $(cat ../verdict)")}, {name + "/event/", ""}});
    service_.emplace(must(ServiceDir::open(dir_)));
    listener_.emplace(must(service_->listen()));
    here.start(text("exec {}s6-supervise {}", supervisor, name));
    await('s');
  }

  void send(std::string_view letters) const { must(service_->send(letters)); }

  /// The events up to `last`.
  std::string await(char last) {
    while (events_.find(last) == std::string::npos) {
      REQUIRE(wait_for(listener_->fd(), POLLIN, now() + patience) != 0);
      events_ += listener_->take();
    }
    const size_t count = events_.find(last) + 1;
    std::string seen = events_.substr(0, count);
    events_.erase(0, count);
    return seen;
  }

  std::string status() const {
    const Status status = must(service_->status());
    return text("up {} wanted {} ready {} paused {} finishing {} wait status {} down file {} deaths {}", status.up(),
                status.want_up, status.ready, status.paused, status.finishing, status.wait_status,
                exists(cwd, dir_ + "/down"), must(service_->deaths()).size());
  }

 private:
  std::string dir_;
  std::optional<ServiceDir> service_;
  std::optional<Listener> listener_;
  std::string events_;
};

}  // namespace

TEST_CASE("Debian's clients drive this supervisor", "[interop]") {
  Tree tree(notifying_service("scan/a"));
  tree.ok(debian + "s6-svok scan/a");
  CHECK_THAT(tree.ok(debian + "sh -ec 's6-svc -wU -u scan/a; s6-svstat scan/a'"),
             Matches(R"(up \(pid \d+\) \d+ seconds, normally down, ready.*)"));
  CHECK(tree.ok(debian + "sh -ec 's6-svc -wD -d scan/a; s6-svstat -us scan/a'") == "false SIGTERM");
  CHECK_THAT(tree.ok(debian + "s6-svdt scan/a"), Matches("@[0-9a-f]{24} signal SIGTERM"));
  tree.ok(debian + "s6-svscanctl -t scan");
  CHECK(tree.wait(tree.scanner()) == 0);
}

TEST_CASE("these clients drive Debian's supervisor", "[interop]") {
  Tree tree(notifying_service("scan/a"), debian + "s6-svscan");
  tree.until("s6-svstat scan/a");
  CHECK_THAT(tree.ok("s6-svc -wU -u scan/a; s6-svstat scan/a"),
             Matches(R"(up \(pid \d+ pgid \d+\) \d+ seconds, normally down, ready.*)"));
  CHECK(tree.ok("s6-svc -wD -d scan/a; s6-svstat -us scan/a") == "false SIGTERM");
  CHECK(tree.ok("s6-svdt scan/a") == tree.ok(debian + "s6-svdt scan/a"));
  CHECK(tree.run("s6-supervise scan/a").code == 100);
  tree.ok("s6-svscanctl -t scan");
  CHECK(tree.wait(tree.scanner()) == 0);
}

TEST_CASE("the same commands give the same events and status under both supervisors", "[interop]") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  std::mt19937 random(seed);
  const auto pick = [&](std::string_view letters) { return letters[random() % letters.size()]; };
  Scratch here;
  Side ours(here, "ours", "");
  Side theirs(here, "theirs", debian);
  // Each round is some commands without events and then one with, so that both sides are compared at rest.
  const auto compare = [&](const std::string& letters, char last_event) {
    CAPTURE(seed, letters);
    ours.send(letters);
    theirs.send(letters);
    CHECK(ours.await(last_event) == theirs.await(last_event));
    CHECK(ours.status() == theirs.status());
  };
  for (int round = 0; round < 25; ++round) {
    here.write({{"verdict", random() % 3 == 0 ? "125" : "0"}});
    compare({pick("dOktpc"), pick("uoU")}, 'U');
    const std::string ending =
        std::array{"d", "D", "Ok", "Ot", "Oh", "O1", "O2", "Oa", "Oi", "Or", "pd", "pOk"}.at(random() % 12);
    compare(std::string{pick("uoOcy"), pick("uoOcy")} + ending, 'D');
  }
}

}  // namespace senary::test
