// The definitions that release 0.2.0 wrote, which tests/format-2 holds.
#include "senary/sys/environment.hpp"
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("definitions that 0.2.0 wrote run unchanged, and can be replaced", "[add][root]") {
  const Files files{
      {"vault", "hunter2\n"},
      {"srv/.env", "FROM_FILE=yes\n"},
      {"srv/show", script("echo \"$1|$2\" $(id -u) $KEY $FROM_FILE >/journal")},
      {"srv/daemon", script("sleep 1000 & echo $! >/tmp/pid")},
      {"srv/notifier",
       script("trap 'echo usr1 >/journal' USR1; printf READY=1 | socat - ABSTRACT-SENDTO:${NOTIFY_SOCKET#@}\n"
              "while :; do sleep 1000 & wait; done")},
      {"srv/talker", script("echo out$SENARY_INSTANCE; echo err >&2; exec sleep 1000")},
      {"srv/job", script("id -u >/tmp/job")}};
  Container box(files, {.args = {"sh", "-ec", "senary check; exec /init sh -c 'echo cmd >/journal; exec sleep 1000'"},
                        .env = {"KEY_FILE=/vault"},
                        .programs = {"/usr/bin/socat"},
                        .prepare = text("cp -R '{}/format-2/s6-rc.d' etc/s6-overlay; chmod -R go-w etc/s6-overlay",
                                        variable("SENARY_TEST_SOURCES"))});
  REQUIRE(box.journal(2) == "first|a b 10000 hunter2 yes cmd");
  CHECK(states(box) == "first=done forks=up job=up notifies=up off=skipped talks-log=up talks@1=up talks@2=up web=up");
  box.until("test \"$(senary logs talks | awk '{ print $NF }' | sort | xargs)\" = 'err err out1 out2'");
  box.until("grep -qx 10000 /tmp/job");
  box.ok("senary reload notifies");
  CHECK(box.journal() == "usr1");

  box.ok("senary add talks --replace -- sleep 1000; senary apply");
  CHECK(box.ok("senary status | grep -c ^talks") == "1");
  box.ok("kill -9 $(cat /tmp/pid)");
  CHECK(box.wait() == 137);
}

}  // namespace senary::test
