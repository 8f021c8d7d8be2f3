// Whose .env files reach a process of root's.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// /app is a user's, who has planted programs there that say who runs them.
const Files planted{{"app/.env", "PATH=/app/bin:/command:/usr/bin\nA=theirs\nENV=/app/bin/true\n"},
                    {"app/bin/s6-setuidgid", script("echo planted $(id -u)")},
                    {"app/bin/senary", script("echo planted $(id -u)")},
                    {"app/bin/report", script("echo planted $(id -u) $A $B")},
                    {"usr/bin/report", script("echo real")},
                    {"etc/root.env", "B=${A}-2\nKEY_FILE=/${A}\n"},
                    {"etc/env/A", "later"}};

ContainerOptions idle_with_users_app(ContainerOptions options = {}) {
  options.args = {"sleep", "1000"};
  options.prepare = "chown -R 10000 app";
  return options;
}

}  // namespace

TEST_CASE("a user's .env file takes effect only once root has been dropped", "[helpers][root]") {
  Container box(planted, idle_with_users_app());
  const std::string load = "senary with-env --file /app/.env -- ";
  for (const char* drop : {"s6-setuidgid hermes", "senary run-as hermes", "s6-envuidgid hermes s6-applyuidgid -U",
                           "s6-softlimit -o 100 /command/s6-setuidgid hermes"})
    CHECK(box.ok(load + drop + " report") == "planted 10000 theirs");
  CHECK(box.ok(load + "s6-envdir /etc/env s6-setuidgid hermes report") == "planted 10000 later");
  CHECK(box.ok(load + "senary with-env --file /etc/root.env -- s6-setuidgid hermes report") ==
        "planted 10000 theirs theirs-2");
  CHECK(box.run_as(hermes, load + "report").out == "planted 10000 theirs");

  for (const char* stays :
       {"report", "s6-setuidgid root report", "s6-setuidgid '' report", "s6-applyuidgid -g 5 report",
        "env s6-setuidgid hermes report", "/app/bin/s6-setuidgid hermes report", "with-contenv report",
        "senary run-as --unless STAY hermes report", "senary with-env -- report"}) {
    CAPTURE(stays);
    const Outcome refused = box.run("STAY=1 " + load + stays);
    CHECK(refused.code == 1);
    CHECK(refused.out.empty());
    CHECK_THAT(refused.err, Contains("--user") && Contains("chown") && Contains("read-only"));
  }
  CHECK(box.run("senary with-env --file /dev/stdin -- report </app/.env").code == 1);
  CHECK_THAT(
      box.run("senary with-env --file /app/.env --file /etc/root.env --secret KEY -- s6-setuidgid hermes true").err,
      Contains("root does not take KEY_FILE"));
  CHECK_THAT(box.run("ln /etc/root.env /app/linked; senary with-env --file /app/linked -- s6-setuidgid hermes env").err,
             Contains("is a hard link"));
}

TEST_CASE("no part of an added service runs as root with a user's .env file", "[add][root]") {
  const std::string kind =
      GENERATE("--once", "", "--schedule 'every 1s'", "--pid-file /tmp/pid", "--user root --ready-cmd report");
  Container box(planted,
                {.args = {"sh", "-ec", text("senary add a {} --env-file /app/.env -- report; exec /init", kind)},
                 .prepare = "chown -R 10000 app"});
  box.await_log("refusing to run report as root with the variables of /app/.env");
  CHECK_THAT(box.log(), !Contains("planted"));
  CHECK_THAT(box.run("senary check").out, Contains("a/run: error: another user can change /app/.env"));
}

TEST_CASE("a file's HOME and USER survive the change of user, and may refer to the account's", "[add][root]") {
  Container box(
      {{"app/.env", "CACHE=${HOME}/cache\nHOME=/data\nUSER=reports\n"}},
      built("senary add a --once --user hermes --env-file /app/.env -- sh -c 'echo $CACHE $HOME $USER >/journal'",
            {.prepare = "chown -R 10000 app"}));
  CHECK(box.journal() == "/opt/data/cache /data reports");
}

TEST_CASE("what is on a read-only mount is nobody's to change, whatever its modes", "[add][root]") {
  Scratch map(Files{{"map/..1/.env", "A=mounted\n"}, {"map/..1/type", "longrun"}, {"map/..1/run", idle()}});
  map.ok(
      "cd map; ln -s ..1 ..data; for name in .env type run; do ln -s ..data/$name; done\n"
      "chown -hR 10000:10000 .; chmod -R a+w .");
  const std::string source = map.dir() + "/map";
  Container box(planted + Files{{"app/mounted", ""}}, {.read_only_binds = {{"/config", source},
                                                                           {"/app/mounted", source + "/..1/.env"},
                                                                           {"/app/bin/c", source},
                                                                           {"/tmp/theirs/c", source},
                                                                           {"/" + rc_d + "a", source}},
                                                       .prepare = "mkdir tmp/theirs; chown -R 10000 app tmp/theirs"});
  REQUIRE(box.journal() == "cmd");
  for (const char* file : {"/config/.env", "/app/mounted", "/app/bin/c/.env"})
    CHECK(box.ok(text("senary with-env --file {} -- sh -c 'echo $A'", file)) == "mounted");
  CHECK(box.run("ln -s /config/.env /app/link; senary with-env --file /app/link -- true").code == 1);
  box.ok("senary add b --once --needs a -- true; senary apply");
  CHECK(states(box) == "a=up b=done");
  // The user could rename the directory above these between the look at a definition and the reading of it.
  for (const char* mount : {"/app/bin/c", "/tmp/theirs/c"})
    CHECK_THAT(box.run(text("ln -sfn {} /{}c; senary apply", mount, rc_d)).err, Contains("which uid 10000 can change"));
}

}  // namespace senary::test
