// senary with-env, probe and schedule, on real files, sockets and processes.
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// A port on the loopback interface, whose answers the case gives itself.
struct Server {
  Server() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(bind(listener.get(), generic, size) == 0);
    REQUIRE(getsockname(listener.get(), generic, &size) == 0);
    port = ntohs(address.sin_port);
  }

  Fd take_request() const {
    REQUIRE(wait_for(listener, POLLIN, now() + patience) != 0);
    return Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }

  Fd listener{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  unsigned port = 0;
};

}  // namespace

TEST_CASE("a secret comes from the first of its four places", "[helpers][root]") {
  Container box({{"vault", "pointed\n\n"}, {"s/KEY", "\xEF\xBB\xBFupper\r\n"}, {"s/key", "lower"}},
                {.args = {"sleep", "1000"}});
  const std::string show = "senary with-env --secret KEY -- sh -c 'printf \"[%s]\" \"$KEY\" $KEY_FILE'";
  const Outcome missing = box.run(show);
  CHECK(missing.code == 1);
  CHECK(missing.out.empty());
  CHECK_THAT(missing.err, Contains("KEY_FILE is not set, there is no /run/secrets/KEY or /run/secrets/key"));
  CHECK(box.ok("KEY=set " + show) == "[set]");
  CHECK(box.ok("mkdir /run/secrets; cp /s/key /run/secrets; KEY=set " + show) == "[lower]");
  CHECK(box.ok("cp /s/KEY /run/secrets; KEY_FILE= " + show) == "[upper]");
  CHECK(box.ok("KEY_FILE=/vault " + show) == "[pointed]");
  CHECK_THAT(box.run("KEY_FILE=/absent " + show).err, Contains("KEY_FILE: unable to open /absent"));
  CHECK_THAT(box.run("KEY_FILE=/dev/zero " + show).err, Contains("limit"));
  CHECK_THAT(box.run("mkfifo /tmp/f; KEY_FILE=/tmp/f " + show).err, Contains("nothing was written"));
  CHECK(box.ok("echo piped | KEY_FILE=/dev/stdin " + show) == "[piped]");
  CHECK_THAT(box.run("senary with-env --secret KEY=hunter2 -- true").err, !Contains("hunter2"));
}

TEST_CASE("a user's .env file cannot make root read another file", "[helpers][root]") {
  Container box({{"private", "A=hunter2\n"}, {"root.env", "B=1\nKEY_FILE=/private\n"}}, {.args = {"sleep", "1000"}});
  CHECK(box.ok("chmod 600 /private; B=0 senary with-env --secret KEY --file /root.env -- sh -c 'echo $B$KEY'") ==
        "1A=hunter2");
  REQUIRE(box.run_as(hermes, "cp /root.env /tmp/pointer.env; ln -s /private /tmp/link.env").code == 0);
  CHECK_THAT(box.run("senary with-env --file /tmp/pointer.env --secret KEY -- env").err,
             Contains("root does not take KEY_FILE from it"));
  CHECK_THAT(box.run("echo SENARY_KEEP_GROUPS=1 >/tmp/pointer.env; senary with-env --file /tmp/pointer.env -- env").err,
             Contains("root does not take SENARY_KEEP_GROUPS"));
  CHECK_THAT(box.run("cd /tmp; senary with-env --file link.env -- env").err, Contains("a link of uid 10000"));
}

TEST_CASE("a probe passes on 2xx and 3xx, and no server can hold it", "[helpers]") {
  Scratch scratch;
  const Server server;
  const std::string target = text("://localhost:{}", server.port);
  CHECK_THAT(scratch.run("senary probe tcp" + target).err, Contains("refused"));
  REQUIRE(listen(server.listener.get(), 8) == 0);
  struct Row {
    std::string answer;
    int code;
    std::string cause;
    bool is_endless = false;
  };
  const Row row = GENERATE(Row{"HTTP/1.1 200 OK\r\n\r\n", 0, ""}, Row{"HTTP/1.0 302 Found\n\n", 0, "", true},
                           Row{"HTTP/1.1 503 Busy\r\n\r\n", 1, "HTTP status 503"}, Row{"+PONG\r\n", 1, "not HTTP"},
                           Row{"", 1, "timed out"}, Row{"HTTP/1.1 200 OK\r\nA: b\r\n", 1, "timed out"},
                           Row{"HTTP/1.1 100 Continue\r\n\r\n", 1, "no status", true});
  CAPTURE(row.answer);
  const pid_t probe =
      scratch.start(text("senary probe -t {} http{}/up", row.cause == "timed out" ? 300 : 20000, target));
  const Fd connection = server.take_request();
  while (send(connection.get(), row.answer.data(), row.answer.size(), MSG_NOSIGNAL) > 0 && row.is_endless) continue;
  CHECK(scratch.wait(probe) == row.code);
  CHECK_THAT(scratch.read("output"), Contains(row.cause));
  scratch.ok("senary probe tcp" + target);
}

