#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("s6-log writes what Debian's s6-log writes", "[log]") {
  Scratch here(
      {{"input", "STAT one\nfatal: two\n\nplain\n\xff\x01 binary\r\nfatal: " + std::string(300, 'x') + "\nSTAT 3\n"}});
  const auto directives =
      GENERATE(as<std::string>(), "./d", "pweb: 1 p ./d", "- +fatal: 2 - +^STAT =status f ./d", "-^$ 1 '+^$' ./d",
               "E10 2 E0 2 ./d", "^0 =status ./d", "^4 pa =status ./d", "- '+(one|two)$' -fatal ./d f 1");
  CAPTURE(directives);
  const auto outcome = [&](const std::string& place, const std::string& logger) {
    return here.ok(
        text("mkdir {0}; cd {0}; umask 027; cat ../input | {1} -- {2} >out 2>err; stat -c '%n %a' * d/*;"
             "tail -n +1 out err d/current; test ! -e status || od -c status",
             place, logger, directives));
  };
  CHECK(outcome("ours", "s6-log") == outcome("theirs", debian + "s6-log"));
}

TEST_CASE("s6-log reads expressions as s6-overlay's does", "[log]") {
  struct Case {
    const char* expression;
    const char* selected;
  };
  Scratch here(Files{{"input", "d\n7\naa\na1\nx64\na\tb\n-\n`\n)\n"}});
  for (const auto& [expression, selected] : std::vector<Case>{
           {.expression = R"(^\d$)", .selected = "7"},
           {.expression = R"(^\D\d+$)", .selected = "a1\nx64"},
           {.expression = R"(\x64)", .selected = "d"},
           {.expression = R"(\x{64}|\x2d)", .selected = "d\n-"},
           {.expression = R"(\x2e)", .selected = ""},
           {.expression = R"((a)\1)", .selected = "a1"},
           {.expression = R"(a\tb)", .selected = "a\tb"},
           {.expression = R"(\`)", .selected = "`"},
           {.expression = R"(\b-\b)", .selected = "-"},
           {.expression = R"(\<b\>)", .selected = "a\tb"},
           {.expression = R"(^[\d]$)", .selected = "d"},
           {.expression = "^[^[:alnum:]`-]$", .selected = ")"},
           {.expression = "^+a{2}|)", .selected = "aa\n)"},
       }) {
    CAPTURE(expression);
    CHECK(here.ok(text("s6-log - '+{}' 1 <input", expression)) == selected);
  }
  for (const char* refused : {"a{,2}", "a{256}", "[[.a.]]", "[[=a=]]", "[a-c-e]", "a|*b", "\\x{64", "a\\"}) {
    CAPTURE(refused);
    CHECK(here.run(text("s6-log '+{}' 1 <input", refused)).code == 100);
  }
}

TEST_CASE("s6-log stamps lines for the next action only", "[log]") {
  Scratch here;
  CHECK_THAT(here.ok("echo hi | s6-log T t px 1 1"),
             Matches(R"(@4000000[0-9a-f]{17} \d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{9}  x hi\nx hi)"));
  const Strings words = split(here.ok("export TZ=XXX-5:30; echo hi | s6-log t T 1 | " + debian + "s6-tai64nlocal"));
  REQUIRE(words.size() == 5);
  CHECK(words[0] + words[1] == words[2] + words[3]);
}

TEST_CASE("s6-log ends lines at NUL, at the limit and at the end of input", "[log]") {
  Scratch here;
  CHECK(here.ok("printf 'a\\0b\\nlast' | s6-log p- 1") == "- a\n- b\n- last");
  CHECK(here.ok("printf '%0100d\\n%048d\\n' 0 0 | s6-log -l 1 1 | awk '{print length}' | xargs") == "48 48 4 48");
  CHECK(here.ok("printf '%09000d' 0 | s6-log 1 | awk '{print length}' | xargs") == "8192 808");
}

