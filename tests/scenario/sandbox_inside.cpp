#include <csignal>

#include "support/sandbox_host.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("the sandbox's profile and limits are in force inside", "[sandbox][root]") {
  SandboxHost host;
  const Outcome opened = host.run("senary-sandbox open box --no-network --memory 128 --cpus 0.5 --disk 100");
  REQUIRE(opened.code == 0);
  CHECK_THAT(opened.err, Contains("disk quota"));
  // CHOWN, DAC_OVERRIDE, FOWNER, SETGID and SETUID.
  CHECK_THAT(host.inside("cat /proc/self/status"), Contains("CapEff:\t00000000000000cb") &&
                                                       Contains("CapBnd:\t00000000000000cb") &&
                                                       Contains("NoNewPrivs:\t1"));
  CHECK(host.inside(R"(cd /sys/fs/cgroup; cat pids.max memory.max cpu.max 2>/dev/null ||
                       cat pids/pids.max memory/memory.limit_in_bytes cpu*/cpu.cfs_quota_us)")
            .starts_with("256\n134217728\n50000"));
  CHECK(host.inside("ls /sys/class/net; pwd") == "lo\n/workspace");
  const std::string fill =
      "for dir in /workspace /tmp /var/tmp /run /home /root /dev/shm; do cat /dev/zero >$dir/big || :; done";
  CHECK(host.inside(fill + " 2>&1 | grep -c \"No space\"") == "7");
  host.inside("rm big; dd if=/dev/zero of=some bs=1M count=40");

  host.ok("senary-sandbox open box --fresh");
  const auto mount = [mounts = split(host.inside("cat /proc/mounts"), "\n")](const std::string& path) {
    const auto found =
        std::find_if(mounts.begin(), mounts.end(), [&](const auto& one) { return split(one)[1] == path; });
    return found == mounts.end() ? "" : *found;
  };
  CHECK_THAT(mount("/tmp"), Contains("nosuid") && Contains("size=524288k") && !Contains("noexec"));
  CHECK_THAT(mount("/var/tmp"), Contains("nosuid") && Contains("size=262144k") && Contains("noexec"));
  CHECK_THAT(mount("/run"), Contains("nosuid") && Contains("size=65536k") && Contains("noexec"));
  CHECK_THAT(mount("/workspace"), Contains("size=10485760k") && !Contains("noexec"));
  for (const char* path : {"/home", "/root"}) CHECK_THAT(mount(path), Contains("size=1048576k") && !Contains("noexec"));
}

TEST_CASE("kept files survive a removal, and volumes are mounted as asked", "[sandbox][root]") {
  SandboxHost host;
  host.ok("senary-sandbox open box --keep-files");
  host.inside("echo one >/workspace/a; echo two >/root/b; echo three >/tmp/c");
  host.ok("senary-sandbox close --remove; mkdir data; echo four >data/d");
  CHECK(host.ok("cat kept/docker/default/workspace/a kept/docker/default/home/b") == "one\ntwo");
  host.ok("senary-sandbox open box --keep-files --volume ./data:/data:ro");
  CHECK(host.inside("cat a /root/b /data/d; ls /tmp; touch /data/e 2>&1 || :") ==
        "one\ntwo\nfour\ntouch: /data/e: Read-only file system");
  CHECK(host.ok("cd data; senary-sandbox open box --task t --mount-cwd >../id; senary-sandbox exec --task t cat d") ==
        "four");
}

