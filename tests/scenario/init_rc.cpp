#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// web needs db; the others stand alone, and only db and web are in `user`.
Files services() {
  return longrun("db", reporting_longrun("db")) + oneshot("web", reporting_oneshot("web"), "db") +
         definition("extra", "longrun", reporting_longrun("extra")) +
         definition("broken", "oneshot", {{"up", "false"}}) +
         definition("core", "oneshot", reporting_oneshot("core") + Files{{"flag-essential", ""}}) +
         definition("gated", "oneshot", {{"up", "sh -c \"echo gated >/journal; cat /tmp/gate\""}});
}

struct Booted : Container {
  Booted() : Container(services(), {.prepare = "mkfifo tmp/gate"}) { REQUIRE(journal(3) == "+db +web cmd"); }

  /// What the services report because of `commands`.
  std::string effect_of(const std::string& commands) {
    ok(commands);
    return rest_of_journal();
  }
};

}  // namespace

TEST_CASE("s6-rc follows dependencies both ways, and moves nothing twice", "[init][root]") {
  Booted box;
  CHECK(box.effect_of("s6-rc -d change db") == "-web -db");
  CHECK(box.effect_of("s6-rc stop db").empty());
  CHECK(box.effect_of("s6-rc -u change web") == "+db +web");
  CHECK(box.effect_of("s6-rc start user extra") == "+extra");
  CHECK(box.effect_of("s6-rc -p change db extra") == "-web");
  CHECK_THAT(box.ok("s6-rc -v 2 stop extra 2>&1"), Contains("service extra successfully stopped"));
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-extra -db");
}

TEST_CASE("s6-rc stops an essential service only with -D", "[init][root]") {
  Booted box;
  CHECK(box.effect_of("s6-rc start core") == "+core");
  CHECK(box.effect_of("s6-rc -d change core").empty());
  CHECK(box.effect_of("s6-rc -D change core") == "-core");
  CHECK(box.effect_of("s6-rc start core") == "+core");
  CHECK(box.stop() == 0);
  CHECK_THAT(box.rest_of_journal(), Contains("-core"));
}

TEST_CASE("s6-rc lists services and compares them with the supervisor", "[init][root]") {
  Booted box;
  const auto names = [&](const std::string& arguments) { return box.ok("s6-rc " + arguments + " | sort | xargs"); };
  CHECK(names("list user") == "db web");
  CHECK(names("-a list") == "db fix-attrs legacy-cont-init legacy-services web");
  CHECK(names("-da list") == "broken core extra gated");
  CHECK(names("listall web") == "db fix-attrs legacy-cont-init web");
  CHECK(names("-d listall db") == "db legacy-services web");
  CHECK(box.ok("s6-rc diff").empty());
  const Outcome diff = box.run("s6-svc -wd -d /run/service/db; s6-svc -wu -u /run/service/extra; s6-rc diff");
  CHECK(diff.code == 1);
  CHECK(diff.out == "-db\n+extra");
}

TEST_CASE("s6-rc's exit code tells what went wrong", "[init][root]") {
  Booted box;
  CHECK(box.run("s6-rc start broken").code == 1);
  CHECK(box.run("s6-rc start wbe").code == 3);
  CHECK(box.run("s6-rc frobnicate").code == 100);
  CHECK(box.run_as(hermes, "s6-rc stop web").code == 111);
  CHECK(box.rest_of_journal().empty());
  CHECK(box.run("s6-rc -t 100 start gated >/dev/null 2>&1").code == 2);
}

TEST_CASE("s6-rc makes one change at a time, and -b waits for its turn", "[init][root]") {
  Booted box;
  box.ok("s6-rc start gated >/dev/null 2>&1 &");
  CHECK(box.journal() == "gated");
  CHECK(box.run("s6-rc start extra").code == 111);
  CHECK(box.run("s6-rc -b -t 50 start extra").code == 2);
  CHECK(box.effect_of("s6-rc -b start extra & echo >/tmp/gate; wait $!") == "+extra");
}

}  // namespace senary::test
