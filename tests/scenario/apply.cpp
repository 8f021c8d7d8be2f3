#include "support/container.hpp"
#include "support/faults.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string prelude = R"sh(
cd /etc/s6-overlay/s6-rc.d
pid() { s6-svstat -p /run/service/$1; }
edit() { for name; do echo '# edited' >>$name/run; done; }
remove() { rm -r $1 user/contents.d/$1; }
enable() { mv /spare/etc/s6-overlay/s6-rc.d/$1 .; touch user/contents.d/$1; }
plan() { senary apply "$@" >/plan && awk '{ print $1, $2 }' /plan | xargs; }
states() { senary status | awk 'NR > 1 { print $1, $2 }' | xargs; }
)sh";

/// A container in which commands have those functions.
class Box : public Container {
 public:
  using Container::Container;
  Outcome run(const std::string& commands) override { return Container::run(prelude + commands); }
};

/// Definitions that `enable` brings in later.
Files spare(const Files& files) {
  Files moved;
  for (const auto& [path, content] : files) moved["spare/" + path] = content;
  return moved;
}

Files stack() {
  return longrun("db", reporting_longrun("db")) + oneshot("migrate", reporting_oneshot("migrate"), "db") +
         longrun("app", reporting_longrun("app"), "migrate");
}

}  // namespace

TEST_CASE("apply restarts what changed and the longruns above it, and the shutdown follows the new graph",
          "[apply][root]") {
  Box box(stack() + longrun("other", {{"run", idle()}}) + Files{{"etc/services.d/old/run", idle()}} +
          spare(longrun("proxy", reporting_longrun("proxy"), "app")));
  CHECK(box.journal(4) == "+db +migrate +app cmd");
  const std::string pids = box.ok("s6-svwait /run/service/old; pid other; pid old");
  CHECK(box.ok("touch db/run; senary apply") == "Nothing to do.");
  CHECK(box.ok("edit db; enable proxy; plan --dry-run") == "restart db restart app start proxy");
  CHECK_THAT(box.ok("senary apply -n --json"),
             Contains(R"({"name": "app", "action": "restart", "reason": "it depends on db"})"));
  CHECK(box.rest_of_journal().empty());
  box.ok("senary apply; senary health; grep -q edited /run/service/db/run");
  CHECK(box.rest_of_journal() == "-app -db +db +app +proxy");

  box.ok("echo 'sh -c \"echo again >/journal\"' >migrate/up; senary apply");
  CHECK(box.rest_of_journal() == "-proxy -app -migrate again +app +proxy");
  CHECK(box.ok("remove migrate; mv app/dependencies.d/migrate app/dependencies.d/db; plan") ==
        "remove migrate restart app restart proxy");
  CHECK(box.rest_of_journal() == "-proxy -app -migrate +app +proxy");
  CHECK(box.ok("pid other; pid old") == pids);
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-proxy -app -db");
}

TEST_CASE("apply leaves stopped what was stopped, and follows the bundle user", "[apply][root]") {
  Box box(stack() + longrun("lone", {{"run", idle()}}) + spare(longrun("proxy", reporting_longrun("proxy"), "app")));
  box.journal(4);
  CHECK(box.ok("senary stop app >/dev/null; s6-svc -wD -d /run/service/lone; edit app lone; enable proxy; plan") ==
        "update lone update app wait proxy");
  CHECK(box.ok("senary health; grep -q edited /run/service/lone/run; states") ==
        "app down db up lone down migrate done proxy down");
  CHECK(box.ok("s6-rc start app; senary health || plan") ==
        "proxy: down: it was stopped with a service that it needs; senary start brings it back\nstart proxy");
  CHECK(box.ok("rm user/contents.d/proxy; plan; plan") == "stop proxy\nNothing to");
  CHECK(box.ok("touch user/contents.d/proxy; plan") == "start proxy");
  CHECK(box.rest_of_journal() == "-app +app +proxy -proxy +proxy");
}

