// What public images do to s6-overlay's own files and directories.
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// Runs a Dockerfile's steps, and then boots by `init` with a CMD that reports.
ContainerOptions after(const std::string& steps, const std::string& init = "/init") {
  return {.args = {"sh", "-ec", text("{}\nexec {} sh -c 'echo cmd >/journal; exec sleep 1000'", steps, init)}};
}

Files shows_colour() {
  return {{"etc/cont-init.d/a", "#!/command/with-contenv sh\necho \"colour=$COLOUR\" >/journal\n"}};
}

}  // namespace

TEST_CASE("the init boots under any name", "[habits][root]") {
  const auto [steps, init] = GENERATE(table<std::string, std::string>({
      {"mv /init /usr/local/bin/boot", "boot"},
      {"ln -s /init /one; ln -s one /halt", "/halt"},
      {R"(cp /init /s6-init; printf '#!/bin/sh\nexec /s6-init "$@"' >/init)", "/init"},
      {"", "sh /init"},
  }));
  CAPTURE(steps);
  Container box(shows_colour(), after("export COLOUR=teal\n" + steps, init));
  CHECK(box.journal(2) == "colour=teal cmd");
  CHECK(box.ok("cat /proc/1/comm") == "s6-svscan");
  CHECK(box.stop() == 0);
}

TEST_CASE("a line that is added to /init takes effect", "[habits][root]") {
  Container box(shows_colour(), after("sed -i '1a export COLOUR=red' /init"));
  CHECK(box.journal(2) == "colour=red cmd");
}

TEST_CASE("a command works through any chain of links, and after a move", "[habits][root]") {
  Container box;
  box.journal();
  box.ok("cd /usr/local/bin; ln -s /command/s6-setuidgid one; ln -s one as-user; ln -s ../bin/one s6-svstat");
  CHECK(box.ok("as-user hermes id -u; /usr/local/bin/s6-svstat hermes id -u") == "10000\n10000");
  CHECK(box.ok("mv /command/s6-echo /command/s6-echo.real; s6-echo.real moved") == "moved");
  CHECK(box.ok("ln -s /command/s6-echo.real /say; echo '#!/say hello' >/tmp/init; chmod +x /tmp/init; /tmp/init") ==
        "hello /tmp/init");
  CHECK_THAT(box.ok("ln -s /usr/bin/senary /sv; /sv --help"), Contains("Usage: senary COMMAND"));
}

TEST_CASE("writing to one of s6-overlay's scripts replaces that command alone", "[habits][root]") {
  const std::string name = GENERATE("with-contenv", "printcontenv", "with-retries", "logutil-service");
  Container box({}, after(text("printf '#!/bin/sh\\necho mine' >/command/{}", name)));
  CHECK(box.journal() == "cmd");
  CHECK(box.ok(text("/usr/bin/{}; s6-echo theirs", name)) == "mine\ntheirs");
}

TEST_CASE("with S6_KEEP_ENV the container's variables are listed in basedir/env", "[habits][root]") {
  const bool keeps = GENERATE(true, false);
  Container box({}, {.env = {keeps ? "S6_KEEP_ENV=1" : "S6_KEEP_ENV=0", "MODE=a\nb "}});
  box.journal();
  CHECK(box.ok("cd /run/s6/basedir/env; test ! -e MODE || cat MODE; echo .") == (keeps ? "a\nb \n." : "."));
}

TEST_CASE("a link in services.d runs where it leads, if root alone can change that", "[habits][root]") {
  const auto [steps, place] = GENERATE(table<std::string, std::string>({
      {"", "/srv/web"},
      {"chown hermes /srv/web", "/run/s6/legacy-services/web"},
      {"chmod o+w /srv/web/run", "/run/s6/legacy-services/web"},
      {"echo root >/srv/web/run-as; chown hermes /srv/web/run-as", "/run/s6/legacy-services/web"},
      {"cp -a /srv/web /dev/shm; rm -r /srv/web; ln -s /dev/shm/web /srv", "/run/s6/legacy-services/web"},
      {"unix2dos /srv/web/run", "/run/s6/legacy-services/web"},
  }));
  CAPTURE(steps);
  Container box({{"srv/web/run", script("pwd -P >/journal; exec sleep 1000")}, {"etc/services.d/", ""}},
                {.args = {"sh", "-ec", steps + "\nln -s ../../srv/web /etc/services.d; exec /init"}});
  CHECK(box.journal() == place);
  box.ok(text("s6-svc -wd -T 5000 -d {}; senary start web; senary health", place));
  CHECK(box.journal() == place);
  CHECK(box.stop() == 0);
}

TEST_CASE("a linked service that is given to a user runs as that user, and a boot takes rights back",
          "[habits][root]") {
  Container box({{"srv/web/run", script("id -u >/journal; exec sleep 1000")}, {"etc/services.d/", ""}},
                {.args = {"/init"}, .prepare = "ln -s /srv/web etc/services.d"});
  CHECK(box.journal() == "0");
  box.ok("s6-svperms -G hermes /srv/web");
  box.stop();
  box.start();
  CHECK(box.journal() == "0");
  CHECK(box.run_as(hermes, "s6-svc -r /srv/web").code != 0);
  box.ok("chown -R hermes /srv/web; s6-svc -r /srv/web");
  CHECK(box.journal() == "10000");
}

TEST_CASE("a name in both s6-rc.d and services.d gives two services", "[habits][root]") {
  const std::string legacy = "trap 'echo -old >/journal; exit' TERM; echo +old >/journal; sleep 1000 & wait";
  Container box(longrun("proxy", reporting_longrun("new")) + Files{{"etc/services.d/proxy/run", script(legacy)}},
                {.args = {"/init"}, .env = {"S6_BEHAVIOUR_IF_STAGE2_FAILS=2"}});
  CHECK(box.journal(2) == "+new +old");
  box.until("senary health");
  CHECK(box.ok("senary apply >&2; senary status | awk 'NR > 1 { print $1, $2 }'") == "proxy up\nservices.d/proxy up");
  box.ok("s6-svc -r /run/service/proxy");
  CHECK(box.journal(2) == "-old +old");
  box.ok("s6-rc stop legacy-services; senary restart proxy; s6-rc start legacy-services");
  CHECK(box.journal(4) == "-old -new +new +old");
  CHECK(box.stop() == 0);
  CHECK(box.rest_of_journal() == "-old -new");
}

TEST_CASE("the hook runs in the root directory", "[habits][root]") {
  const std::string hook = GENERATE("/opt/hook", "opt/hook", "./opt/hook; true");
  Container box({{"opt/hook", script("pwd >/journal")}}, {.env = {"S6_STAGE2_HOOK=" + hook}, .directory = "/tmp"});
  CHECK(box.journal(2) == "/ cmd");
}

}  // namespace senary::test
