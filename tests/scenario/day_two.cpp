// Showing, changing and removing services, and running things as they would.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// An image in a scratch directory, in which `edit VERB` is that command with --root.
class Image : public Scratch {
 public:
  using Scratch::Scratch;
  Outcome run(const std::string& commands) override {
    return Scratch::run(
        "root=$PWD; edit() { verb=$1; shift; senary $verb --root $root \"$@\"; }\n"
        "files() { (cd $root/etc; find . -type f -exec cksum {} + | sort -k3); }\n" +
        commands);
  }
};

}  // namespace

TEST_CASE("show prints a line that makes the same definition, whatever its words hold", "[add]") {
  Image image;
  const std::string files = image.ok(
      "edit add 'a@b' --user '${U:-app}' --env 'A=two words\n$(id)' --env \"B=it's\" --needs y,x --after z "
      "--secret KEY --log /log --instances 2 --restart on-failure --stop-timeout 90s --manual -- sh -c '`x` \\' '' "
      "2>/dev/null; files");
  CHECK(image.ok("edit show a@b-log >line; rm -r etc; eval \"$(sed '1s/^senary/edit/' line)\" 2>/dev/null; files") ==
        files);
  CHECK(
      image.ok("edit show --json a@b | jq -c '.[0] | [.options.needs, .options.manual, .options.log, .command[3]]'") ==
      R"([["x","y"],true,"/log",""])");
  CHECK(image.run("edit show absent").code == 1);
}

TEST_CASE("show names the files of a hand-written service that may hold a secret, and prints the rest", "[add]") {
  Image image(longrun("old", {{"run", idle()}, {"finish", script("echo sesame")}, {"env/KEY", "sesame"}}));
  const std::string shown = image.ok(text("chmod 600 {}old/finish; edit show old; edit show --json old", rc_d));
  CHECK_THAT(shown, Contains("    exec sleep 1000") && Contains("env/KEY (not shown)") && !Contains("sesame"));
}

TEST_CASE("set changes what it is given, and keeps the rest with the user's files", "[add]") {
  Image image;
  image.ok(
      "edit add db -- true; edit add a --env A=1 --env B=1 --ready-cmd true --stop-signal INT --log /one -- x\n"
      "cd etc/s6-overlay/s6-rc.d; mkdir a/data; echo key >a/data/licence; chmod 400 a/data/licence\n"
      "rm a/flag-stop-group user/contents.d/a; chmod 700 a/run; echo true >a/finish");
  CHECK(
      image.ok("edit set a --env B=2 --env C=3 --unset env=A --unset stop-signal --ready file:/x --needs db --log /two "
               "-- y z; edit show a 2>/dev/null") ==
      "senary add a --needs db --ready file:/x --log /two --env B=2 --env C=3 -- y z");
  CHECK(image.ok("cd etc/s6-overlay/s6-rc.d; stat -c %a a/data/licence a/run; ls -A user/contents.d a | xargs") ==
        "400\n700\na: data dependencies.d finish flag-patient-check flag-relay-output producer-for ready-check run "
        "type user/contents.d: "
        "db");
  const std::string before = image.ok("files");
  for (const auto& [words, code] : std::map<std::string, int>{{"db --after a", 2},
                                                              {"a --restart sometimes", 2},
                                                              {"a --once", 2},
                                                              {"a --unset colour", 2},
                                                              {"a --cwd '${DIR'", 2},
                                                              {"a", 2},
                                                              {"a --restart never", 1},
                                                              {"a-log --user b", 1},
                                                              {"absent --manual", 1}}) {
    CAPTURE(words);
    CHECK(image.run("edit set " + words).code == code);
  }
  CHECK(image.ok("files") == before);
  CHECK(image.ok("edit set a --unset log; ls -A etc/s6-overlay/s6-rc.d | xargs") == "a db user");
}

TEST_CASE("remove takes a service out of every list, unless another needs it", "[add]") {
  Image image(Files{{rc_d + "group/type", "bundle"}, {rc_d + "group/contents", "# Ours.\ndb\nother\nw@1\n"}});
  image.ok("edit add db --log /log -- x; edit add w --instances 2 --needs db -- x; edit add other --after db -- x");
  const std::string before = image.ok("files");
  for (const auto& [names, cause] : std::map<std::string, std::string>{{"db", "w needs db"},
                                                                       {"db-log", "db needs db-log"},
                                                                       {"w@1", "a copy"},
                                                                       {"user", "user is not"},
                                                                       {"w bd", "no such service"}}) {
    const Outcome refused = image.run("edit remove " + names);
    CHECK(refused.code == 1);
    CHECK_THAT(refused.err, Contains(cause));
  }
  CHECK(image.ok("files") == before);
  CHECK(image.ok("edit remove db w; edit show other; cd etc/s6-overlay/s6-rc.d; cat group/contents; ls -A . "
                 "user/contents.d | xargs") ==
        "senary add other -- x\n# Ours.\nother\n.: group other user user/contents.d: other");
}