TEST_CASE("a probe names the file or the socket that is not there", "[helpers]") {
  Scratch scratch(Files{{"there", ""}});
  scratch.start("exec " + debian + "s6-ipcserver -1 socket true >$JOURNAL");
  scratch.journal();
  scratch.ok("senary probe file:there; senary probe unix:socket");
  for (const std::string target : {"file:absent", "unix:absent", "unix:there"}) {
    const Outcome outcome = scratch.run("senary probe " + target);
    CHECK(outcome.code == 1);
    CHECK_THAT(outcome.err, Contains(target.substr(5)));
  }
  CHECK(scratch.ok("senary probe -q file:absent 2>&1 || echo $?") == "1");
  CHECK(scratch.run("senary probe ftp://x").code == 2);
}

TEST_CASE("a scheduled job never overlaps, shows in status, and gets the stop", "[helpers]") {
  const std::string job = script(
      "trap 'echo term >$JOURNAL; read -r _ <../../gate; exit' TERM; echo in >$JOURNAL\n"
      "if mkdir ../../once 2>&-; then read -r _ <../../gate; exit 3; fi; sleep 1000 & wait");
  Tree tree(
      {{"scan/a/run", script("exec senary schedule 'every 1s' -- ./job")}, {"scan/a/job", job}, {"scan/a/down", ""}});
  tree.ok("mkfifo gate; s6-svc -u scan/a");
  CHECK(tree.journal() == "in");
  tree.until("grep 'a is still running' output");
  CHECK(tree.rest_of_journal().empty());
  tree.ok("echo >gate");
  CHECK(tree.journal() == "in");
  tree.until("senary status ./scan/a | grep -E 'up .*running; the last run ended with exit code 3; next at [0-9-]+ '");
  tree.ok("s6-svc -d scan/a");
  CHECK(tree.journal() == "term");
  CHECK(tree.ok("s6-svstat -u scan/a; echo >gate; s6-svwait -D scan/a; s6-svstat -e scan/a") == "true\n0");
}

TEST_CASE("a stop reaches and awaits all that a job has started, and so does a kill", "[helpers]") {
  const std::string inner =
      "trap 'trap \"\" TERM; echo term >$JOURNAL; read -r _ <../../gate; exit' TERM\n"
      "echo $$ >$JOURNAL; sleep 1000 & wait";
  Tree tree({{"scan/a/run", script("exec senary schedule 'every 1s' -- sh -c 'timeout 1000 ./inner; true'")},
             {"scan/a/inner", script(inner)}});
  tree.ok("mkfifo gate");
  const std::string pid = tree.journal();
  tree.ok("s6-svc -d scan/a");
  CHECK(tree.journal() == "term");
  CHECK(tree.ok("s6-svstat -u scan/a") == "true");
  tree.ok(GENERATE("echo >gate", "s6-svc -k scan/a") + std::string("; s6-svwait -D scan/a"));
  tree.until("! ps -o stat= " + pid + " 2>&1 | grep -v Z");
}

TEST_CASE("a job that signals its own process group does not stop the scheduler", "[helpers]") {
  Tree tree({{"scan/a/run", script("exec senary schedule 'every 1s' -- sh -c 'echo $PPID >$JOURNAL; kill 0'")}});
  const std::string scheduler = tree.journal();
  CHECK(tree.journal() == scheduler);
}

TEST_CASE("a scheduler does not wake between runs", "[helpers]") {
  Tree tree({{"scan/a/run", script("exec senary schedule @yearly -- true")}});
  tree.until("senary status ./scan/a | grep 'next at ....-01-01 00:00$'");
  const std::string proc = "/proc/" + tree.ok("s6-svstat -p scan/a");
  tree.until("grep '^State:.S' " + proc + "/status");
  const std::string wakes = "grep ^voluntary " + proc + "/status";
  const std::string before = tree.ok(wakes);
  tree.until("test $(s6-svstat -o updownfor scan/a) -ge 2");
  CHECK(tree.ok(wakes) == before);
}

TEST_CASE("the coming times are printed in TZ, which must be known", "[helpers]") {
  Scratch scratch;
  CHECK(scratch.ok("TZ=CET-1CEST,J80,J290/3 senary schedule '30 2 * 3,10 *' --next 62 >times\n"
                   "cut -c1-10 times | uniq | wc -l; cut -c12- times | sort | uniq -c | xargs") ==
        "62\n61 02:30 1 03:00");
  CHECK_THAT(scratch.run("TZ=Nowhere/Town senary schedule @daily -- true").err, Contains("install tzdata"));
  CHECK(scratch.run("senary schedule --next 1 '0 0 31 2 *'").code == 2);
}

}  // namespace senary::test
