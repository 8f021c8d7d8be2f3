// Old kernels, strict seccomp profiles, gVisor, qemu-user and LXC.
#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

enum Host { linux_3_10, strict_seccomp, gvisor, qemu };

const Strings calls_after_3_10 = split(
    "pidfd_open pidfd_send_signal pidfd_getfd clone3 close_range openat2 faccessat2 epoll_pwait2 sched_setattr "
    "sched_getattr renameat2 getrandom memfd_create execveat membarrier copy_file_range preadv2 pwritev2 statx rseq");

ContainerOptions on(Host host, ContainerOptions options = {}) {
  const std::vector<int> ofd_locks{F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW};
  const std::vector<int> pipe_sizes{F_GETPIPE_SZ, F_SETPIPE_SZ};
  const int unknown_call = host == linux_3_10 ? ENOSYS : EPERM;
  const int unknown_command = host == linux_3_10 ? EINVAL : EPERM;
  if (host == gvisor || host == qemu) {
    options.platform = host == gvisor ? Platform::gvisor : Platform::qemu;
  } else {
    options.refusals = {{.calls = calls_after_3_10, .error = unknown_call},
                        {.calls = {"fcntl"}, .error = unknown_command, .commands = ofd_locks},
                        {.calls = {"fcntl"}, .error = unknown_command, .commands = pipe_sizes}};
  }
  // As under Docker, /run is part of the root file system, where gVisor's FIFOs and directories differ most.
  options.run_mount = {};
  return options;
}

constexpr const char* tags = "[platform][root][unsanitized]";

/// Declares one case for each host. The body that follows is a function of `host`.
#define CASE_ON_EVERY_HOST(function, name)                                              \
  void function(Host host);                                                             \
  TEST_CASE("on Linux 3.10 " name, tags) { function(linux_3_10); }                      \
  TEST_CASE("under a strict seccomp profile " name, tags) { function(strict_seccomp); } \
  TEST_CASE("under gVisor " name, tags) { function(gvisor); }                           \
  TEST_CASE("under qemu " name, tags) { function(qemu); }                               \
  void function(Host host)

CASE_ON_EVERY_HOST(life_cycle, "services start, obey and stop in order") {
  Container box(oneshot("setup", reporting_oneshot("setup")) + longrun("app", reporting_longrun("app"), "setup") +
                    longrun("who", {{"run", script("id -u >/tmp/uid; exec sleep 1000")}, {"run-as", "hermes"}}) +
                    Files{{"etc/cont-init.d/1", script("echo init >/journal")},
                          {"etc/cont-finish.d/1", script("echo finish >/journal")},
                          {"etc/services.d/old/run", script("exec s6-setuidgid hermes sleep 1000")}},
                on(host));
  REQUIRE(box.journal(4) == "init +setup +app cmd");
  box.until("grep -x 10000 /tmp/uid");
  box.ok("s6-svc -wR -T 15000 -r /run/service/app");
  CHECK(box.journal(2) == "-app +app");
  box.ok("senary stop setup; senary start app; senary health");
  CHECK(box.journal(4) == "-app -setup +setup +app");
  CHECK(box.ok("s6-svdt /run/service/app | wc -l") == "2");
  CHECK_THAT(box.ok("senary status | grep ^old"), Matches("old +up .*"));
  const Outcome second = box.run("s6-supervise /run/service/old");
  CHECK(second.code == 100);
  CHECK(box.stop() == 0);
  CHECK(box.journal(3) == "-app -setup finish");
}

CASE_ON_EVERY_HOST(supervise_processes, "s6-supervise is the parent of run, and may be stopped or killed") {
  const Files files{{"run", script("echo $(cat /proc/$PPID/comm) $PPID >/journal; exec sleep 1000")},
                    {"finish", script("echo finish=$2 >/journal")}};
  Container box(longrun("web", files), on(host, {.args = {"/init"}, .env = {"SENARY_SUPERVISE_PROCESSES=1"}}));
  for (const char* signal : {"STOP", "KILL"}) {
    const Strings parent = split(box.journal());
    CHECK(parent.at(0) == "s6-supervise");
    box.ok(text("s6-svwait -u /run/service/web; kill -{} {}; s6-svc -i /run/service/web", signal, parent.at(1)));
    CHECK(box.journal() == "finish=2");
  }
  CHECK_THAT(box.journal(), StartsWith("s6-supervise"));
  CHECK(box.stop() == 0);
}

