#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("user may be in either directory, has no type, and holds nested bundles", "[init][root]") {
  const std::string place = GENERATE(as<std::string>(), "s6-rc.d", "user-bundles.d");
  Container box(Files{{"etc/s6-overlay/" + place + "/user/contents.d/outer", ""}} +
                definition("outer", "bundle", {{"contents", "# a comment\nb\n\ninner\n"}}, "") +
                definition("inner", "bundle", {{"contents.d/a", ""}}, "") +
                definition("a", "oneshot", reporting_oneshot("a")) +
                definition("b", "oneshot", reporting_oneshot("b") + Files{{"dependencies", "inner\n"}}, "") +
                definition("unlisted", "oneshot", reporting_oneshot("unlisted")));
  CHECK(box.journal(3) == "+a +b cmd");
}

TEST_CASE("a longrun keeps data and env, needs no execute bit, and leaves /etc alone", "[init][root]") {
  Container box(
      longrun("web",
              {{"run", script("s6-envdir env sh -c 'echo $WHO $(cat data/file)' >/journal; echo >&3; exec sleep 1000")},
               {"finish", script("echo finish $2 >/journal")},
               {"notification-fd", "3"},
               {"down-signal", "SIGHUP"},
               {"env/WHO", "env"},
               {"data/file", "data"},
               {"README", "unknown"},
               {"dependencies.d/.keep", ""}}) +
          Files{{rc_d + ".git/config", ""}, {rc_d + "notes.txt", ""}, {rc_d + "user/contents.d/.keep", ""}},
      {.prepare = text("chmod -x {0}web/run {0}web/finish; find etc -printf '%p %m %C@\\n' >before", rc_d)});
  CHECK(box.journal(2) == "env data cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "finish 1");
  CHECK(run_program({"sh", "-ec", "cd " + box.root() + "; find etc -printf '%p %m %C@\\n' | diff before -"}).code == 0);
}

TEST_CASE("up is one command line", "[init][root]") {
  const std::string up =
      "#!/command/execlineb -P\n# a comment\nshow a \"b  c\" \"\" d\\ e \"\\\"\" $HOME 'f' # more\n g\n";
  Container box(oneshot("empty", {{"up", ""}}) + oneshot("words", {{"up", up}}, "empty") +
                Files{{"usr/local/bin/show", script("printf '[%s]' \"$@\" >/journal; echo >/journal")}});
  CHECK(box.journal(2) == "[a][b  c][][d e][\"][$HOME]['f'][g] cmd");
}

TEST_CASE("a pipeline loses nothing at a restart or a stop", "[init][root]") {
  const std::string producer =
      script("sleep 1000 >/dev/null & trap 'kill $!; seq 20000; exit' TERM; echo first; echo >&3; wait");
  Container box(
      definition("app", "longrun", {{"run", producer}, {"notification-fd", "3"}, {"producer-for", "app-log"}}) +
      definition(
          "app-log", "longrun",
          {{"run", script("exec s6-log -b s10000000 /tmp/log")}, {"consumer-for", "app"}, {"pipeline-name", "both"}}) +
      Files{{rc_d + "user/contents.d/both", ""}});
  CHECK(box.journal() == "cmd");
  box.ok("s6-svc -wR -T 20000 -r /run/service/app");
  CHECK(box.stop() == 0);
  const Strings lines = split(must(read_file(cwd, box.root() + "/tmp/log/current", SIZE_MAX)));
  REQUIRE(lines.size() == 40002);
  CHECK(lines.back() == "20000");
}

TEST_CASE("a pipeline may have several producers and stages", "[init][root]") {
  const auto producer = [](const std::string& name) {
    return definition(name, "longrun", {{"run", script("echo line; exec sleep 1000")}, {"producer-for", "filter"}});
  };
  const std::string filter = script("while read -r line; do echo filtered-$line; done");
  Container box(
      producer("a") + producer("b") +
          definition("filter", "longrun", {{"run", filter}, {"consumer-for", "a\nb\n"}, {"producer-for", "sink"}}) +
          definition("sink", "longrun",
                     {{"run", script("exec cat >/journal")}, {"consumer-for", "filter"}, {"pipeline-name", "all"}}) +
          Files{{rc_d + "user/contents.d/all", ""}},
      {.args = {"/init"}});
  CHECK(box.journal(2) == "filtered-line filtered-line");
  CHECK(box.stop() == 0);
}

TEST_CASE("a service that fails or passes timeout-up holds back only its dependants", "[init][root]") {
  const Files bad =
      GENERATE(oneshot("bad", {{"up", "false"}}), oneshot("bad", {{"up", "sleep 1000"}, {"timeout-up", "100"}}),
               longrun("bad", {{"run", idle()}, {"notification-fd", "3"}, {"timeout-up", "100"}}));
  Container box(bad + oneshot("after", reporting_oneshot("after"), "bad") +
                oneshot("other", reporting_oneshot("other")));
  CHECK(box.journal(2) == "+other cmd");
  box.await_log("unable to start service bad");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-other");
}

TEST_CASE("shutdown goes on after timeout-down", "[init][root]") {
  const Files stuck = GENERATE(oneshot("stuck", {{"up", ""}, {"down", "sleep 1000"}, {"timeout-down", "100"}}, "first"),
                               longrun("stuck",
                                       {{"run", script("trap '' TERM; echo >&3; exec sleep 1000")},
                                        {"notification-fd", "3"},
                                        {"timeout-down", "100"}},
                                       "first"));
  Container box(stuck + oneshot("first", reporting_oneshot("first")),
                {.args = {"/init", "true"}, .env = {"S6_KILL_GRACETIME=100"}});
  CHECK(box.wait() == 0);
  CHECK(box.rest_of_journal() == "+first -first");
  CHECK_THAT(box.log(), Contains("unable to stop service stuck"));
}

TEST_CASE("bad definitions are all reported, and nothing starts", "[init][root]") {
  const Files empty{{"up", ""}};
  Container box(oneshot("a", empty, "b") + oneshot("b", empty, "c") + oneshot("c", empty, "a") +
                oneshot("lost", empty, "nowhere") + definition("typo", "longrn", {}) + longrun("norun", {}) +
                oneshot("quote", {{"up", "echo \"open"}}) + oneshot("time", empty + Files{{"timeout-up", "soon"}}) +
                longrun("half", {{"run", idle()}, {"producer-for", "norun"}}) +
                Files{{"etc/cont-init.d/1", script(say("cont-init"))}});
  CHECK(box.wait() == 1);
  CHECK(box.rest_of_journal().empty());
  CHECK_THAT(box.log(), Contains("a -> b -> c -> a"));
  for (const char* file :
       {"lost/dependencies.d/nowhere", "typo/type", "norun/run", "quote/up", "time/timeout-up", "half/producer-for"})
    CHECK_THAT(box.log(), Contains(rc_d + file));
}

TEST_CASE("files from a Windows checkout work, with one warning each", "[init][root]") {
  const std::string bom(GENERATE(std::string_view(), utf8_bom));
  const auto windows = [&](std::string_view body) { return text("{}#!/bin/sh\r\n{}\r\n", bom, body); };
  Container box(Files{{rc_d + "user/contents", bom + "web\r\n"}, {"etc/cont-init.d/1", windows(say("init"))}} +
                definition("once", "oneshot", {{"up", bom + say("once") + "\r\n"}}) +
                definition("web", "longrun",
                           {{"type", bom + "longrun\r\n"},
                            {"dependencies", bom + "once\r\n"},
                            {"notification-fd", bom + "3\r\n"},
                            {"run", windows("echo web >/journal\r\necho >&3\r\nexec sleep 1000")},
                            {"finish", windows(say("finish"))}},
                           ""));
  CHECK(box.journal(4) == "init once web cmd");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "finish");
  for (const char* name : {"cont-init.d/1", "s6-rc.d/web/", "s6-rc.d/once/"})
    CHECK(run_program({"grep", "-c", text("{}.*CRLF", name), box.dir() + "/output"}).out == "1");
}

}  // namespace senary::test
