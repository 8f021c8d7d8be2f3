#include "senary/sys/processes.hpp"

#include <fcntl.h>

#include <csignal>

#include "senary/control/mover.hpp"
#include "senary/sys/spawn.hpp"
#include "support/kernel.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a group is alive until only zombies are left in it", "[processes]") {
  const auto start = [] { return must(spawn({.arguments = {"sleep", "1000"}, .grouping = Grouping::own_group})); };
  const pid_t first = start();
  CHECK(group_is_alive(first));
  // It is younger than the listing that the last question has left behind.
  const pid_t second = start();
  CHECK(must(group_members(second)) == std::vector{second});

  for (const pid_t group : {first, second}) kill(-group, SIGKILL);
  const Instant killed_at = now();
  for (const pid_t group : {first, second}) {
    REQUIRE(exits_by(group, now() + patience));
    CHECK_FALSE(group_is_alive(group, killed_at));
    CHECK(inspect_process(group).value().has_wait_status);
    wait_for_child(group);
    CHECK_FALSE(group_is_alive(group));
  }
}

TEST_CASE("a child that runs our code keeps its redirections and no private descriptor", "[processes]") {
  prepare_for_many_descriptors();
  const Pipe output = must(make_pipe());
  const Fd below = must(duplicate(output.read, 90));
  const Fd above = must(duplicate(output.read, 110));
  const pid_t child = must(spawn({.arguments = {"bash", "-c", "echo kept >&100"},
                                  .redirections = {{.from = output.write.get(), .to = 100}},
                                  .prepare = [&]() -> Result<> {
                                    for (const int fd : {output.read.get(), below.get(), above.get()}) {
                                      if (fcntl(fd, F_GETFD) >= 0) return failure(EBADF, "{} is open", fd);
                                    }
                                    return {};
                                  }}));
  CHECK(wait_for_child(child) == 0);
  CHECK(unread_bytes(output.read) == std::string_view("kept\n").size());
}

TEST_CASE("descriptors above a hole in the table leave less room for moves", "[processes]") {
  const size_t before = control::most_moves();
  std::vector<Fd> held(40);
  for (Fd& one : held) one.reset(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 500));
  CHECK(control::most_moves() == before - 10);
}

}  // namespace senary::test
