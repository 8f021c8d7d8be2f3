#include "senary/protocol/execline.hpp"

#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("the tree has execline under the names that senary knows", "[execline]") {
  const std::string installed = Scratch().ok(
      text("cd {}/command; find . -lname execline -printf '%f\\n' -o -name execline -printf '%f\\n' | sort", staged()));
  CHECK(split(installed, "\n") == split(execline_programs));
}

TEST_CASE("execline is configured as s6-overlay configures it", "[execline][root]") {
  Container box(Files{{"etc/cont-init.d/1", script(R"(exec >/journal
    # The POSIX cd would take -L for an option.
    mkdir /tmp/-L; cd /tmp; execlineb -Pc 'cd -L pwd'
    env -i /command/execlineb -Pc 'define A default-path echo $A'
    PATH=/nothing /command/execlineb -Pc '/command/backtick -E A { /bin/echo any-path } /bin/echo $A')")}});
  CHECK(box.journal(4) == "/tmp/-L default-path any-path cmd");
}

TEST_CASE("execline's programs find each other in a relocated tree", "[execline]") {
  Scratch here;
  CHECK(here.ok("execlineb -Pc 'backtick -E A { echo one } echo $A'") == "one");
  CHECK(here.ok("execlineb -Pc 'forx -E A { two } echo $A'") == "two");
  CHECK(here.ok("execlineb -Pc 'if { } forbacktickx -E A { echo three } echo $A'") == "three");
}

TEST_CASE("up and down mean what execline says", "[execline][root]") {
  Container box(oneshot("blocks", {{"up", text("if {{ {} }} {}", say("one"), say("two"))}, {"down", "exit 0"}}) +
                    oneshot("execs", {{"up", "exec " + say("three")}, {"down", "exec " + say("down")}}, "blocks") +
                    oneshot("exits", {{"up", "exit 0"}}, "execs") +
                    Files{{"etc/cont-init.d/1", "#!/command/execlineb -P\n" + say("shebang")}},
                {.env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}});
  CHECK(box.journal(5) == "shebang one two three cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "down");
}

TEST_CASE("a check means what execline says", "[execline]") {
  const std::string line = GENERATE("exit 0", "exec true", "if -n { false } true");
  Tree tree({{"scan/a/run", script(text("exec s6-notifyoncheck -c '{}' sleep 1000", line))},
             {"scan/a/notification-fd", "3"}});
  CHECK(tree.run("s6-svwait -U -t 20000 scan/a").code == 0);
}

TEST_CASE("a processor means what execline says, whatever PATH holds", "[execline]") {
  Scratch here;
  here.ok(text("seq 2000 | PATH=/usr/bin:/bin {}/command/s6-log s4096 '!pipeline {{ head -n 1 }} exec tr 1 X' ./logs",
               staged()));
  CHECK(here.ok("cat logs/@* | head -n 1") == "X");
}

TEST_CASE("senary without execline beside it still runs a plain processor", "[execline]") {
  Scratch here;
  here.ok(text("cp {}/command/senary .; seq 2000 | ./senary s6-log s4096 '!tr 1 X' ./logs", staged()));
  CHECK(here.ok("cat logs/@* | head -n 1") == "X");
}

TEST_CASE("senary execlineb passes its arguments on", "[execline]") {
  const std::string call = text("PATH=/usr/bin:/bin {}/command/senary execlineb ", staged());
  CHECK(Scratch().ok(call + R"(-S0 -c 'if { true } printf [%s] $@' '' --help)") == "[][--help]");
}

}  // namespace senary::test
