// The readiness and health checks of added services.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a check's shell line runs as the service's user, with its variables and directory", "[add][root]") {
  Container box(
      {{"srv/.env", "A=file\n"}},
      built("senary add a --user hermes --cwd /srv --env-file .env --ready-cmd 'echo $(id -u) $PWD $A $B >/journal' "
            "--health-cmd 'echo health $(id -u) $A >/tmp/health' -- sleep 1000",
            {.env = {"B=container"}}));
  CHECK(box.journal(2) == "10000 /srv file container cmd");
  box.until("grep -x 'health 10000 file' /tmp/health");
}

TEST_CASE("failures of a health check count only once it has passed in this run", "[add][root]") {
  Container box({}, built("senary add a --health-cmd 'echo >>/tmp/tries; ls /tmp/well' -- sleep 1000\n"
                          "echo 20ms >/" +
                          rc_d + "a/health-interval"));
  REQUIRE(box.journal() == "cmd");
  const std::string pid = box.ok("s6-svstat -p /run/service/a");
  box.until("test $(wc -l </tmp/tries) -gt 8");
  CHECK(box.ok("s6-svstat -p /run/service/a") == pid);
  CHECK(box.run("senary health").code == 1);
  box.until("senary status | grep 'health-check has not passed yet.*No such file'");
  box.ok("touch /tmp/well");
  box.until("senary health");
  box.ok("rm /tmp/well");
  box.until(text("test ! -e /proc/{} && senary status | grep 'has not passed yet'", pid));
}

TEST_CASE("a ready file counts only if it is from this start, and a directory if it exists", "[add][root]") {
  Container box({{"tmp/ready", ""}}, built("senary add a --ready file:/tmp/ready -- sleep 1000\n"
                                           "senary add b --ready file:/etc -- sleep 1000"));
  box.until("senary status | grep 'from before this start' && senary status | grep '^b *up'");
  box.ok("touch /tmp/ready");
  CHECK(box.journal() == "cmd");
  box.ok("s6-svc -wr -r /run/service/a &");
  box.until("senary status | grep 'from before this start'");
}

TEST_CASE("one process waits for a --ready target, and ends with the run", "[add][root]") {
  Container box({{"tmp/ready", ""}}, built("senary add a --user hermes --ready file:/tmp/ready -- sleep 1000"));
  const std::string prober = "ps -o pid,args | awk '/[r]eady-check/ { print $1 }'";
  box.until("senary status | grep 'from before this start'");
  const std::string first = box.ok(prober);
  box.ok("rm /tmp/ready");
  box.until("senary status | grep 'No such file'");
  CHECK(box.ok(prober) == first);
  box.ok("s6-svc -wr -r /run/service/a");
  box.until(text("test ! -e /proc/{} && test -n \"$({})\"", first, prober));
  box.ok("touch /tmp/ready");
  CHECK(box.journal() == "cmd");
  CHECK(box.ok(prober).empty());
  CHECK(box.ok("senary set a --unset ready --ready-cmd true >/dev/null; ls /" + rc_d + "a | grep -c patient || :") ==
        "0");
}

TEST_CASE("a probe looks a name up in /etc/hosts at each try", "[add][root]") {
  Container box({}, built("senary add a --ready tcp://Web:8080 -- busybox httpd -f -p 8080"));
  box.until("senary status | grep 'web is not in /etc/hosts'");
  box.ok("printf '# web\\r\\n127.0.0.1\\tother web # this\\r\\n' >/etc/hosts");
  CHECK(box.journal() == "cmd");
}

TEST_CASE("a probe of a closed ephemeral port does not connect to itself", "[add][root]") {
  Scratch scratch;
  const Outcome outcome = scratch.run(R"(unshare --net sh -ec 'busybox ip link set lo up
    echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range
    senary probe tcp://127.0.0.1:40000 || awk "NR > 1" /proc/net/tcp | wc -l')");
  CHECK_THAT(outcome.err, Contains("refused"));
  CHECK(outcome.out == "0");
}

}  // namespace senary::test