TEST_CASE("apply scales instances, and their logger keeps its pid and its pipe", "[apply][root]") {
  const std::string worker = script("echo w$SENARY_INSTANCE$(grep -o 'edited$' $0); exec sleep 1000");
  Box box(longrun("w", {{"run", worker}, {"instances", "${COUNT:-1}"}, {"producer-for", "log"}}) +
              longrun("log", {{"run", script("exec cat >/journal")}, {"consumer-for", "w"}}) +
              longrun("web", {{"run", idle()}}, "w"),
          {.args = {"/init"}});
  CHECK(box.journal() == "w1");
  const std::string pids = box.ok("senary start web >/dev/null; pid log; pid web; pid w@1");
  CHECK(box.ok("echo 2 >/run/s6/container_environment/COUNT; plan") == "start w@2");
  CHECK(box.journal() == "w2");
  CHECK(box.ok("echo 1 >w/instances; plan; ls /run/service /run/s6-rc/servicedirs | grep -c w@") == "remove w@2\n2");
  CHECK(box.ok("pid log; pid web; pid w@1") == pids);
  CHECK_THAT(pids, StartsWith(box.ok("edit w; senary apply >/dev/null; pid log") + '\n'));
  CHECK(box.journal() == "w1edited");
  CHECK(box.ok("senary stop w >/dev/null; echo 2 >w/instances; plan") == "add w@2");
}