TEST_CASE("variables arrive whole, and are in no argument list and no environment of the engine's", "[sandbox][root]") {
  SandboxHost host(Files{{"entry", script(R"(printf %s "$GODEBUG" >/tmp/at-start; exec "$@")")}});
  host.make_image("entered", R"(--change 'ENTRYPOINT ["/entry"]')");
  const std::string open = R"(GOTRACEBACK=secret5 GODEBUG='secret "one"
two' senary-sandbox open entered --forward-env GODEBUG --forward-env GOTRACEBACK --env A=secret=3 --env=DOCKER_HOST=secret4 --env EMPTY=)";
  const std::string id = host.ok(
      R"(sed -i '1a tr "\\0" " " </proc/$PPID/cmdline >>"${0%/*}/calls"; env >>"${0%/*}/variables"' wrapper; )" + open);
  CHECK_THAT(host.read("calls"), Contains("--env A=") && !Contains("secret"));
  CHECK(host.ok("grep -c -e ^GO -e ^A= -e ^DOCKER_HOST= variables || :") == "0");
  CHECK(host.inside(R"(echo "$GODEBUG|$GOTRACEBACK|$A|$DOCKER_HOST|${EMPTY-unset}"; cat /tmp/at-start)") ==
        "secret \"one\"\ntwo|secret5|secret=3|secret4|\nsecret \"one\"\ntwo");
  CHECK_THAT(host.inside("env"), !Contains("SENARY_ENV"));
  CHECK(host.ok(open + " 2>&1") == id);
}

TEST_CASE("a sandbox as the host's user owns its files and cannot change user", "[sandbox][root]") {
  SandboxHost host;
  if (SandboxHost::is_docker()) {
    host.write({{"remote", script(R"(exec engine "$@")")}});
    host.ok("chmod 666 docker/socket");
  } else {
    host.write({{"remote",
                 script(R"(HOME=$PWD/user XDG_RUNTIME_DIR=$PWD/user exec podman --url "unix://$PWD/socket" "$@")")}});
    host.start("exec engine system service -t 0 unix://$PWD/socket");
    host.until("chmod 666 socket");
  }
  CHECK(host.ok(R"(install -d -m 700 -o 1234 -g 1235 user
    as_user() { HERMES_DOCKER_BINARY=./remote TERMINAL_SANDBOX_DIR=user/kept setpriv --reuid 1234 --regid 1235 --clear-groups "$@"; }
    as_user senary-sandbox open box --as-host-user --keep-files >id
    as_user senary-sandbox exec sh -ec 'touch a ~/b /run/c; grep CapBnd /proc/self/status'
    stat -c %u:%g user/kept/docker/default/workspace/a)") == "CapBnd:\t0000000000000000\n1234:1235");
}

TEST_CASE("exec passes on the streams and the exit code", "[sandbox][root]") {
  SandboxHost host;
  CHECK_THAT(host.run("senary-sandbox exec true").err, Contains("has no container"));
  host.ok("senary-sandbox open box");
  const Outcome outcome =
      host.run(R"(echo in | senary-sandbox exec --cwd /tmp -- sh -c 'cat; pwd; echo "$1" >&2; exit 7' - '$a "b"')");
  CHECK(outcome.code == 7);
  CHECK(outcome.out == "in\n/tmp");
  CHECK(outcome.err == R"($a "b")");
  host.ok("senary-sandbox exec cat </bin/busybox >copy; cmp copy /bin/busybox");
  const Outcome absent = host.run("senary-sandbox exec absent");
  CHECK(absent.code == 127);
  CHECK(absent.out.empty());
  CHECK(host.ok("senary-sandbox exec yes endless | head -n 1") == "endless");
  CHECK_THAT(host.inside("ps"), !Contains("endless"));
}

TEST_CASE("a directory that exec cannot enter is named on stderr, and nothing runs", "[sandbox][root]") {
  SandboxHost host;
  host.ok("senary-sandbox open box");
  for (const auto& [directory, cause] :
       {std::pair{"/absent", "no such directory"}, {"/etc/passwd", "not a directory"}}) {
    const Outcome outcome = host.run(text("senary-sandbox exec --cwd {} echo ran", directory));
    CHECK(outcome.code == 125);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, EndsWith(text("unable to enter '{}' in the container: {}", directory, cause)));
  }
  CHECK(host.ok("senary-sandbox exec mkdir 'a $b'; senary-sandbox exec --cwd 'a $b' pwd") == "/workspace/a $b");
}

TEST_CASE("a timeout or an interrupt ends all that the command started, and nothing else",
          "[sandbox][root][unsanitized]") {
  SandboxHost host;
  host.ok(text("senary-sandbox open box --supervised {}", SandboxHost::with_journal));
  host.inside("sleep 4321 </dev/null >/dev/null 2>&1 &");
  const std::string stubborn = R"(sh -c 'trap "" TERM; (setsid sleep 777 &); env -i sleep 777 &
    s6-setuidgid agent sleep 777 & echo started >/journal; sleep 777')";

  CHECK(host.run("senary-sandbox exec --timeout 2 -- " + stubborn).code == 124);
  CHECK(host.journal() == "started");
  CHECK_THAT(host.inside("ps"), Contains("sleep 4321") && !Contains("sleep 777"));

  const pid_t interrupted = host.start("exec senary-sandbox exec -- " + stubborn);
  CHECK(host.journal() == "started");
  kill(interrupted, SIGINT);
  CHECK(host.wait(interrupted) == 130);
  CHECK_THAT(host.inside("ps"), Contains("sleep 4321") && !Contains("sleep 777"));
}

TEST_CASE("a command that has used up the pids is ended too", "[sandbox][root]") {
  SandboxHost host;
  host.ok(text("senary-sandbox open box {}", SandboxHost::with_journal));
  const pid_t greedy = host.start(R"(exec senary-sandbox exec -- sh -c '(while :; do sleep 777 & done)
    sleep 777 & sleep 777 & sleep 777 & wait' 2>$JOURNAL)");
  CHECK_THAT(host.journal(), Contains("fork"));
  kill(greedy, SIGTERM);
  CHECK(host.wait(greedy) == 143);
  CHECK_THAT(host.inside("ps"), !Contains("sleep 777"));
}

TEST_CASE("a supervised sandbox boots its services and restarts them", "[sandbox][root][unsanitized]") {
  SandboxHost host(
      Files{{"etc/services.d/web/run", "#!/command/with-contenv sh\necho $WORD >/journal; exec sleep 1000\n"},
            {"etc/cont-finish.d/last", script("echo finished >/journal")}});
  host.ok(text("senary-sandbox open box --supervised --env WORD=up {}", SandboxHost::with_journal));
  CHECK(host.journal() == "up");
  CHECK_THAT(host.inside("senary status; s6-svc -k /run/service/web; touch /command/x 2>&1 || :"),
             Contains("web") && Contains("Read-only"));
  CHECK(host.journal() == "up");
  host.ok("senary-sandbox close --remove");
  CHECK(host.journal() == "finished");
}

}  // namespace senary::test
