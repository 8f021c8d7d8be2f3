#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string bin = "/run/s6/basedir/bin/";
const std::string set_code = "echo 5 >/run/s6-linux-init-container-results/exitcode; ";
const std::string count_timers = "ps -o stat,args | grep -c '^[^Z].*[b]in/shutdown -' | grep -qx ";

}  // namespace

TEST_CASE("halt and shutdown stop the container", "[halt][root]") {
  const std::string call =
      GENERATE("halt 1", "poweroff -nfW", "reboot -w -d", "shutdown -hP -t 3 now bye", "shutdown +0");
  CAPTURE(call);
  Container box;
  REQUIRE(box.journal() == "cmd");
  // The shutdown may end this shell before it has exited.
  box.run(set_code + bin + call);
  CHECK(box.wait() == 5);
}

TEST_CASE("halt and shutdown stop nothing when told not to, or when misused", "[halt][root]") {
  Container box(Files{{"etc/shutdown.allow", "hermes\n"}});
  REQUIRE(box.journal() == "cmd");
  for (const auto& [call, code] : std::map<std::string, int>{{"halt -w", 0},
                                                             {"halt -i", 100},
                                                             {"shutdown -k now", 0},
                                                             {"shutdown -c", 0},
                                                             {"shutdown -a now", 1},
                                                             {"shutdown -h", 100},
                                                             {"shutdown -H now", 100},
                                                             {"shutdown 24:00", 100},
                                                             {"shutdown soon", 100}}) {
    CAPTURE(call);
    CHECK(box.run(bin + call).code == code);
  }
  CHECK(box.run_as(hermes, bin + "halt").code == 100);
  CHECK(box.run_as(hermes, bin + "shutdown now").code == 111);
  CHECK(box.ok("cat /run/s6/basedir/phase") == "running");
}

TEST_CASE("a later shutdown can be replaced and cancelled", "[halt][root]") {
  Container box;
  REQUIRE(box.journal() == "cmd");
  box.ok(bin + "shutdown -h +60");
  box.ok(bin + "shutdown -r $(TZ=UTC-2 date +%H:%M)");
  box.until(count_timers + "1");
  box.ok(bin + "shutdown -c");
  box.until(count_timers + "0");
  CHECK(box.ok("cat /run/s6/basedir/phase") == "running");
}

TEST_CASE("a shutdown at a time of day comes when the local clock shows it", "[halt][root]") {
  Container box;
  REQUIRE(box.journal() == "cmd");
  // The zone's offset makes it three seconds before midnight.
  box.ok(set_code + "s=$((($(date +%s) + 3) % 86400)); TZ=ZONE$((s / 3600)):$((s / 60 % 60)):$((s % 60)) " + bin +
         "shutdown -h 0:00");
  CHECK(box.wait() == 5);
}

TEST_CASE("halt -i wants the host name", "[halt][root]") {
  Container box(
      {}, {.args = {"/init", "sh", "-c",
                    text("{0}halt -i; echo code $?; hostname >/journal; {1}{0}halt -i; sleep 1000", bin, set_code)},
           .console = Console::terminal});
  box.await_log("host name to stop it");
  box.type("not this one\n");
  box.await_log("code 1");
  box.type(box.journal() + '\n');
  CHECK(box.wait() == 5);
}

}  // namespace senary::test
