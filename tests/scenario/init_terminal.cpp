#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("Ctrl-C with no CMD gives an orderly stop", "[init][root]") {
  Container box(longrun("a", reporting_longrun("a")) + oneshot("b", reporting_oneshot("b"), "a"),
                {.args = {"/init"}, .console = Console::terminal});
  box.await_log("legacy-services successfully started");
  box.type("\3");
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "+a +b -b -a");
}

TEST_CASE("Ctrl-C in an interactive CMD interrupts only its foreground job", "[init][root]") {
  Container box(longrun("a", reporting_longrun("a")),
                {.args = {"/init", "sh"}, .env = {"S6_KEEP_ENV=1", "PS1=prompt>"}, .console = Console::terminal});
  box.await_log("prompt>");
  box.type("PS1=again'>'; sh -c 'echo job >/journal; exec sleep 1000'\n");
  CHECK(box.journal(2) == "+a job");
  box.type("\3");
  box.await_log("again>");
  box.type("echo $? >/journal; exit 3\n");
  CHECK(box.wait() == 3);
  CHECK(box.rest_of_journal() == "130 -a");
}

TEST_CASE("CMD is the foreground process group, which is restored after it", "[init][root]") {
  const auto in_foreground = [](const std::string& pid) {
    return text("awk '{{ print $5 == $8 ? \"foreground\" : \"background\" }}' /proc/{}/stat >/journal\n", pid);
  };
  Container box({{"etc/cont-finish.d/1", script(in_foreground("1"))}},
                {.args = {"/init", "sh", "-c", in_foreground("$$") + in_foreground("1") + "head -n 1 >/journal"},
                 .console = Console::terminal});
  CHECK(box.journal(2) == "foreground background");
  box.type("typed\n");
  CHECK(box.journal(2) == "typed foreground");
  CHECK(box.wait() == 0);
}

TEST_CASE("Ctrl-C ends a plain CMD, and the container with it", "[init][root]") {
  Container box(oneshot("a", reporting_oneshot("a")), {.console = Console::terminal});
  CHECK(box.journal(2) == "+a cmd");
  box.until("pidof sleep");
  box.type("\3");
  CHECK(box.wait() == 130);
  CHECK(box.rest_of_journal() == "-a");
}

TEST_CASE("S6_CMD_USE_TERMINAL keeps CMD's output out of the catch-all log", "[init][root]") {
  const bool direct = GENERATE(false, true);
  Container box({}, {.args = {"/init", "test", "-t", "1"},
                     .env = {"S6_LOGGING=2", text("S6_CMD_USE_TERMINAL={:d}", direct)},
                     .console = Console::terminal});
  CHECK(box.wait() == (direct ? 0 : 1));
}

}  // namespace senary::test