CASE_ON_EVERY_HOST(given_away, "root's services stay root's after chown -R of /run") {
  Container box(
      longrun("web", {{"run", "#!/command/with-contenv sh\necho $(id -u)$WHO >/journal; exec sleep 1000\n"}}) +
          Files{{"etc/cont-init.d/give", script("chown -R hermes /run")}},
      on(host, {.args = {"/init"}, .env = {"WHO=me"}}));
  CHECK(box.journal() == "0me");
  CHECK(box.ok("chown -R hermes /run; echo them >/run/s6/container_environment/WHO; printcontenv WHO") == "me");
  box.ok("s6-svc -t /run/service/web");
  CHECK(box.journal() == "0me");
  CHECK(box.stop() == 0);
}

CASE_ON_EVERY_HOST(failed_spawn, "a spawn that fails says why") {
  Container box({{"etc/services.d/bad/run", "#!/no/such/shell\n"}}, on(host, {.args = {"/init", "no-such-program"}}));
  CHECK(box.wait() == 127);
  CHECK_THAT(box.log(), Contains("its interpreter /no/such/shell does not exist") &&
                            Contains("unable to spawn no-such-program: it is not on PATH"));
}

CASE_ON_EVERY_HOST(logging, "output is labelled, and logs rotate under a lock") {
  const Files files = longrun("talk", {{"run", script("echo hello; exec sleep 1000")}}) +
                      Files{{"etc/services.d/count/run", script("seq 3000; exec sleep 1000")},
                            {"etc/services.d/count/log/run", script("exec s6-log n20 s4096 /var/count")}};
  Container box(files, on(host, {.env = {"SENARY_LOG_PREFIX=1"}}));
  box.await_log("[talk] hello\n");
  box.until("seq 3000 >/tmp/all; cat /var/count/@* /var/count/current | cmp - /tmp/all");
  CHECK_THAT(box.run("s6-log /var/count").err, Contains("busy with another logger"));
  CHECK(box.stop() == 0);
}

CASE_ON_EVERY_HOST(scanning, "a scan is over when s6-svscanctl returns, and a deleted service stops") {
  Container box({{"model/run", idle()}}, on(host));
  REQUIRE(box.journal() == "cmd");
  box.ok(
      "cd /run/service; for n in $(seq 40); do mkdir s$n; touch s$n/down; done; cp -r /model doomed\n"
      "s6-svscanctl -a .; for one in s?* doomed; do test -f $one/supervise/status; done");
  const std::string pid = box.ok("s6-svwait /run/service/doomed; s6-svstat -p /run/service/doomed");
  box.ok("rm -rf /run/service/doomed");
  box.until("test ! -e /proc/" + pid);
}

CASE_ON_EVERY_HOST(gateways, "gateways are restored, added and removed with their user's rights") {
  const Files files{{"usr/bin/hermes", script("echo $(id -u):$2 >/journal; exec sleep 1000")},
                    {"opt/data/profiles/old/SOUL.md", ""},
                    {"opt/data/profiles/old/gateway_state.json", R"({"desired_state":"running"})"}};
  Container box(files, on(host, {.args = {"/init"},
                                 .env = {"HERMES_HOME=/opt/data", "PUID=99"},
                                 .trees = {staged(), staged("hermes")},
                                 .prepare = "ln -s /etc/passwd opt/data/profiles/link"}));
  REQUIRE(box.journal() == "99:old");
  CHECK(box.ok("cd /opt/data/profiles; stat -c %u old/SOUL.md link /etc/passwd | xargs") == "99 99 0");
  box.ok("s6-setuidgid hermes mkdir /opt/data/profiles/new; senary gateway register new --start");
  CHECK(box.journal() == "99:new");
  CHECK(box.run_as(99, "senary gateway restart new").err.empty());
  CHECK(box.journal() == "99:new");
  CHECK(
      box.ok("senary gateway unregister new; find /opt/data ! -user hermes; ls /run/service | grep new || :").empty());
  CHECK(box.stop() == 0);
}