TEST_CASE("a removal that was cut short counts as made", "[add][root]") {
  Container box({},
                built("senary add a -- sleep 1000; senary add b --after a -- sleep 1000; cd /etc/s6-overlay/s6-rc.d\n"
                      "mkdir .senary-pending; touch .senary-pending/a; cd /"));
  REQUIRE(box.journal() == "cmd");
  CHECK(states(box) == "b=up");
  CHECK_THAT(box.ok("senary remove a 2>&1; ls -A /etc/s6-overlay/s6-rc.d | xargs"),
             Contains("senary apply") && EndsWith("\nb user user2"));
}

TEST_CASE("set and apply scale without touching the copies that run, and restart --only spares dependants",
          "[add][root]") {
  Container box({}, built("senary add w --instances 2 -- sleep 1000; senary add proxy --needs w -- sleep 1000"));
  REQUIRE(box.journal() == "cmd");
  const std::string pids = "for name in w@1 proxy; do s6-svstat -p /run/service/$name; done";
  const std::string before = box.ok(pids);
  CHECK(box.ok("senary set w --instances 3; senary apply | xargs") == "start w@3 new");
  box.ok("senary delegate hermes w");
  CHECK(box.run_as(hermes, "senary restart w@3").code == 0);
  CHECK(box.ok("senary restart --only w@2 >/dev/null; senary health; " + pids) == before);
}

TEST_CASE("exec runs a program as the service would, and gives its caller nothing", "[add][root]") {
  Container box(
      {{"vault", "sesame"}},
      built("chmod 600 /vault; senary add a --user hermes --cwd /tmp --secret KEY --instances 2 -- sleep 1000\n"
            "senary add step --once --env A=1 -- true; senary add own --user hermes -- sleep 1000",
            {.env = {"KEY_FILE=/vault"}}));
  REQUIRE(box.journal() == "cmd");
  const Outcome ran = box.run(
      "echo in | MINE=1 senary exec a@2 -- sh -c 'echo $(id -u) $PWD $KEY $SENARY_INSTANCE $MINE $(cat); exit 5'");
  CHECK(ran.code == 5);
  CHECK(ran.out == "10000 /tmp sesame 2 in");
  CHECK(box.ok("senary exec step -- sh -c 'echo $A'") == "1");
  CHECK(box.run("senary exec a -- absent").code == 127);
  CHECK(box.run_as(hermes, "senary exec own -- id -u").out == "10000");
  CHECK_THAT(box.run_as(hermes, "senary exec a -- env").err, Contains("Permission denied"));
  CHECK_THAT(box.run_as(hermes, "senary exec step -- id").err, Contains("runs as root"));
  CHECK_THAT(box.run("chown hermes /etc/s6-overlay/s6-rc.d/step/run; senary exec step -- id").err,
             Contains("uid 10000 can change"));
}

TEST_CASE("a job that is run by hand waits its turn, and programs see its result", "[add][root]") {
  Container box({{"job", script("mkdir /tmp/alone || echo overlap >/journal; echo run >/journal; code=$(cat /gate)\n"
                                "rmdir /tmp/alone; echo dumped; exit $code")}},
                built("mkfifo /gate; senary add job --schedule @yearly -- /job", {.programs = {"/usr/bin/jq"}}));
  REQUIRE(box.journal() == "cmd");
  const std::string result = "senary status --json | jq -c '.[0] | [.last_exit, (.last_success, .next_run | type)]'";
  box.until("senary status | grep 'next at'");
  CHECK(box.ok(result) == R"([null,"null","string"])");
  box.ok("senary events job >/events 2>&1 &");
  box.until("ls /run/service/job/event | grep .");
  box.ok("(senary run job >/first; echo first-$? >/journal) >/dev/null 2>&1 &");
  CHECK(box.journal() == "run");
  box.ok("(senary run job >/dev/null 2>/second || echo second-$? >/journal) >/dev/null 2>&1 &");
  box.until("grep waiting /second && senary status | grep 'is running'");
  box.ok("echo 0 >/gate");
  CHECK_THAT(box.journal(2), Contains("first-0") && Contains("run"));
  box.until("grep 'job-end.* exit=0' /events");
  box.ok("echo 3 >/gate");
  CHECK(box.journal() == "second-3");
  CHECK(box.ok("senary health; cat /first; " + result) ==
        "dumped\n"
        R"([3,"string","string"])");
  CHECK_THAT(box.ok("senary metrics"), Contains("last_exit_code{service=\"job\"} 3") &&
                                           Contains("last_success_timestamp_seconds{") &&
                                           Contains("next_run_timestamp_seconds{"));
  box.until("test \"$(awk '{ print $2 }' /events | xargs)\" = 'job-start job-end job-start job-end'");
}

}  // namespace senary::test
