#include "senary/log/syslog_line.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Files syslog_service(const std::string& options) {
  const std::string run = text("exec s6-envuidgid hermes s6-socklog -d3 -U {} >/journal", options);
  return longrun("syslog", {{"run", script(run)}, {"notification-fd", "3"}});
}

}  // namespace

TEST_CASE("a syslog message becomes exactly one line", "[socklog]") {
  using namespace std::string_view_literals;
  CHECK(log::syslog_line("<22>parcel\n\0"sv, {}) == "mail.info: parcel\n");
  CHECK(log::syslog_line("<191>a\nb\0c"sv, {}) == "local7.debug: a~b~c\n");
  CHECK(log::syslog_line("<100>x", {}) == "unknown.warn: x\n");
  CHECK(log::syslog_line("<22>x", {.raw = true}) == "<22>x\n");
  CHECK(log::syslog_line("<x>", {}) == "<x>\n");
  CHECK(log::syslog_line("<0>abcd", {.longest = 5}) == "kern.emerg: abc...\n");
  CHECK(log::syslog_line("", {}).empty());
}

TEST_CASE("s6-socklog drops root, serves everyone on /dev/log, and can start again", "[socklog][root]") {
  Container box(syslog_service(""));
  CHECK(box.journal() == "cmd");
  CHECK(box.ok("awk '/^Uid/ { print $2 }' /proc/$(s6-svstat -o pid /run/service/syslog)/status") == "10000");
  box.ok("senary restart syslog; s6-setuidgid nobody logger -p mail.info parcel");
  const std::string line = box.journal();
  CHECK((line.starts_with("mail.info: ") && line.ends_with("parcel")));
}

TEST_CASE("s6-socklog prints what has been sent before it stops", "[socklog][root]") {
  Container box(syslog_service(""));
  box.journal();
  box.ok(
      "s6-svc -p /run/service/syslog; until s6-svstat /run/service/syslog | grep -q paused; do :; done\n"
      "logger last; senary stop syslog");
  CHECK(box.journal().ends_with("last"));
  CHECK(box.ok("s6-svstat -o exitcode /run/service/syslog") == "0");
}

TEST_CASE("s6-socklog listens on UDP, and names the sender", "[socklog][root]") {
  Container box(syslog_service("-i 127.0.0.1:5514"), {.programs = {"/usr/bin/bash"}});
  box.journal();
  box.ok("bash -c 'echo \"<14>hello\" >/dev/udp/127.0.0.1/5514'");
  const std::string line = box.journal();
  CHECK((line.starts_with("127.0.0.1_") && line.ends_with(": user.info: hello")));
}

TEST_CASE("s6-socklog refuses a bad address, and keeps a file that is in its way", "[socklog]") {
  Scratch here(Files{{"file", "kept"}});
  CHECK(here.run("s6-socklog -i nowhere").code == 100);
  CHECK(here.run("s6-socklog -x file").code == 111);
  CHECK(here.ok("cat file") == "kept");
}

}  // namespace senary::test
