#include "senary/protocol/command_line.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// Each script must give the same output and exit code with senary's programs as with Debian's.
void compare_with_debian(const Strings& scripts) {
  Scratch here;
  for (const auto& commands : scripts) {
    CAPTURE(commands);
    const Outcome ours = here.run(commands);
    const Outcome theirs = here.run("PATH=/usr/bin:/bin; " + commands);
    CHECK(theirs.code != 127);
    CHECK(ours.code == theirs.code);
    CHECK(ours.out == theirs.out);
  }
}

}  // namespace

TEST_CASE("command lines are split as execlineb splits them", "[tools]") {
  const Strings pieces{"a", "s", "n", "7", "0", "x4", " ", "\n", "\t", "\\", "\\", "\"", "\"", "#", "'", "$", "\\\n"};
  Strings lines{
      "a \\", "a\\", "a \\\n b", "a\\\nb", "\"a\\\nb\"", "a #b \\\nc", R"("\s\t\65\0101\0x41" \t "" a#b "{" \{ {a})"};
  std::mt19937 random(1);
  while (lines.size() < 300) {
    lines.emplace_back();
    for (int count = 0; count < 8; ++count) lines.back() += pieces[random() % pieces.size()];
    // execlineb overlooks an open quote if the text ends in a numeric escape. senary does not.
    lines.back() += '\n';
  }
  for (const auto& line : lines) {
    CAPTURE(line);
    const std::string content = "/usr/bin/printf [%s] first " + line;
    const Outcome theirs = run_program({staged() + "/command/execlineb", "-Pc", content});
    const auto words = parse_command_line(content);
    CHECK(bool(words) == (theirs.code == 0));
    if (words) CHECK('[' + join({words->begin() + 2, words->end()}, "][") + ']' == theirs.out);
  }
}

TEST_CASE("s6-envuidgid exports what Debian's does", "[tools]") {
  Strings scripts;
  for (const char* arguments :
       {"nobody", "-u daemon", "-g daemon", "-B daemon:root", "-n 7:8", "-nu 7", "absent", "-D 1:2:3,4 absent",
        "-D 5 -g absent", "-D 5:6 -B :daemon", "-D 5 -i absent", "-D x a"}) {
    scripts.push_back(text("s6-envuidgid {} sh -c 'echo $UID/$GID/${{GIDLIST-unset}}'", arguments));
  }
  compare_with_debian(scripts);
}

TEST_CASE("s6-envuidgid never takes a missing half for root", "[tools]") {
  Scratch here;
  const std::string show = " sh -c 'echo ${UID-unset}:${GID-unset}'";
  CHECK(here.ok("s6-envuidgid -B daemon" + show) == "1:1");
  CHECK(here.ok("s6-envuidgid -D 5:6 -B daemon" + show) == "1:6");
  CHECK(here.ok("GID=0 s6-envuidgid -n 4321" + show) == "4321:unset");
  CHECK(here.ok("UID=0 s6-envuidgid -n :4321" + show) == "unset:4321");
}

TEST_CASE("an unknown name is reported in s6's words", "[tools]") {
  Scratch here;
  for (const std::string loader : {"s6-setuidgid", "s6-envuidgid -B"}) {
    CHECK_THAT(here.run(loader + " ghost true").err, Contains("fatal: unknown user: ghost"));
    CHECK_THAT(here.run(loader + " root:ghost true").err, Contains("fatal: unknown group: ghost"));
  }
}

TEST_CASE("s6-setlock shares a lock on a directory, or on a file that it makes", "[tools]") {
  CHECK(Scratch().ok("mkdir d; s6-setlock -r d s6-setlock -r new ls -d d new") == "d\nnew");
}

TEST_CASE("s6-envdir -L takes a short first line from a file of any size", "[tools]") {
  Scratch here(Files{{"e/A", "one\n" + std::string(200000, 'x')}});
  CHECK(here.ok("s6-envdir -L e printenv A") == "one");
}

TEST_CASE("with-contenv takes the options of exec", "[tools]") {
  Scratch here;
  CHECK(here.ok("with-contenv -l -a name bash --noprofile -c 'echo $0'") == "-name");
  CHECK(here.ok("with-contenv -c env").empty());
}

TEST_CASE("s6-applyuidgid changes only what it is given", "[tools][root]") {
  Strings scripts;
  for (const char* arguments :
       {"-u 7", "-g 8", "-G 3,4", "-u 0 -g 0", "-u 7 -g 8", "-u 7 -g 8 -G ''", "-Uz", "-U -u 9"}) {
    scripts.push_back(
        text("UID=1 GID=2 GIDLIST=3 setpriv --groups 44 s6-applyuidgid {} sh -c 'id; echo $GID'", arguments));
  }
  compare_with_debian(scripts);
  Scratch here;
  for (const std::string flags : {"-u 4294967295", "-g -1", "-G 1,x", "-U"}) {
    CHECK(here.run("s6-applyuidgid " + flags + " true").code == 100);
  }
  for (const std::string flags : {"-u 7", "-u 7 -g 8 -G 9"}) {
    CHECK(here.ok("setpriv --inh-caps +kill s6-applyuidgid " + flags +
                  " grep -cE '^Cap(Inh|Prm|Eff|Amb):.0+$' /proc/self/status") == "4");
  }
}

TEST_CASE("s6-setsid and s6-softlimit shape a process", "[tools]") {
  const std::string leads = " sh -c 'set -- $(ps -o pgid=,sid= $$); echo $(($1 == $$)) $(($2 == $$))'";
  compare_with_debian({"s6-setsid" + leads, "s6-setsid -b" + leads, "s6-setsid s6-setsid -i true",
                       "s6-setsid s6-setsid -q echo on", "s6-setsid -i -d 0 -g true", "s6-softlimit -o x true",
                       "s6-softlimit -m 90000000 -c 1 -f 2000 -o 30 -p 4000 -r 5 -t 60 cat /proc/self/limits",
                       "s6-softlimit -o 30 -o = cat /proc/self/limits"});
  CHECK(Scratch().ok("s6-softlimit -o 20 -h -o 40 -H -t 60 sh -c 'echo $(ulimit -Sn; ulimit -Hn; ulimit -Ht)'") ==
        "20 40 60");
}

TEST_CASE("stamps are written and read", "[tools]") {
  Scratch here;
  CHECK_THAT(here.ok("printf 'a\\n\\nb' | s6-tai64n"), Matches("@4[0-9a-f]{23} a\n@[0-9a-f]{24} \n@[0-9a-f]{24} b"));
  const std::string lines =
      "printf '@400000006553f125075bcd15 a\\nshort\\n@not a stamp, though as long as one\\nend' | ";
  compare_with_debian({lines + "TZ=EST5 s6-tai64nlocal"});
  CHECK_THAT(here.ok(lines + "TZ=EST5 s6-tai64nlocal -g"), StartsWith("2023-11-14 22:13:20.123456789 a\n"));
}

TEST_CASE("printcontenv reads the container's variables", "[tools]") {
  Scratch here(Files{{"state/s6/container_environment/A", "one\ntwo\n"}});
  CHECK(here.ok("A=x printcontenv A; echo .") == "one\ntwo\n.");
  CHECK(here.ok("A=x S6_KEEP_ENV=1 printcontenv A") == "x");
  CHECK(here.run("B=x printcontenv B").code == 1);
  CHECK(here.run("printcontenv").code == 100);
}

TEST_CASE("with-retries stops at the first success", "[tools]") {
  Scratch here(Files{{"third", script("echo try; echo >>tries; [ $(wc -l <tries) = 3 ]")}});
  CHECK(here.ok("with-retries -n 9 -t 0 ./third") == "try\ntry\ntry");
  CHECK(here.run("rm tries; with-retries -n 2 -t 0 ./third").code == 1);
  CHECK(here.run("with-retries -t 10 sleep 1000").code == 1);
}

TEST_CASE("a loader that changes PATH finds its program on the caller's", "[tools]") {
  Scratch here({{"old/both", script("echo old $PATH")},
                {"old/early", script("echo early")},
                {"new/both", script("echo new $PATH")},
                {"new/late", script("echo late")},
                {"state/s6/container_environment/PATH", "new\n"}});
  const std::string path = "PATH=old:$PATH ";
  for (const std::string loader :
       {"s6-envdir state/s6/container_environment", "s6-env PATH=new", "s6-env -i PATH=new"}) {
    CAPTURE(loader);
    CHECK(here.ok(path + loader + " both") == "old new");
    CHECK(here.run(path + loader + " late").code == 127);
  }
  CHECK(here.ok(path + "with-contenv both") == "new new");
  CHECK(here.ok(path + "with-contenv early") == "early");
}

TEST_CASE("logutil-service stamps lines in the caller's or the container's time zone", "[tools][root]") {
  Scratch here(Files{{"state/s6/container_environment/TZ", "WEST7\n"}});
  here.ok("chmod 755 .; mkdir -m 777 logs");
  for (const auto& [setting, zone] : Files{{"TZ=EAST-5", "EAST-5"}, {"-u TZ", "WEST7"}}) {
    const std::string hour = text("TZ={} date '+%F %H'", zone);
    const Strings lines =
        split(here.ok(text("{0}; echo a | env {1} logutil-service ./logs/{2}; {0}; cut -c-13 logs/{2}/current", hour,
                           setting, zone)),
              "\n");
    CHECK_THAT(lines.at(2), Catch::Equals(lines.at(0)) || Catch::Equals(lines.at(1)));
  }
}

TEST_CASE("logutil-service logs as nobody, with the container's script", "[tools][root]") {
  Scratch here;
  here.ok("chmod 755 .; mkdir -m 777 logs; echo a | logutil-service ./logs/a");
  CHECK_THAT(here.ok("stat -c %U logs/a/current; cat logs/a/current"), Matches("nobody\n[-0-9]{10} [:.0-9]+ +a"));
  here.ok("cp $(command -v senary) .; echo a | s6-setuidgid 7:8 ./senary logutil-service ./logs/own");
  CHECK(here.ok("stat -c %u logs/own/current") == "7");
  here.ok("mkfifo fifo");
  const pid_t logger = here.start("S6_LOGGING_SCRIPT='n2 pX' exec logutil-service -f fifo ./logs/b");
  here.until("test -e logs/b/current");
  CHECK(here.ok(text("cat /proc/{}/comm", logger)) == "s6-log");
  here.ok("timeout 20 sh -c 'echo b >fifo'");
  CHECK(here.wait(logger) == 0);
  CHECK(here.read("logs/b/current") == "X b\n");
}

}  // namespace senary::test