CASE_ON_EVERY_HOST(take_over, "a new scanner starts no second copy, and sees the first one end") {
  const std::string respawn = "while :; do s6-svscan /srv & echo $! >/tmp/scanner; wait $!; done";
  Container box({{"srv/a/run", script("echo started >/journal; exec sleep 1000")},
                 {"srv/a/finish", script("echo finish $1 >/journal")}},
                on(host, {.args = {"sh", "-c", respawn}}));
  REQUIRE(box.journal() == "started");
  const std::string pid = box.ok("s6-svwait /srv/a; s6-svstat -p /srv/a");
  const std::string scanner = box.ok("cat /tmp/scanner; kill -9 $(cat /tmp/scanner)");
  box.until(text("test $(cat /tmp/scanner) != {}; s6-svscanctl -a /srv", scanner));
  CHECK(box.ok("s6-svstat -p /srv/a") == pid);
  CHECK(box.rest_of_journal().empty());
  box.ok("kill -9 " + pid);
  // 255 stands for an end that the kernel no longer tells. It must never pass for a success.
  CHECK_THAT(box.journal(2), Matches("finish (255|256) started"));
}

CASE_ON_EVERY_HOST(lock_across_exec, "s6-setlock's lock outlasts the exec") {
  Container box({}, on(host, {.args = {"s6-setlock", "/run/l", "sh", "-c", "echo locked >/journal; exec sleep 1000"}}));
  REQUIRE(box.journal() == "locked");
  CHECK(box.run("s6-setlock -n /run/l true").code == 1);
  CHECK(box.run("s6-setlock -n /run/other true").code == 0);
}

CASE_ON_EVERY_HOST(planted_link, "a link that anyone could have planted as supervise/ is refused") {
  Container box({{"model/run", idle()}, {"vault/", ""}}, on(host));
  REQUIRE(box.journal() == "cmd");
  box.ok("cd /run/service; cp -r /model .a; ln -s /vault .a/supervise; chmod 777 .a; mv .a a; s6-svscanctl -a .");
  box.await_log("unable to supervise a:");
  CHECK(box.ok("ls /vault").empty());
}

CASE_ON_EVERY_HOST(owning, "account own enters no mount and follows no link") {
  const Scratch mounted(Files{{"file", ""}});
  Container box({{"t/d/file", ""}},
                on(host, {.args = {"sleep", "1000"},
                          .binds = {{"/t/a mount", mounted.dir()}, {"/t/single", mounted.dir() + "/file"}},
                          .prepare = "ln -s /etc/passwd t/link"}));
  CHECK(box.ok("mkfifo /t/p; senary account own hermes /t; find /t /etc -user hermes | sort | xargs") ==
        "/t /t/d /t/d/file /t/link /t/p");
}

TEST_CASE("LXC's signals stop /init and a scanner that is PID 1", "[platform][root]") {
  const int signal = GENERATE(37, 38);
  const bool is_init = GENERATE(true, false);
  CAPTURE(signal, is_init);
  Files files = longrun("app", reporting_longrun("app"));
  for (const auto& [name, content] : reporting_longrun("app")) files["srv/app/" + name] = content;
  Container box(files, {.args = is_init ? Strings{"/init"} : Strings{"s6-svscan", "/srv"}});
  REQUIRE(box.journal() == "+app");
  box.signal(signal);
  CHECK(box.wait() == 0);
  CHECK(box.journal() == "-app");
}

TEST_CASE("a lock excludes its own process too, and outlasts another opening of its file", "[platform]") {
  Tree tree({{"scan/a/run", idle()}, {"twin/run", idle()}, {"nosy/run", idle()}});
  tree.ok(
      "ln -s ../scan/a/supervise twin; ln -s ../scan/a/supervise/lock nosy/notification-fd\n"
      "ln -s ../twin ../nosy scan; s6-svscanctl -a scan; s6-svok scan/a");
  CHECK_THAT(tree.read("output"), Contains("unable to supervise twin: another supervisor is already running") &&
                                      Contains("notification-fd is a lock"));
  CHECK_THAT(tree.run("s6-log ./logs ./logs/.").err, Contains("busy with another logger"));
}

}  // namespace
}  // namespace senary::test
