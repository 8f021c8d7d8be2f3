#include "support/sandbox_host.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a sandbox is found again, started again, and removed only when asked", "[sandbox][root]") {
  SandboxHost host;
  const std::string id = host.ok("senary-sandbox open box");
  host.inside("sleep 4321 </dev/null >/dev/null 2>&1 & echo kept >/note");
  host.ok("senary-sandbox close");
  CHECK(host.ok("senary-sandbox open box") == id);
  CHECK_THAT(host.inside("ps"), Contains("sleep 4321"));

  host.ok("engine stop " + id);
  const Outcome stopped = host.run("senary-sandbox exec true");
  CHECK(stopped.code == 125);
  CHECK_THAT(stopped.err, Contains("is not running"));
  const Outcome reopened = host.run("senary-sandbox open box --env A=1");
  CHECK(reopened.out == id);
  CHECK_THAT(reopened.err, Contains("although it lacks the variable A"));
  CHECK(host.inside("cat /note") == "kept");
  CHECK_THAT(host.ok("senary-sandbox list"),
             Matches(R"(ID .*\n\w{12} +hermes-\w{8} +default +default +running .*box.*)"));

  CHECK(host.ok("senary-sandbox open box --fresh --ephemeral") != id);
  host.ok("senary-sandbox close");
  CHECK(host.containers() == id);
  host.ok("senary-sandbox open box --fresh; senary-sandbox close --remove");
  CHECK(host.ok("senary-sandbox list --json") == "[]");
}

TEST_CASE("concurrent opens agree on one sandbox, which an id with the same label does not get", "[sandbox][root]") {
  SandboxHost host;
  const std::string id =
      host.ok(R"(for n in 1 2 3 4; do senary-sandbox open box --task a/b >id$n & pids="$pids $!"; done
                                    for pid in $pids; do wait $pid; done; sort -u id?)");
  CHECK(host.containers() == id);
  CHECK(host.ok("senary-sandbox open box --task a_b") != id);
  CHECK(host.ok("engine ps -q --filter label=hermes-task-id=a_b | wc -l") == "2");
}

TEST_CASE("a sandbox that cannot start is replaced", "[sandbox][root]") {
  SandboxHost host;
  const std::string id = host.ok("senary-sandbox open box");
  host.inside("rm /bin/sleep");
  const Outcome replaced = host.run("engine stop " + id + " >/dev/null; senary-sandbox open box");
  CHECK(replaced.code == 0);
  CHECK(replaced.out != id);
  CHECK_THAT(replaced.err, Contains("not reusing it"));
  CHECK(host.ok("senary-sandbox open box") == replaced.out);
}

TEST_CASE("a stopped sandbox whose kept files have been deleted is replaced", "[sandbox][root]") {
  SandboxHost host;
  const std::string id = host.ok("senary-sandbox open box --keep-files");
  const Outcome replaced =
      host.run("engine stop " + id + " >/dev/null; rm -r kept; senary-sandbox open box --keep-files");
  CHECK(replaced.code == 0);
  CHECK(replaced.out != id);
  CHECK_THAT(replaced.err, Contains("kept/docker/default/home, which no longer exists; not reusing it"));
  CHECK(host.ok("stat -c %a kept/docker/default") == "700");
}

TEST_CASE("reap takes only a profile's own containers that exited long enough ago", "[sandbox][root]") {
  SandboxHost host;
  const std::string exited = host.ok("senary-sandbox open box --task exited");
  host.ok(R"(senary-sandbox open box --profile other
             engine stop $(engine ps -q)
             senary-sandbox open box --task running
             engine run --label hermes-profile=default box true
             engine create --label hermes-agent=1 --label hermes-profile=default box true)");
  CHECK(host.ok("senary-sandbox reap").empty());
  CHECK(host.ok("senary-sandbox reap --older-than 0") == exited);
  CHECK(split(host.containers()).size() == 4);
}

TEST_CASE("a close that loses the race to remove a sandbox succeeds, once it is gone", "[sandbox][root]") {
  SandboxHost host;
  // Many files make the removal last long enough for the calls to meet.
  host.ok("mkdir image/many; cd image/many; seq 2000 | xargs touch");
  host.make_image("large", "");
  for (const char* arguments : {"", "-- --rm"}) {
    CAPTURE(arguments);
    host.ok(text("senary-sandbox open large {}", arguments));
    CHECK(host.ok(R"(for n in 1 2 3; do (senary-sandbox close --remove && engine ps -a -q) & pids="$pids $!"; done
                     for pid in $pids; do wait $pid; done)")
              .empty());
  }
}

TEST_CASE("every removal takes the anonymous volumes along, and leaves the named ones", "[sandbox][root]") {
  SandboxHost host;
  host.make_image("stateful", "--change 'VOLUME /data' --change 'USER agent'");
  for (const char* removal : {"senary-sandbox close", "senary-sandbox close --remove",
                              "engine stop $(engine ps -q); senary-sandbox reap --older-than 0"}) {
    CAPTURE(removal);
    host.ok("senary-sandbox open stateful --ephemeral --volume named:/named");
    CHECK(split(host.ok("engine volume ls -q")).size() == 2);
    host.ok(removal);
    CHECK(host.ok("engine volume ls -q") == "named");
  }
}