TEST_CASE("s6-log streams an endless line in bounded memory", "[log][unsanitized]") {
  Scratch here;
  const pid_t logger = here.start("mkfifo in; exec s6-log -l 0 - +^keep px ./d <in");
  here.until("test -p in");
  const std::string peak =
      here.ok(text("exec 3>in; long() {{ printf $1; head -c 30000000 /dev/zero | tr '\\0' y; echo $2; }};"
                   "long keep >&3; long drop keep >&3; awk '/VmHWM/ {{print $2}}' /proc/{}/status",
                   logger));
  CHECK(here.wait(logger) == 0);
  CHECK(std::stoi(peak) < 20000);
  CHECK(here.ok("cat d/@* d/current | wc -lc | xargs; head -c 8 d/@*") == "1 30000007\nx keepyy");
}

TEST_CASE("s6-log goes on without a stdout that is closed or broken", "[log]") {
  Scratch here;
  here.ok("seq 100000 >input; s6-log 1 s9999999 ./closed <input >&-; cmp input closed/current");
  here.ok("s6-log 1 s9999999 ./broken <input 2>err | head -n 1; cmp input broken/current");
  CHECK(here.ok("grep -c stdout err") == "1");
  CHECK(here.ok("s6-log -q 1 s9999999 ./full <input 2>&1 >/dev/full; cmp input full/current").empty());
}

TEST_CASE("s6-log loses nothing to a slow stdout and leaves the flags of its descriptors", "[log]") {
  Scratch here;
  here.ok("seq 400000 >input; s6-log 1 <input | dd bs=512 status=none | cmp - input");
  const std::string flags = "grep -h flags /proc/self/fdinfo/0 /proc/self/fdinfo/1;";
  const Strings lines = split(here.ok(text("true | {{ {0} s6-log 1; {0} }} | cat", flags)), "\n");
  REQUIRE(lines.size() == 4);
  CHECK(lines[0] + lines[1] == lines[2] + lines[3]);
}

TEST_CASE("s6-log stops at a line end and leaves the rest in the pipe", "[log]") {
  Scratch here;
  here.ok("mkfifo in");
  here.start("exec 3<>in; exec sleep 1000");
  const auto start = [&](const char* flags) {
    const pid_t logger = here.start(text("exec s6-log -d 3 {} 1 ./d <in 3>journal >journal", flags));
    here.journal();
    return logger;
  };
  const auto signal = [&](pid_t logger, const char* name) {
    here.ok(text("kill -{} {}", name, logger));
    here.until(text("grep -q '^ShdPnd:.0*$' /proc/{}/status", logger));
  };
  SECTION("SIGTERM") {
    const pid_t logger = start("-t 0");
    here.ok("printf 'one\\nhal' >in");
    CHECK(here.journal() == "one");
    signal(logger, "TERM");
    here.ok("printf 'f\\nnext\\n' >in");
    CHECK(here.wait(logger) == 0);
    CHECK(here.ok("cat d/current; stat -c %a d/current; head -n 1 in") == "one\nhalf\n744\nnext");
  }
  SECTION("-p leaves SIGHUP, and -t bounds the wait") {
    const pid_t logger = start("-p -t 50");
    signal(logger, "TERM");
    here.ok("printf 'one\\nhal' >in");
    CHECK(here.journal() == "one");
    here.ok(text("kill -HUP {}", logger));
    CHECK(here.wait(logger) == 0);
    CHECK(here.read("d/current") == "one\nhal\n");
  }
}

TEST_CASE("s6-log tells usage errors from system errors", "[log]") {
  Scratch here(Files{{"file", ""}});
  for (const char* arguments : {"", "n3", "./d bogus", "-d 2 ./d", "-d 9 ./d", "-l x ./d", "+[ ./d"}) {
    CAPTURE(arguments);
    CHECK(here.run(text("s6-log {}", arguments)).code == 100);
  }
  here.ok("test ! -e d");
  CHECK(here.run("s6-log ./file").code == 111);
  CHECK(here.run("s6-log ./no/parent").code == 111);
  CHECK(here.run("s6-log ./d ./d").code == 111);
  CHECK_THAT(here.ok("s6-log ./d T 2>&1"), Contains("warning: ignoring"));
}

TEST_CASE("s6-log writes a status file once it can", "[log]") {
  Scratch here;
  here.start("{ echo old; echo new; exec sleep 1000; } | s6-log r20 ^0 =later/status 2>journal");
  CHECK_THAT(here.journal(), Contains("later/status"));
  here.ok("mkdir later");
  here.until("grep -qx new later/status");
}

}  // namespace senary::test
