#include "support/sandbox_host.hpp"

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

}  // namespace

SandboxHost::SandboxHost(const Files& image_files)
    : Scratch({{"containers.conf", podman_settings},
               {"bin/engine", script(private_podman)},
               {"podman", script(R"(echo "$*" >>"${0%/*}/calls"; exec "${0%/*}/bin/engine" "$@")")}}),
      cleaner_(text("{}/bin/engine rm -a -f -t 0", dir())) {
  set_prelude(
      text("export PATH=$PWD/bin:{}/usr/bin:$PATH HERMES_DOCKER_BINARY=$PWD/podman TERMINAL_SANDBOX_DIR=$PWD/kept",
           staged("sandbox")));
  write_files(dir() + "/image", Files{{"bin/", ""},
                                      {"etc/passwd", "root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home:/bin/sh\n"},
                                      {"etc/group", "root:x:0:\nagent:x:1000:\n"}} +
                                    image_files);
  ok(R"(chmod 666 $JOURNAL
        cp /bin/busybox image/bin
        (cd image/bin && ./busybox --list | grep -vx busybox | while read -r name; do ./busybox ln -s busybox "$name"; done)
        tar -C image -c . | engine import -q --change ENV=PATH=/bin - box)");
}

std::string SandboxHost::inside(const std::string& commands) {
  return ok(text("senary-sandbox exec -- sh -ec '{}'", commands));
}

std::string SandboxHost::containers() { return ok("engine ps -a -q --no-trunc >ids; sort ids"); }

}  // namespace senary::test
