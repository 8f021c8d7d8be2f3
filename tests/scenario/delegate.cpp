#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

const std::string delegate = "senary delegate --scandir scan 7000:7001 ";
const std::string as_user = "s6-setuidgid 7000:7001 ";
const std::string rights = "stat -c %u:%g:%a ";
const std::string snapshot = "find secret -printf '%p %U:%G:%m\\n' | sort";

}  // namespace

TEST_CASE("a delegate controls services and the scanner", "[delegate][root]") {
  Scratch here({{"scan/web/run", idle()}, {"scan/web/log/run", idle()}, {"scan/s6rc-own/run", idle()}});
  const std::string scanner = GENERATE(as<std::string>(), "", debian);
  const bool before_the_scan = GENERATE(false, true);
  CAPTURE(scanner, before_the_scan);
  if (before_the_scan) here.ok("umask 077;" + delegate);
  here.start("exec " + scanner + "s6-svscan scan");
  here.until("for one in web web/log s6rc-own; do s6-svstat scan/$one; done");
  if (!before_the_scan) {
    CHECK(here.run(as_user + "s6-svc -d scan/web").code == 111);
    here.ok(delegate);
  }
  for (const std::string service : {"scan/web", "scan/web/log"}) {
    CHECK(here.ok(text("cd {}; {} supervise supervise/control event | xargs", service, rights)) ==
          "0:7001:710 0:7001:660 0:7001:3730");
    CHECK_THAT(here.ok(text("{0} s6-svc -wD -T 20000 -d {1}; {0} s6-svstat {1}", as_user, service)),
               StartsWith("down"));
    CHECK_THAT(here.run(text("{} touch {}/supervise/planted", as_user, service)).err, Contains("Permission denied"));
  }
  CHECK(here.run(as_user + "s6-svc -d scan/s6rc-own").code == 111);
  here.ok(as_user + "sh -ec 'mkdir scan/slot; touch scan/slot/down; s6-svscanctl -a scan'");
  here.until("s6-svok scan/slot");
}

TEST_CASE("delegating named services leaves the rest, and survives a bad one", "[delegate][root]") {
  Scratch here({{"scan/a/", ""}, {"scan/b/", ""}, {"scan/bad/supervise/control", ""}, {"volatile/", ""}});
  const Outcome outcome = here.run("ln -s ../../volatile/a scan/a/supervise;" + delegate + "scan/none scan/bad scan/a");
  CHECK(outcome.code == 1);
  CHECK_THAT(outcome.err, Contains("scan/none") && Contains("scan/bad: supervise: control is not a FIFO"));
  CHECK(here.ok(rights + "scan volatile/a volatile/a/control; ls scan/b") == "0:0:755\n0:7001:710\n0:7001:660");
}

TEST_CASE("delegate finds the scan directory, and does nothing for the user", "[delegate][root]") {
  Scratch here({{"state/service/a/", ""}, {"other/notes", ""}});
  CHECK(here.ok(as_user + "senary delegate 7000:7001; ls state/service/a").empty());
  CHECK(here.run("s6-setuidgid 5:5 senary delegate 7000:7001").code == 1);
  CHECK(here.run("senary delegate no-such-user").code == 1);
  CHECK(here.ok("S6_PROFILE_GATEWAY_SCANDIR=other senary delegate 7000:7001; stat -c %u other state/service") ==
        "7000\n0");
  CHECK(here.ok("senary delegate 7000:7001; stat -c %u state/service") == "7000");
}

TEST_CASE("delegate needs no CAP_FSETID", "[delegate][root]") {
  Scratch here(Files{{"scan/a/", ""}});
  CHECK(here.ok("setpriv --bounding-set -fsetid " + delegate + ";" + rights + "scan/a/event") == "0:7001:3730");
}

TEST_CASE("what a delegate plants does not steer a second run", "[delegate][root]") {
  Scratch here({{"scan/web/", ""}, {"scan/.private/key", ""}, {"secret/s6rc-own/", ""}, {"secret/dir/", ""}});
  here.ok("mkfifo -m 600 secret/fifo; ln -s ../secret/s6rc-own scan/s6rc-own; chmod 700 scan/.private;" + delegate);
  const std::string before = here.ok(snapshot);
  const auto plant = [&](const std::string& commands) { here.ok(text("cd scan; {} sh -ec '{}'", as_user, commands)); };

  plant("ln -s ../secret/dir link; mkdir slot; ln -s ../../secret/dir slot/supervise; mv s6rc-own renamed");
  here.ok("mkdir scan/late;" + delegate + "; test -p scan/late/supervise/control; test ! -e scan/slot/event");
  here.ok(delegate + "scan/web scan/slot");
  CHECK(here.run(delegate + "scan/link").code == 1);
  CHECK(here.run("senary delegate --scandir scan/link 7000:7001").code == 1);
  CHECK(here.run("senary delegate --scandir scan/.private 7000:7001").code == 1);

  plant("mv .s6-svscan .old; ln -s ../secret/dir .s6-svscan");
  here.ok(delegate);
  plant("rm .s6-svscan; mv .private .s6-svscan");
  CHECK(here.run(delegate).code == 1);
  CHECK(here.ok(rights + "scan/.s6-svscan; rm -r scan/.s6-svscan") == "0:0:700");

  // Root makes the hard links, which fs.protected_hardlinks may deny the user.
  here.ok("ln -s ../secret/dir scan/.link; ln -P scan/.link scan/twin; ln -f secret/fifo scan/web/supervise/control");
  CHECK_THAT(here.run(delegate).err,
             Contains("twin has a second hard link") && Contains("control has a second hard link"));
  CHECK(here.ok(snapshot) == before);
}

}  // namespace senary::test
