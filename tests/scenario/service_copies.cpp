// What /init makes of a service's files when it copies them to the live directory.
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("services.d keeps its modes, and a script without an execute bit does not run", "[copies][root]") {
  const std::string crlf = "#!/bin/sh\r\nexec sleep 1000\r\n";
  Container box({{"etc/services.d/private/run", crlf},
                 {"etc/services.d/private/finish", script("echo finish >/journal")},
                 {"etc/services.d/private/data/key", "secret"},
                 {"etc/services.d/private/log/run", script("exec cat")},
                 {"etc/services.d/off/run", script("echo off >/journal")},
                 {"etc/services.d/open/run", idle()}},
                {.prepare = "cd etc/services.d; chmod 644 off/run private/finish; chmod 777 open open/run; cd private\n"
                            "mkfifo -m 662 data/fifo; chown 7:8 data/key; chmod 400 data/key; chmod 2550 data\n"
                            "chmod 700 run log; chmod 750 . log/run"});
  REQUIRE(box.journal() == "cmd");
  CHECK(box.ok("cd /run/service/private; stat -c %n=%a . run finish log log/run data data/fifo | xargs") ==
        ".=750 run=700 finish=644 log=700 log/run=750 data=2550 data/fifo=662");
  CHECK(box.ok("stat -c %u:%g:%a /run/service/private/data/key") == "7:8:400");
  CHECK(box.ok("cd /run/service/open; stat -c %n=%a . run | xargs") == ".=775 run=775");
  box.await_log("off: warning: unable to spawn ./run: it has no execute bit");
  box.ok("s6-svwait -u /run/service/private; s6-svc -wD -d /run/service/private");
  CHECK(box.rest_of_journal().empty());
}

TEST_CASE("the scripts of a definition need no execute bit", "[copies][root]") {
  Container box(longrun("web", reporting_longrun("web")), {.prepare = "chmod 600 " + rc_d + "web/run"});
  CHECK(box.journal(2) == "+web cmd");
}

}  // namespace senary::test