TEST_CASE("an open that fails leaves no container and no directory", "[sandbox][root]") {
  SandboxHost host;
  const auto complaint = [&](const std::string& arguments) {
    const Outcome outcome = host.run("senary-sandbox open --keep-files " + arguments);
    CHECK(outcome.code == 1);
    CHECK(host.containers().empty());
    CHECK(host.run("test -e kept").code == 1);
    return outcome.err;
  };
  CHECK_THAT(complaint("localhost/absent -- --pull=never"), Contains("the image 'localhost/absent' was not found"));
  CHECK_THAT(complaint("box --volume ./absent:/data"), Contains("/absent on /data: it does not exist"));
  CHECK_THAT(complaint("box -- --entrypoint=/bin/false"), Contains("exited as soon as it started"));
  CHECK_THAT(complaint("box -- --rm --entrypoint=/bin/false"), Contains("exited as soon as it started"));
  if (SandboxHost::is_docker()) CHECK_THAT(complaint("box --volume c:/c"), Contains("drive letter"));
  CHECK_THAT(complaint("box -- --frobnicate"), Contains("unknown flag: --frobnicate"));
}

TEST_CASE("an interrupted open lets the engine finish, and then undoes its work", "[sandbox][root]") {
  SandboxHost host;
  host.write({{"wrapper", script(R"([ "$1" != run ] || kill -INT $PPID; engine "$@" || exit; echo "$1" >>finished)")}});
  CHECK(host.run("senary-sandbox open box --keep-files").code == 130);
  CHECK_THAT(host.read("finished"), Contains("run\n"));
  CHECK(host.containers().empty());
  CHECK(host.run("test -e kept").code == 1);
}

TEST_CASE("bad input is refused by name before the engine is called", "[sandbox]") {
  Scratch scratch({{"engine", script("touch called")}});
  const auto complaint = [&](const std::string& arguments) {
    const Outcome outcome =
        scratch.run(text("HERMES_DOCKER_BINARY=./engine TERMINAL_SANDBOX_DIR=kept {}/usr/bin/senary-sandbox {}",
                         staged("sandbox"), arguments));
    CHECK(outcome.code == 2);
    CHECK_THAT(outcome.err, !Contains("secret"));
    return outcome.err;
  };
  CHECK_THAT(complaint("open box --keep-files --volume /data"), Contains("no colon"));
  CHECK_THAT(complaint("open box --keep-files --env 1A=secret"), Contains("invalid variable name '1A'"));
  CHECK_THAT(complaint("open box --env secret"), Contains("NAME=VALUE"));
  CHECK_THAT(complaint("open box --forward-env A=secret"), Contains("invalid variable name"));
  CHECK_THAT(complaint("open box --evn=A=secret"), Contains("did you mean --env?"));
  CHECK_THAT(complaint("open box --keep-files --task ../x"), Contains("may not contain .."));
  CHECK_THAT(complaint("open box --cpus many"), Contains("--cpus needs a number"));
  CHECK_THAT(complaint("open -- box"), Contains("image is missing"));
  CHECK_THAT(complaint("exec --timeout -1 true"), Contains("--timeout needs a number"));
  CHECK_THAT(complaint("opne"), Contains("did you mean open?"));
  CHECK(scratch.ok("ls") == "engine\njournal");
}

TEST_CASE("a missing, a silent and a forbidden engine each have their own message", "[sandbox]") {
  Scratch scratch({{"silent/docker", idle()},
                   {"silent/podman", script("touch fallback")},
                   {"forbidden/podman", script("echo 'connect: permission denied' >&2; exit 1")},
                   {"stopped/docker", script("echo 'Cannot connect to the daemon' >&2; exit 1")},
                   {"missing/", ""}});
  scratch.ok("ln -s /bin/sleep /bin/touch silent");
  const auto complaint = [&](const std::string& path) {
    const Outcome outcome =
        scratch.run(text("PATH=$PWD/{} TERMINAL_SANDBOX_DIR=kept {}/usr/bin/senary-sandbox open box --keep-files", path,
                         staged("sandbox")));
    CHECK(outcome.code == 1);
    return outcome.err;
  };
  CHECK_THAT(complaint("missing"), Contains("no container engine was found"));
  CHECK_THAT(complaint("silent"), Contains("did not answer 'version' within 5 s"));
  CHECK_THAT(complaint("forbidden"), Contains("denies access"));
  CHECK_THAT(complaint("stopped"), Contains("cannot reach its daemon"));
  CHECK_THAT(scratch.ok("ls"), !Contains("kept") && !Contains("fallback"));
}

}  // namespace senary::test
