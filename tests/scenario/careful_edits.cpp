// What `set` and `remove` refuse, and what the launcher keeps to itself.
#include "support/added.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a definition with a volume in it is neither removed nor replaced", "[edit][root]") {
  const Scratch volume(Files{{"data/precious", "kept"}});
  Container box(longrun("a", {{"run", idle()}}), {.binds = {{"/" + rc_d + "a/data", volume.dir() + "/data"}}});
  box.journal();
  for (const char* command : {"senary remove a", "senary add a --replace -- true"})
    CHECK_THAT(box.run(command).err, Contains("something is mounted on"));
  CHECK(box.ok("senary add b -- true; cat /" + rc_d + "a/data/precious") == "kept");
}

TEST_CASE("set refuses what would lose a user's files or leave a name undefined", "[edit][root]") {
  const auto [steps, change, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"senary add w -- true; mkdir w-log; echo longrun >w-log/type; echo w >w-log/consumer-for; "
       "echo w-log >w/producer-for",
       "w --log /l", "is your own"},
      {"senary add w --log /l -- true; senary add x --needs w-log -- true", "w --unset log", "x needs w-log"},
      {"senary add w --instances 3 -- true; senary add x --needs w@3 -- true", "w --instances 2", "x needs w@3"},
      {"senary add w --instances 3 -- true; senary add x --needs w@3 -- true", "w --instances '${N:-2}'",
       "x needs w@3"},
      {"senary add w --needs x -- true; mv w/dependencies.d /tmp; ln -s /tmp/dependencies.d w", "w --unset needs",
       "is a link"},
      {"senary add w --instances 2 --env 'I=${SENARY_INSTANCE}' -- true", "w --log '/l${I}'", "share one logger"},
      {"senary add w -- true; mv w /tmp; ln -s /tmp/w w", "w --env A=b", "is a link to /tmp/w"},
      {"senary add w --instances 2 -- true", "w --log '/l${SENARY_INSTANCE}'", "share one logger"},
      {"senary add w -- true; senary add x --log /l -- true", "w --env D=/l --log '${D}'", "already logs to"},
  }));
  CAPTURE(change);
  Container box;
  box.journal();
  const std::string list = "cd /" + rc_d + "; find . -type f | sort | xargs md5sum";
  const std::string before = box.ok(text("cd /{}; {}; {}", rc_d, steps, list));
  CHECK_THAT(box.run("senary set " + change).err, Contains(cause));
  CHECK(box.ok(list) == before);
}

TEST_CASE("a variable has one value in all options, and a bad one is not printed", "[edit][root]") {
  Container box(
      {{"opt/data/.env", "URL=postgres://app:hunter2@localhost/db"}, {"vault/db", "word"}},
      built("senary add home --once --user hermes --cwd '${HOME}' --env-file '${HOME}/.env' --secret PW "
            "--env D=/vault --env 'PW_FILE=${D}/db' -- sh -c 'echo $PWD $PW >/journal'\n"
            "senary add leak --manual --user hermes --env-file /opt/data/.env --health '${URL}' -- sleep 1000\n"
            "senary add job --manual --schedule 'every 1h' --env 'A=${NOPE}' -- true"));
  CHECK(box.journal(2) == "/opt/data word cmd");
  const std::string refusal = box.run("senary start leak").err;
  CHECK_THAT(refusal, Contains("${URL}"));
  CHECK_THAT(refusal + box.log(), !Contains("hunter2"));
  CHECK_THAT(box.run("senary start job").err, Contains("NOPE"));
}

TEST_CASE("a command shows a step's output whole and in order", "[edit][root]") {
  Container box({}, built("senary add mixed --once --manual -- sh -c 'echo 1; echo 2 >&2; echo 3; echo 4 >&2'\n"
                          "senary add big --once --manual -- sh -c 'seq 20000; touch /tmp/ended'"));
  box.journal();
  CHECK(box.ok("senary start mixed 2>&1 | xargs") == "1 2 3 4 mixed is done");
  // The reader stays away for longer than a step waits for the relay.
  CHECK(box.ok("senary start big | { until test -e /tmp/ended; do :; done; sleep 1.5; tail -n 2; }") ==
        "20000\nbig is done");
}

TEST_CASE("apply stops nothing if /run is out of inodes", "[apply][root]") {
  Container box({}, built("senary add db -- sleep 1000", {.run_mount = {"nr_inodes=300"}}));
  box.journal();
  const std::string pid = box.ok("s6-svstat -o pid /run/service/db");
  box.ok(
      "senary set db --env A=b; senary add new -- sleep 1000\n"
      "n=0; while touch /run/filler$n; do n=$((n + 1)); done; rm /run/filler[0-5]");
  CHECK_THAT(box.run("senary apply").err, Contains("inodes; nothing was changed"));
  CHECK(box.ok("s6-svstat -o pid /run/service/db") == pid);
}

}  // namespace senary::test
