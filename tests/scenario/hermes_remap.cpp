#include "support/hermes_image.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// What an earlier run has left, beside files of the host's and of root's.
const Files used_volume{{"opt/data/SOUL.md", ""},
                        {"opt/data/.ssh/key", ""},
                        {"opt/data/workspace/host", ""},
                        {"opt/data/root", ""},
                        {"opt/data/shared", ""}};

std::string left_by(uid_t uid) {
  return text(
      "cd opt/data; ln SOUL.md .ssh/linked; ln -s /etc/passwd link; chown -hR {0}:{0} .\n"
      "chown 4242:{0} workspace/host; chown 0:0 root; chgrp 44 shared",
      uid);
}

std::string owners(Container& box) {
  return box.ok("cd /opt/data; stat -c %u:%g . SOUL.md .ssh/key link shared workspace/host root /etc/passwd | xargs");
}

}  // namespace

TEST_CASE("a boot remaps hermes and repairs the volume", "[hermes][root]") {
  const Files volume{{"opt/data/profiles/coder/SOUL.md", ""},
                     {"opt/data/profiles/coder/gateway_state.json", R"({"desired_state":"running"})"},
                     {"opt/data/foreign", ""}};
  Container box(hermes_programs + volume, hermes_image({.env = {"PUID=99", "PGID=100"}}));
  CHECK(sorted_journal(box, 2) == "99:/opt/data:-p coder gateway run --replace | cmd");
  CHECK(box.ok("cd /opt/data; stat -c %u:%g . sessions profiles/coder/SOUL.md foreign | xargs") ==
        "99:100 99:100 99:100 0:0");
}

TEST_CASE("a remap takes along the files of the old uid, and no others", "[hermes][root]") {
  const std::string state = GENERATE(
      as<std::string>(), "", "sed -i s/10000/99/g ../../etc/passwd ../../etc/group; chown 99:99 . .ssh", "chown 0:0 .");
  CAPTURE(state);
  const std::string home = GENERATE("/opt/data", "/srv/other");
  Container box(hermes_programs + used_volume, hermes_image({.env = {"PUID=99", "PGID=99", "HERMES_HOME=" + home},
                                                             .prepare = left_by(hermes) + '\n' + state}));
  REQUIRE(box.journal() == "cmd");
  // A home that is root's has Hermes's own directories repaired whole, but only where Hermes keeps its data.
  const bool is_repaired = state == "chown 0:0 ." && home == "/opt/data";
  const char* top = state == "chown 0:0 ." && !is_repaired ? "0:0" : "99:99";
  CHECK(owners(box) == text("{} 99:99 99:99 99:99 99:44 {} 0:0 0:0", top, is_repaired ? "99:99" : "4242:10000"));
}

TEST_CASE("a remap enters mounts, and a restart does not walk the volume again", "[hermes][root]") {
  Scratch host(Files{{"work/own", ""}, {"work/foreign", ""}});
  host.ok("chown 10000 work/own; chown 4242 work/foreign");
  Container box(hermes_programs,
                hermes_image({.env = {"PUID=99"}, .binds = {{"/opt/data/work", host.dir() + "/work"}}}));
  REQUIRE(box.journal() == "cmd");
  CHECK(host.ok("stat -c %u work/own work/foreign | xargs; chown 10000 work/own") == "99 4242");
  box.stop();
  box.start();
  REQUIRE(box.journal() == "cmd");
  CHECK(host.ok("stat -c %u work/own") == "10000");
}

TEST_CASE("files follow from one HERMES_UID to another, but a host's own stay", "[hermes][root]") {
  const bool was_booted = GENERATE(true, false);
  const bool is_asked = GENERATE(true, false);
  Files volume = used_volume;
  if (was_booted) volume["opt/data/logs/container-boot.log"] = "";
  Container box(hermes_programs + volume,
                hermes_image({.env = {is_asked ? "PUID=99" : "PUID="}, .prepare = left_by(1000)}));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("stat -c %u /opt/data/SOUL.md") == (was_booted && is_asked ? "99" : "1000"));
}

TEST_CASE("the account's home and the group follow too, but not a host's user who has taken the home",
          "[hermes][root]") {
  const auto [before, expected] = GENERATE(table<std::string, std::string>({
      {"chown -R 1000:1000 srv/h opt/data", "99:99 99:99"},
      {"chown -R 99:1000 srv/h opt/data", "99:99 99:99"},
      {"chown -R 10000:10000 srv/h opt/data; chown 4242:4242 srv/h srv/h/file", "4242:4242 99:99"},
  }));
  Container box(hermes_programs + Files{{"srv/h/logs/container-boot.log", ""}, {"srv/h/file", ""}},
                hermes_image({.env = {"PUID=99", "PGID=99", "HERMES_HOME=/srv/h"}, .prepare = before}));
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("stat -c %u:%g /srv/h/file /opt/data | xargs") == expected);
}

TEST_CASE("a remap that fails stops the boot, and changes no file", "[hermes][root]") {
  const bool read_only = GENERATE(true, false);
  Scratch host(Files{{"data/SOUL.md", ""}});
  host.ok("chown -R 10000 data");
  Container box(hermes_programs,
                hermes_image({.env = {read_only ? "HERMES_UID=1234" : "HERMES_UID=65534", "HERMES_DASHBOARD=1"},
                              .read_only = read_only,
                              .binds = {{"/opt/data", host.dir() + "/data"}}}));
  CHECK(box.wait() == 1);
  CHECK_THAT(box.log(), Contains(read_only ? "read-only" : "nobody", Catch::CaseSensitive::No));
  CHECK(box.rest_of_journal().empty());
  CHECK(host.ok("find data ! -uid 10000").empty());
}

}  // namespace senary::test
