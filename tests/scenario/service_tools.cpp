#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("s6-permafailon counts recent deaths of the listed causes", "[tools]") {
  Tree tree({{"scan/a/down", ""},
             {"scan/a/run", script("[ -e once ] || { touch once; kill -9 $$; }; exit 7")},
             {"scan/a/finish", script("exec s6-permafailon 600 2 5-8,SIGKILL")}});
  CHECK(tree.run("s6-svlisten1 -U -t 20000 scan/a s6-svc -u scan/a").code == 1);
  const auto [arguments, code] = GENERATE(table<std::string, int>(
      {{"600 2 7,sig9", 125}, {"600 1 137", 125}, {"600 2 7", 1}, {"0 1 7", 1}, {"600 0 7", 100}, {"9 1 8-7", 100}}));
  const std::string call = "s6-permafailon " + arguments + " false";
  CHECK(tree.run("cd scan/a; " + call).code == code);
  CHECK(tree.run("cd scan/a; " + debian + call).code == code);
}

TEST_CASE("s6-svlisten waits for what its program brings about", "[tools]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/down", ""}, {"scan/b/run", idle()}, {"scan/b/down", ""}});
  tree.ok("s6-svlisten -o -t 20000 scan/a scan/b '' s6-svc -u scan/a");
  CHECK(tree.run("s6-svlisten -t 20 scan/a scan/b '' true").code == 99);
  tree.ok("execlineb -c 's6-svlisten -t 20000 { scan/a scan/b } s6-svc -u scan/b'");
  const std::string before = tree.ok("s6-svstat -p scan/b");
  tree.ok("s6-svlisten1 -r -t 20000 scan/b s6-svc -r scan/b");
  CHECK(tree.ok("s6-svstat -p scan/b") != before);
  CHECK(tree.run("s6-svlisten scan/a true").code == 100);
  CHECK(tree.run("s6-svlisten1 scan/a ./absent").code == 111);
}

TEST_CASE("a wait for all services needs them in the state at once", "[tools]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/b/run", idle()}, {"scan/b/down", ""}});
  tree.ok("s6-svwait -u -t 20000 scan/a");
  const std::string in_turn = "s6-svc -wD -d scan/a; s6-svc -wu -u scan/b";
  SECTION("one after the other is not enough") {
    CHECK(tree.run(text("s6-svlisten -u -t 1500 scan/a scan/b '' sh -c '{}'", in_turn)).code == 99);
  }
  SECTION("the wait ends when the first is back") {
    const pid_t waiting = tree.start("s6-svwait -u -t 20000 scan/a scan/b; s6-svstat -o up scan/a >$JOURNAL");
    tree.until("ls scan/b/event | grep -q .");
    tree.ok(in_turn + "; s6-svc -u scan/a");
    CHECK(tree.journal() == "true");
    CHECK(tree.wait(waiting) == 0);
  }
  SECTION("a moment is enough for the last one") {
    tree.write({{"scan/b/run", script("exit 0")}});
    CHECK(tree.run("s6-svlisten -u -t 20000 scan/a scan/b '' s6-svc -o scan/b").code == 0);
  }
  SECTION("one that leaves for good has failed") {
    CHECK(tree.run("s6-svlisten -u -t 20000 scan/a scan/b '' sh -c "
                   "'s6-svc -dx scan/a; while s6-svok scan/a; do sleep 0.01; done; s6-svc -u scan/b'")
              .code == 1);
  }
}

TEST_CASE("a wait works without an event directory", "[tools]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/a/down", ""}});
  tree.ok("rm -r scan/a/event");
  CHECK(tree.run("s6-svwait -u -t 20 scan/a").code == 99);
  CHECK(tree.run("s6-svc -wu -T 20000 -u scan/a").code == 0);
}

TEST_CASE("s6-svunlink leaves a real directory alone, and says so", "[tools]") {
  Tree tree(Files{{"scan/a/run", idle()}});
  const Outcome outcome = tree.run("s6-svunlink scan a; s6-svok scan/a");
  CHECK(outcome.code == 0);
  CHECK_THAT(outcome.err, Contains("scan/a is a directory and not a link"));
}

TEST_CASE("s6-svperms sets and prints what Debian's does", "[tools][root]") {
  Tree tree({{"scan/a/run", idle()}, {"scan/b/run", idle()}});
  const std::string modes = "; stat -c '%a %g' supervise supervise/control event";
  for (const std::string flags : {"", "-g :7", "-G daemon -e", "-o -E :4242", "-O :8", "-u"}) {
    const std::string call = "s6-svperms -v " + flags + " ." + modes;
    CHECK(tree.ok("cd scan/a; " + call) == tree.ok("cd scan/b; " + debian + call));
  }
  CHECK(tree.run("s6-svperms -g no-such-group scan/a").code == 100);
  CHECK(tree.run("chmod 777 scan/a/event; s6-svperms scan/a").code == 1);
}

TEST_CASE("s6-svlink and s6-svunlink return when supervision has begun and ended", "[tools]") {
  Tree tree({{"a/run", idle()}, {"a/log/run", script("exec cat")}, {"b/run", idle()}, {"c/run", "text"}},
            GENERATE(std::string("s6-svscan"), debian + "s6-svscan"));
  tree.ok("s6-svlink -t 20000 scan a/; s6-svok scan/a; s6-svok scan/a/log; s6-svwait -t 20000 a a/log");
  CHECK(tree.run("s6-svlink scan a").code == 0);
  CHECK(tree.run("s6-svlink scan b a").code == 111);
  CHECK(tree.run("s6-svlink scan c").code == 100);
  tree.ok("s6-svlink -dP scan b other; test ! -e b/down");
  CHECK(tree.ok("s6-svstat -o up,wantedup scan/other; stat -c %a b/event") == "false false\n1733");
  tree.ok("s6-svunlink -t 20000 scan a");
  CHECK(tree.ok("ls scan; s6-svstat -o up a || echo released") == "other\nreleased");
  tree.ok("s6-svscanctl -t scan");
  tree.wait(tree.scanner());
  CHECK(tree.run("s6-svlink scan a").code == 1);
}

}  // namespace senary::test