TEST_CASE("apply refuses bad definitions, those of other users, and other users", "[apply][root]") {
  Box box(stack() + Files{{"etc/services.d/old/run", idle()}} + spare(longrun("old", {{"run", idle()}})));
  box.journal(4);
  box.ok("edit app; cp -a /etc/s6-overlay /good; mkdir /theirs; chown hermes /theirs; cp db/run /theirs");
  for (const auto& [damage, cause] :
       std::map<std::string, std::string>{{"touch db/dependencies.d/app", "dependency cycle"},
                                          {"rm -r db", "unknown dependency 'db'"},
                                          {"enable old", "/run/service/old exists already"},
                                          {"chown hermes db/run", "db/run, which uid 10000 can change"},
                                          {"chmod o+w user/contents.d", "contents.d, which other users can change"},
                                          {"ln -sf /theirs/run db/run", "which uid 10000 can change"},
                                          {"ln -s /tmp/later db/finish", "which other users can change"},
                                          {"chown hermes ..", "which uid 10000 can change"}}) {
    const Outcome refused = box.run(damage + "; senary apply");
    CHECK(refused.code == 1);
    CHECK_THAT(refused.err, Contains(cause) && Contains("nothing was changed"));
    box.ok("cd /; rm -r /etc/s6-overlay; cp -a /good /etc/s6-overlay");
  }
  box.ok("senary delegate hermes; senary delegate hermes /run/service/app");
  CHECK_THAT(box.run_as(hermes, "senary apply --dry-run").err, Contains("only uid 0"));
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("apply mends a boot that failed, and a removed oneshot's down keeps its user", "[apply][root]") {
  Box box(
      oneshot("setup",
              {{"up", "/etc/s6-overlay/setup"}, {"down", "sh -c \"id -un >/journal; exit 3\""}, {"run-as", "hermes"}}) +
      longrun("app", reporting_longrun("app"), "setup") +
      definition("late", "oneshot", {{"up", ""}}, "legacy-services") + Files{{rc_d + "user2/contents.d/late", ""}} +
      Files{{"etc/s6-overlay/setup", script("exit 1")}});
  box.journal();
  CHECK(box.ok("senary apply") == "Nothing to do.");
  CHECK_THAT(box.run("echo '#' >>../setup; senary apply").err, Contains("unable to start setup"));
  CHECK_THAT(box.run("senary apply").out, Contains("it needs setup, which has failed"));
  CHECK(box.ok("sed -i 's/exit 1/exit 0/' ../setup; plan; senary health") ==
        "start setup start app start legacy-services start late");
  CHECK_THAT(box.run("remove setup; rm app/dependencies.d/setup; senary apply").err, Contains("unable to stop setup"));
  CHECK(box.ok("states") == "app up late done");
  CHECK(box.rest_of_journal() == "+app -app hermes +app");
}

TEST_CASE("a start that has failed is tried again, and what waits for it is not forgotten", "[apply][root]") {
  Box box(longrun("db", reporting_longrun("db")) + longrun("app", reporting_longrun("app"), "db"));
  box.journal(3);
  box.ok("touch /broken; echo 600000 600000 >db/restart-backoff; sed -i '2i [ ! -e /broken ] || exit 3' db/run");
  for (const char* reason : {"changed", "its last start failed"}) {
    const Outcome failed = box.run("senary apply");
    CHECK(failed.code == 1);
    CHECK_THAT(failed.out, Contains(reason));
  }
  CHECK_THAT(box.ok("senary status app"), Contains("a restart stopped it"));
  // s6-svc leaves the record of the failure as it is, like a restart by the supervisor.
  box.ok("rm /broken; s6-svc -wU -u /run/service/db");
  CHECK(box.run("senary health").code == 1);
  box.ok(GENERATE("senary restart db", "senary start db", "senary apply"));
  CHECK(box.ok("senary health; states") == "app up db up");
}

TEST_CASE("a start that never reached the supervisor is made by the next apply", "[apply][root]") {
  Box box(longrun("a", {{"run", idle()}}) + spare(oneshot("cut", {{"up", "rm /run/service/b/supervise/control"}})) +
          spare(longrun("b", {{"run", idle()}}, "cut")));
  box.journal();
  CHECK_THAT(box.run("enable cut; enable b; senary apply").err, Contains("supervisor not listening"));
  CHECK(box.ok("plan; states") == "start b\na up b up cut done");
}

TEST_CASE("a oneshot's script counts as it was when it ran, and only if it is root's", "[apply][root]") {
  Box box(oneshot("gen", {{"up", "/etc/s6-overlay/gen"}, {"down", "sh -c \"id -un >/journal\""}}) +
          Files{{"etc/s6-overlay/gen", script("echo NAME")},
                {"etc/cont-init.d/1", script("sed -i s/NAME/filled/ /etc/s6-overlay/gen")}});
  box.journal();
  CHECK(box.ok("senary apply") == "Nothing to do.");
  CHECK(box.ok("echo hermes >gen/run-as; senary apply --json") ==
        "[\n  {\"name\": \"gen\", \"action\": \"restart\", \"reason\": \"changed\"}\n]");
  CHECK(box.rest_of_journal() == "root");
  CHECK_THAT(box.run("chown hermes ../gen; echo id >>../gen; senary apply").err, Contains("uid 10000 can change"));
}

TEST_CASE("apply moves more services than it has descriptors for at once", "[apply][root]") {
  Box box(longrun("w", {{"run", idle()}, {"instances", "36"}}), {.descriptor_limit = 160});
  box.journal();
  CHECK(box.ok("edit w; senary apply >/said; grep -c restart /said; senary health\n"
               "senary restart w >/said; grep -c 'is up' /said") == "36\n36");
}

TEST_CASE("repeated applies leave nothing behind in /run", "[apply][root]") {
  Box box(longrun("a", reporting_longrun("a") + Files{{"data/big", std::string(300'000, 'x')}}),
          {.env = {"SENARY_LOG_PREFIX=1"},
           .run_mount = {"size=1m"},
           .prepare = text("ln -s /absent/socket {}a/data/link", rc_d)});
  box.journal(2);
  const std::string rounds = R"(for n in $(seq {} {}); do
  edit a; rm -rf w* user/contents.d/w*
  senary add w$n --ready file:/etc -- sh -c 'echo output; exec sleep 1000'; senary add w$n-off --once --if OFF -- true
  senary apply >/dev/null; until senary logs w$n 2>&1 | grep -qx output; do :; done
done; find /run | wc -l; stat -fc %f /run)";
  const Strings before = split(box.ok(text(fmt::runtime(rounds), 10, 12)));
  const Strings later = split(box.ok(text(fmt::runtime(rounds), 13, 30)));
  CHECK(later.at(0) == before.at(0));
  // The originals move on in their file, and so cover one page more or less.
  CHECK(std::stoi(later.at(1)) >= std::stoi(before.at(1)) - 1);
  box.ok("chown -R hermes /run; senary restart a; test $(wc -c </run/service/a/data/big) = 300000");
}

TEST_CASE("apply stops nothing if /run has no room for the change", "[apply][root]") {
  Box box(stack(), {.run_mount = {"size=1m"}});
  box.journal(4);
  const Outcome refused = box.run("edit db; cat /dev/zero >/run/filler || senary apply");
  CHECK_THAT(refused.err, Contains("/run has no room for the change") && Contains("nothing was changed"));
  CHECK(box.rest_of_journal().empty());
  CHECK(box.ok("rm /run/filler; plan") == "restart db restart app");
}

TEST_CASE("what apply leaves down for a need that was stopped fails health, and comes back with it", "[apply][root]") {
  Box box(longrun("db", reporting_longrun("db")) + longrun("app", reporting_longrun("app")));
  box.journal(3);
  CHECK(box.ok("senary stop db >/dev/null; touch app/dependencies.d/db; plan") == "wait app");
  CHECK_THAT(box.run("senary health").out, StartsWith("app: down: it needs db, which is stopped"));
  box.ok("senary start db; senary health");
  CHECK(box.rest_of_journal() == "-db -app +db +app");
}

TEST_CASE("an edit that is taken back after apply was killed in a down runs the up again", "[apply][root]") {
  Box box(oneshot("mount", {{"up", say("up")}, {"down", "sh -c \"echo down >/journal; cat /tmp/gate\""}}),
          {.prepare = "mkfifo tmp/gate"});
  box.journal(2);
  box.ok("cp mount/up /up; echo edited >>mount/up; senary apply >/dev/null 2>&1 &");
  CHECK(box.journal() == "down");
  box.ok("kill -KILL $(pidof senary-rc); : >/tmp/gate; cp /up mount/up; senary apply");
  CHECK(box.rest_of_journal() == "up");
}

TEST_CASE("a later apply takes over from one that waits for a stop", "[apply][root]") {
  const std::string deaf = script("trap 'echo told >/journal' TERM; echo >&3; while :; do sleep 1000 & wait; done");
  Box box(longrun("deaf", {{"run", deaf}, {"notification-fd", "3"}}) + spare(longrun("new", reporting_longrun("new"))));
  box.journal();
  box.ok("cp deaf/run /original; edit deaf; senary apply >/dev/null 2>&1 &");
  CHECK(box.journal() == "told");
  box.ok("cp /original deaf/run; enable new; senary apply >/dev/null 2>&1 &");
  CHECK(box.journal() == "+new");
  box.ok("s6-svc -K /run/service/deaf");
  box.until("! pidof senary-rc && senary health");
  box.ok("cmp /original /run/service/deaf/run");
}

TEST_CASE("the logger of a removed service reads all that is in its pipe", "[apply][root]") {
  Box box(longrun("a", {{"run", script("trap 'exec seq 100' TERM; echo >&3; sleep 1000 >&- & wait")},
                        {"notification-fd", "3"},
                        {"producer-for", "log"}}) +
          definition("log", "longrun",
                     {{"run", script("exec s6-log -d3 /log")}, {"notification-fd", "3"}, {"consumer-for", "a"}}));
  box.journal();
  box.ok("kill -STOP $(pid log); remove a; rm -r log; senary apply >/dev/null 2>&1 &");
  box.until("test $(s6-svstat -w /run/service/log) = false");
  box.ok("kill -CONT $(pid log)");
  box.until("! pidof senary-rc");
  CHECK(box.ok("wc -l </log/current") == "100");
}

TEST_CASE("what apply has installed is what comes back after /run was given away", "[apply][root]") {
  Box box(stack() + spare(longrun("proxy", reporting_longrun("proxy"), "app")));
  box.journal(4);
  box.ok(
      "edit app; enable proxy; senary apply; chown -R hermes /run; senary restart app; grep edited "
      "/run/service/app/run");
  CHECK(box.rest_of_journal() == "-app +app +proxy -proxy -app +app +proxy");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-proxy -app -migrate -db");
}

TEST_CASE("a stop that comes while apply waits is not undone by it", "[apply][root]") {
  Box box(oneshot("gate", {{"up", ""}, {"down", "sh -c \"echo held >/journal; cat /gate\""}}) +
          longrun("m", reporting_longrun("m")) + longrun("z", reporting_longrun("z"), "m"));
  box.journal(3);
  box.ok("mkfifo /gate; remove gate; senary apply >/dev/null 2>&1 &");
  CHECK(box.journal() == "held");
  box.ok("senary stop m; : >/gate");
  box.until("! pidof senary-rc");
  CHECK(box.ok("states; senary health; senary start m >/dev/null") == "m down z down");
  CHECK(box.rest_of_journal() == "-z -m +m +z");
}

TEST_CASE("apply converges after a kill or a failed call", "[apply][faults][root]") {
  const Fault kind = GENERATE(Fault::kill, Fault::error);
  const std::string script = R"sh(
same=$(pid same)
edit db; remove gone; enable fresh; senary stop held >/dev/null; edit held
attempt senary apply
must 'senary apply >/dev/null 2>complaint'
must '[ "$(states)" = "app up db up fresh up held down once done same up" ] && senary health'
must '[ $(pid same) = $same ] && [ $(cat /ran) = once ] && [ "$(senary apply)" = "Nothing to do." ]'
must '[ "$(ls /run/s6-rc/servicedirs | xargs)" = "app db fresh held same" ] && [ ! -L /run/service/gone ]'
must 'grep -q edited /run/service/held/run && [ $(tail -n 1 /db) = edited ] && [ $(ps -o args | grep -c "^sleep 1000") = 4 ]'
)sh";
  const auto ready = [](const std::string& first) -> Files {
    return {{"run", test::script(first + "; echo >&3; exec sleep 1000")}, {"notification-fd", "3"}};
  };
  const Files files = longrun("db", ready("echo $(grep -o 'edited$' run) >>/db")) +
                      oneshot("once", {{"up", "sh -c \"echo once >>/ran\""}}, "db") +
                      longrun("app", ready(":"), "once") + longrun("same", ready(":")) + longrun("gone", ready(":")) +
                      longrun("held", ready(":")) + spare(longrun("fresh", ready(":"), "app"));
  const auto place = [&]() -> std::unique_ptr<Place> {
    auto box = std::make_unique<Box>(
        files, ContainerOptions{.args = {"/init", "sh", "-c", "echo cmd >/journal; exec sleep 999"},
                                .programs = {"/usr/bin/strace"}});
    box->journal();
    return box;
  };
  // Without a pipe the command is its own worker, so the faults strike the process that does the work.
  inject_faults({.script = script, .place = place, .first_fails = "pipe2"}, kind, 6);
}

TEST_CASE("apply does not take a name that it could not look at for a free one", "[apply][root]") {
  Box box(Files{{"etc/services.d/old/run", idle()}} + spare(longrun("old", {{"run", idle()}})),
          {.programs = {"/usr/bin/strace"}});
  box.journal();
  const Outcome refused =
      box.run("enable old; strace -fo /dev/null -P old -e inject=readlinkat:error=EIO senary apply");
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, (Contains("Input/output error") || Contains("I/O error")) && Contains("nothing was changed"));
}

TEST_CASE("a scan directory that cannot be looked at is not taken for another's", "[apply][root]") {
  Box box(oneshot("setup", reporting_oneshot("setup")), {.programs = {"/usr/bin/strace"}});
  box.journal(2);
  CHECK_THAT(box.ok("ln -s /run/service /alias; senary status --scandir /alias"), Contains("setup"));
  const Outcome failed =
      box.run("strace -o /dev/null -P /alias -e inject=%%stat:error=EIO:when=1 senary status --scandir /alias");
  CHECK(failed.code != 0);
  CHECK_THAT(failed.err, Contains("Input/output error") || Contains("I/O error"));
}

}  // namespace senary::test
