#include <sys/socket.h>
#include <sys/un.h>

#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// A service that is down, and polls with `check` when started.
Files polled(const std::string& command, const std::string& check) {
  return {{"scan/a/down", ""},
          {"scan/a/notification-fd", "3"},
          {"scan/a/run", script("exec " + command + " sleep 1000")},
          {"scan/a/data/check", script(check)}};
}

std::string gone(const std::string& pid) { return text("! ps -o stat= -p {} 2>&1 | grep -qv Z", pid); }

/// Sends a datagram to the abstract socket `@NAME`, as sd_notify does.
bool send_to(const std::string& name, std::string_view message) {
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender) return false;
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, sizeof address.sun_path);
  address.sun_path[0] = '\0';
  return sendto(sender.get(), message.data(), message.size(), 0, reinterpret_cast<const sockaddr*>(&address),
                static_cast<socklen_t>(length)) >= 0;
}

}  // namespace

TEST_CASE("s6-notifyoncheck announces readiness at the first check that passes", "[tools]") {
  const std::string flags = GENERATE("-w 1", "--doublefork --waiting-time=1 --tries=0 -3 3");
  const std::string scanner = GENERATE(std::string("s6-svscan"), debian + "s6-svscan");
  Tree tree(polled(text("{}/command/s6-notifyoncheck {}", staged(), flags), "echo >>tries; [ $(wc -l <tries) = 3 ]"),
            scanner);
  tree.until("s6-svok scan/a && s6-svstat scan/a");
  tree.ok("s6-svc -wU -T 20000 -u scan/a");
  CHECK(tree.read("scan/a/tries") == "\n\n\n");
  tree.until("grep -qx sleep /proc/$(s6-svstat -p scan/a)/comm");
  CHECK_THAT(tree.ok("ls -l /proc/$(s6-svstat -p scan/a)/fd"), !Contains(" 3 -> ") && !Contains("/scan/a"));
}

TEST_CASE("s6-notifyoncheck leaves its program no child to reap", "[tools]") {
  Tree tree(polled("s6-notifyoncheck", "exit 0"));
  tree.ok("s6-svc -wU -T 20000 -u scan/a");
  tree.until("grep -qx sleep /proc/$(s6-svstat -p scan/a)/comm");
  CHECK(tree.run("ps -o stat=,comm= --ppid $(s6-svstat -p scan/a) 2>&1").out.empty());
}

TEST_CASE("s6-notify-fd-from-socket announces READY=1 and nothing else", "[tools]") {
  const std::string flags = GENERATE("", "-f -3 3 -t 60000");
  const std::string message = GENERATE("READY=1", "STATUS=fine\nREADY=1\nMAINPID=1\n");
  Tree tree(
      polled(text("s6-notify-fd-from-socket {} sh -c 'echo $NOTIFY_SOCKET >$JOURNAL; exec \"$@\"' sh", flags), ""));
  tree.ok("s6-svc -u scan/a");
  const std::string socket = tree.journal();
  for (const char* other : {"", "STATUS=READY=1", "READY=10", "READY=0\n"}) REQUIRE(send_to(socket, other));
  CHECK(tree.run("s6-svwait -U -t 200 scan/a").code == 99);
  REQUIRE(send_to(socket, message));
  CHECK(tree.run("s6-svwait -U -t 20000 scan/a").code == 0);
  tree.until(text("! grep -q {} /proc/net/unix", socket));
}

TEST_CASE("s6-notify-fd-from-socket stops listening at the timeout or the program's end", "[tools]") {
  Scratch here;
  const std::string program = " sh -c 'echo $NOTIFY_SOCKET >$JOURNAL; exec sleep $0' ";
  here.start("exec 3>notified; exec s6-notify-fd-from-socket -3 3 -t 50" + program + "1000");
  here.until(text("! grep -q {} /proc/net/unix", here.journal()));
  CHECK(here.wait(here.start("exec 3>>notified; exec s6-notify-fd-from-socket -3 3" + program + "0")) == 0);
  here.until(text("! grep -q {} /proc/net/unix", here.journal()));
  CHECK(here.read("notified").empty());
  CHECK_THAT(here.run("s6-notify-fd-from-socket true").err, Contains("./notification-fd"));
  CHECK(here.run("s6-notify-fd-from-socket -3 9 true").code == 111);
}

TEST_CASE("s6-notifyoncheck runs a command line as its check", "[tools]") {
  const std::string line = GENERATE("touch \"a b\"", "if { true } touch \"a b\"", "redirfd -w 1 \"a b\" true");
  Tree tree(polled(text("env PATH={0}/command:/usr/bin:/bin s6-notifyoncheck -c '{1}'", staged(), line), "exit 1"));
  tree.ok("s6-svc -wU -T 20000 -u scan/a");
  CHECK(tree.run("test -e 'scan/a/a b'").code == 0);
}

TEST_CASE("s6-notifyoncheck gives up, and ends checks that hang", "[tools]") {
  const auto [flags, checks] = GENERATE(table<std::string, size_t>({{"-t 1000 -w 1 -n 2", 2}, {"-T 1000 -n 0", 1}}));
  Tree tree(polled("s6-notifyoncheck " + flags, "trap '' TERM; sleep 1000 & echo $PPID $! >$JOURNAL; wait"));
  tree.ok("s6-svc -u scan/a");
  for (const auto& pid : split(tree.journal(checks))) tree.until(gone(pid));
  CHECK(tree.rest_of_journal().empty());
  CHECK(tree.ok("s6-svstat -o up,ready scan/a") == "true false");
}

TEST_CASE("polling ends with the service, whoever it runs as", "[tools][root]") {
  const std::string user = GENERATE("''", "7:8");
  const std::string stop = GENERATE("-Ok", "-OK");
  Tree tree(
      polled(text("./s6-setuidgid {} ./s6-notifyoncheck -n 0 4>$JOURNAL", user), "echo $PPID $$ >&4; sleep 1000"));
  tree.ok(
      text("cp {}/command/senary scan/a; cd scan/a; ln -s senary s6-setuidgid; ln -s senary s6-notifyoncheck;"
           "s6-svc -u .",
           staged()));
  const Strings pids = split(tree.journal());
  tree.ok("s6-svc " + stop + " scan/a");
  REQUIRE(pids.size() == 2);
  for (const auto& pid : pids) tree.until(gone(pid));
}

TEST_CASE("a check runs on a noexec mount", "[tools][root]") {
  Tree tree(polled("unshare -m sh -ec 'mount -o bind,noexec data data; exec \"$@\"' sh s6-notifyoncheck", "exit 0"));
  CHECK(tree.run("s6-svc -wU -T 20000 -u scan/a").code == 0);
}

TEST_CASE("s6-notifyoncheck refuses to start what could never be ready", "[tools]") {
  Scratch here;
  CHECK(here.run("s6-notifyoncheck true").code == 111);
  CHECK(here.run("s6-notifyoncheck -3 9 true").code == 111);
  CHECK(here.run("s6-notifyoncheck -3 1 true").code == 100);
  CHECK(here.run("echo x >notification-fd; s6-notifyoncheck true").code == 100);
  CHECK_THAT(here.run("s6-notifyoncheck -c 'a \"b' true").err, Contains("quote is never closed"));
}

}  // namespace senary::test
