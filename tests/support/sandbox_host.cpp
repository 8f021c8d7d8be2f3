#include "support/sandbox_host.hpp"

#include "senary/sys/environment.hpp"
#include "senary/sys/spawn.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// podman's default limits are above the hard ones of some machines.
constexpr const char* podman_settings = R"([containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "none"
[engine]
lock_type = "file"
)";

constexpr const char* private_podman = R"(here=${0%/bin/engine}
CONTAINERS_CONF=$here/containers.conf exec /usr/bin/podman --root "$here/storage" --runroot "$here/run" \
  --tmpdir "$here/tmp" --network-config-dir "$here/networks" --storage-driver vfs --runtime runc \
  --cgroup-manager cgroupfs --events-backend none "$@")";

std::string private_docker() {
  return text(R"(here=${{0%/bin/engine}}
exec "{}/usr/bin/docker" --config "$here/client" --host "unix://$here/docker/socket" "$@")",
              variable("SENARY_TEST_DOCKER"));
}

}  // namespace

SandboxHost::SandboxHost(const Files& image_files)
    : Scratch({{"containers.conf", podman_settings},
               {"bin/engine", script(is_docker() ? private_docker() : private_podman)},
               {"wrapper", script(R"(echo "$*" >>"${0%/*}/calls"; exec "${0%/*}/bin/engine" "$@")")}}) {
  set_prelude(
      text("unset HERMES_HOME; export PATH=$PWD/bin:{}/usr/bin:$PATH HERMES_DOCKER_BINARY=$PWD/wrapper "
           "TERMINAL_SANDBOX_DIR=$PWD/kept",
           staged("sandbox")));
  if (is_docker()) {
    start_docker();
  } else {
    podman_cleaner_.emplace(text("{}/bin/engine rm -a -f -t 0", dir()));
  }
  write_files(dir() + "/image", Files{{"bin/", ""},
                                      {"etc/passwd", "root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home:/bin/sh\n"},
                                      {"etc/group", "root:x:0:\nagent:x:1000:\n"}} +
                                    image_files);
  ok(R"(chmod 666 $JOURNAL
        cp /bin/busybox image/bin
        (cd image/bin && ./busybox --list | grep -vx busybox | while read -r name; do ./busybox ln -s busybox "$name"; done))");
  make_image("box", "");
}

SandboxHost::Daemon::~Daemon() {
  input.reset();
  if (pid != 0) wait_for_child(pid);
}

bool SandboxHost::is_docker() { return !variable("SENARY_TEST_DOCKER").empty(); }

void SandboxHost::start_docker() {
  Pipe input = must(make_pipe());
  const Fd log = must(open_at(cwd, dir() + "/output", O_WRONLY | O_CREAT | O_APPEND, 0644));
  daemon_.pid = must(spawn({.arguments = {std::string(variable("SENARY_TEST_DOCKER_DAEMON")),
                                          std::string(variable("SENARY_TEST_DOCKER")), dir() + "/docker"},
                            .redirections = {{input.read.get(), 0}, {log.get(), 1}, {log.get(), 2}},
                            .grouping = Grouping::own_session}));
  daemon_.input = std::move(input.write);
  until("test -S docker/socket && engine version");
}

void SandboxHost::make_image(const std::string& name, const std::string& changes) {
  ok(text("tar -C image -c . | engine import --change 'ENV PATH=/bin' {} - {}", changes, name));
}

std::string SandboxHost::make_hardened(const std::string& profile, const std::string& more) {
  return ok(
      text("env -i PATH=$PATH engine run -d --init --label hermes-agent=1 --label hermes-task-id=default --label "
           "hermes-profile={} "
           "--cap-drop ALL --cap-add DAC_OVERRIDE --cap-add CHOWN --cap-add FOWNER --cap-add SETUID --cap-add SETGID "
           "--security-opt no-new-privileges --pids-limit 256 --tmpfs /tmp {} box sleep infinity",
           profile, more));
}

std::string SandboxHost::inside(const std::string& commands) {
  return ok(text("senary-sandbox exec -- sh -ec '{}'", commands));
}

std::string SandboxHost::containers() { return ok("engine ps -a -q --no-trunc >ids; sort ids"); }

}  // namespace senary::test
