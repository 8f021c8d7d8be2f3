#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Outcome check(const Files& files, const std::string& before = "") {
  Files base{{"etc/passwd", "app:x:7:7::/:/bin/sh\n"}};
  for (const auto& name : split("sh bash sleep cat cp grep pgrep ps env run-parts dirname")) base["bin/" + name] = "#!";
  Scratch here(base + files);
  return here.run(before + " senary check .");
}

/// What is said of an image with one service that runs `body`.
std::string said_of(std::string_view body, const Files& files = {}, const std::string& before = "") {
  const Outcome outcome = check(longrun("a", {{"run", script(body)}}) + files, before);
  Strings errors = split(outcome.out, "\n");
  std::erase_if(errors, [](const std::string& line) { return line.find(": error: ") == std::string::npos; });
  for (const std::string& error : errors) CHECK_THAT(error, Contains("senary does not have"));
  CHECK(outcome.code == (errors.empty() ? 0 : 1));
  CHECK(outcome.err.empty());
  return outcome.out;
}

/// Checks that the findings are just these, each given by a part of its line.
void says_only(const std::string& output, const Strings& findings) {
  CAPTURE(output);
  CHECK(split(output, "\n").size() == findings.size());
  for (const auto& finding : findings) CHECK_THAT(output, Contains(finding));
}

/// Runs `steps` in a container that has the real tree, and then the check.
Outcome check_after(const std::string& steps, ContainerOptions options = {}) {
  options.args = {"sleep", "1000"};
  Container image(longrun("a", {{"run", idle()}}), options);
  return image.run(steps + "\n/command/senary check");
}

}  // namespace

TEST_CASE("check is silent about a sound image", "[check]") {
  const Outcome outcome = check(
      longrun("a", {{"run",
                     "#!/command/with-contenv sh\n# s6-ipcserver\nexec s6-setuidgid app /command/s6-log /run/s6-rc/x"},
                    {"run-as", "app"}}) +
      oneshot("b", {{"up", "/prepare now"}}) + Files{{"prepare", script("echo using s6-overlay")}});
  CHECK(outcome.code == 0);
  CHECK(outcome.out.empty());
}

TEST_CASE("check finds every error in one pass", "[check]") {
  const Outcome outcome =
      check(longrun("a", {{"run", idle()}}, "b") + longrun("b", {{"run", idle()}, {"producer-for", "c"}}, "a ghost") +
            longrun("c", {{"run", "#!/usr/bin/python9\n"}, {"notification-fd", "three"}, {"run-as", "phantom"}}) +
            definition("d", "longrunning", {}) + longrun("e", {}) + oneshot("f", {{"up", "/plain"}}) +
            oneshot("g", {{"up", "exec /gone"}}) + Files{{"plain", "true"}});
  CHECK(outcome.code == 1);
  for (const char* finding :
       {"dependency cycle: a -> b -> a", "unknown dependency 'ghost'", "the pipeline is half declared",
        "its interpreter /usr/bin/python9", "invalid notification-fd 'three'", "unknown user 'phantom'",
        "invalid type 'longrunning'", "it is missing", "its program /plain is not executable",
        "its program /gone does not exist"}) {
    CHECK_THAT(outcome.out, Contains(text(": error: {}", finding)));
  }
  for (const auto& line : split(outcome.out, "\n")) CHECK_THAT(line, Matches(R"(\./etc/\S+: (error|warning): .+; .+)"));
}

TEST_CASE("what a boot survives is only a warning", "[check]") {
  const Outcome outcome = check(
      longrun("a",
              {{"run", "#!/bin/sh\r\npgrep -f s6-supervise\r\ns6-svc -d /var/run/s6/services/b; absent-tool x; :\r\n"},
               {"restart-limit", "x"}}) +
          definition("spare", "longrun", {{"run", "#!/usr/bin/python9\n"}}) +
          oneshot("b", {{"up", ""}, {"run", idle()}}) + oneshot("c", {{"up", "#!/bin/sh\n/bin/sh -c true"}}) +
          longrun("d", {{"run", idle()}, {"run-as", "late"}}) +
          Files{{"etc/cont-init.d/1", "adduser late"}, {"etc/services.d/old/", ""}, {"opt/bin/", ""}},
      "chmod 777 opt/bin; PATH=/opt/bin:$PATH");
  CHECK(outcome.code == 0);
  for (const char* finding :
       {"CRLF", "searches for an s6-supervise", "s6-overlay v2", "absent-tool", "invalid restart-limit",
        "spare is in no bundle", "python9", "run script beside it never runs", "shebang", "unknown user 'late'",
        "1: warning: it is not executable", "old/run: warning: it is missing",
        "./opt/bin: warning: users other than root"}) {
    CHECK_THAT(outcome.out, Contains(finding));
  }
}

TEST_CASE("check says when there are no services", "[check]") {
  says_only(check({}).out, {"no services"});
  says_only(check({{"etc/services.d/a/run", idle()}}).out, {});
}

TEST_CASE("check names absent programs by name and by path, with their line", "[check]") {
  says_only(said_of("gone; gone\nD=/opt/app; s6-setuidgid app $D/server\n/command/s6-tcpserver 0 80 /gone\n"
                    "sh -c 'nested x'; /usr/local/bin/sleep 1; /plain; . /lib/gone.sh; :",
                    {{"plain", "true"}}),
            {"/opt/app/server, which does not exist (line 3)", "/command/s6-tcpserver, which senary does not have",
             "it uses /gone,", "/usr/local/bin/sleep, which does not exist (line 5); call it as /bin/sleep",
             "/plain, which is not executable", "the script /lib/gone.sh"});
  says_only(said_of("as_app() { s6-setuidgid app \"$@\"; }; as_app gone x; as() { shift; \"$@\"; }; as app true; :"),
            {"it uses gone,"});
  says_only(said_of("gone; gone\nsh -c 'nested x'; f() { :; }; true && exec f"),
            {"it uses gone, which does not exist (line 2)", "it uses nested,", "it uses f,"});
  says_only(check(longrun("a", {{"run", "#!/command/execlineb -P\nif { s6-clock } cd /x\ngone"}})).out,
            {"s6-clock, which senary does not have (line 2)", "gone, which does not exist (line 3)"});
}

TEST_CASE("check does not miss what is guarded, provided, built in or only mentioned", "[check]") {
  for (const char* body : {
           "echo s6-ipcserver /command/s6-ps; cat <<END\ns6-ps\nEND\ncase x in s6-ps) ;; esac",
           "ulimit -n 9; later; later() { :; }",
           "if command -v s6-ps >/dev/null; then s6-ps; fi; type jq && jq",
           "[ -x /opt/tool ] && /opt/tool; [ ! -f /etc/default/a ] || . /etc/default/a",
           "cp /bin/sh /opt/made; /opt/made; /run/made; /run/s6/basedir/bin/halt",
           "PATH=/opt/bin:$PATH; tool",
           "for f in $FUNCTIONS; do eval \"old::$f() { :; }\"; done; old::name",
           "cp /opt/source/copied /usr/local/bin/; copied; sh /opt/bin/tool -c word",
           "if [ \"$OS\" = alpine ]; then apk add x; fi; ${TOOL:-/opt/gone}; \"$@\"",
           ". \"$LIBRARY\"; log_it",
           "ps | grep -v s6-supervise; ps -o ppid= -p $PPID; echo /run/s6/services",
       }) {
    CAPTURE(body);
    says_only(said_of(body, {{"opt/bin/tool", script("")}}), {});
  }
}

TEST_CASE("check follows what a script sources or calls, once", "[check]") {
  const Files files{
      {"lib/common", "D=/opt/more\nused() { gone1; }\nunused() { never; s6-ps; }\n. /lib/common"},
      {"opt/more/helper", script(". \"$(dirname \"$0\")/parts\"; for f in /opt/more/d/*.sh; do sh \"$f\"; done")},
      {"opt/more/parts", "gone2; /opt/more/helper"},
      {"opt/more/d/1.sh", "gone3"},
      {"opt/more/d/1.txt", "never"},
      {"opt/jobs/1", "#!/usr/bin/python9\n"},
      {"bin/windows", "#!/bin/sh\r\n"}};
  says_only(said_of(". /lib/common; used; $D/helper; run-parts /opt/jobs; windows",
                    files + longrun("b", {{"run", script(". /lib/common; used")}})),
            {"./lib/common: warning: it uses gone1", "./lib/common: warning: it uses s6-ps",
             "./opt/more/parts: warning: it uses gone2", "./opt/more/d/1.sh: warning: it uses gone3",
             "./opt/jobs/1: warning: its interpreter /usr/bin/python9", "./bin/windows: warning: it has Windows"});
}

TEST_CASE("check takes functions from an interpreter that is a shell script", "[check]") {
  says_only(check(longrun("a", {{"run", "#!/command/with-contenv frame\nframe::log x; frame::gone"}}) +
                  Files{{"bin/frame", "#!/bin/bash\nframe::log() { :; }\nsource \"$0\""}})
                .out,
            {"it uses frame::gone"});
}

TEST_CASE("check holds a distribution's scripts only to what they want of s6", "[check]") {
  says_only(said_of("debian; alpine", {{"usr/bin/debian", script("gone; s6-ps")},
                                       {"usr/bin/alpine", script("gone")},
                                       {"var/lib/dpkg/info/x.list", "/bin/debian\n"},
                                       {"lib/apk/db/installed", "P:x\nF:usr/bin\nR:alpine\n"}}),
            {"./usr/bin/debian: warning: it uses s6-ps"});
}

TEST_CASE("check reads hooks and health checks in the usual places", "[check]") {
  says_only(said_of("",
                    {{"healthcheck.sh", script("s6-svstat /run/service/a; gone1")},
                     {"usr/local/bin/health", "#!/command/with-contenv sh\ns6-svstat /run/service/a"},
                     {"etc/crontabs/root", "# x\nMAILTO=x\n*/5 * * * * gone2\n"},
                     {"etc/cron.d/a", "@daily app gone3\n"},
                     {"etc/logrotate.d/a", "/log {\n weekly\n postrotate\n  gone4\n endscript\n}\n"},
                     {"defaults/etc/letsencrypt/renewal-hooks/post/1", script("never; s6-ps")},
                     {"hook", script("gone5")}},
                    "S6_STAGE2_HOOK=/hook"),
            {"./healthcheck.sh: warning: it uses s6-svstat, and /command is on PATH only", "gone1",
             "gone2, which does not exist (line 3)", "gone3", "gone4, which does not exist (line 4)",
             "post/1: warning: it uses s6-ps", "gone5"});
}

TEST_CASE("check says when an image needs SENARY_SUPERVISE_PROCESSES", "[check]") {
  for (const char* body : {"pgrep -f 's6-supervise a'", "ps ax | grep '[s]6-supervise'", "cat /proc/$PPID/cmdline",
                           "read -r x </proc/${PPID}/comm", "p=$(ps -o ppid= -p $$); ps -o args= -p \"$p\""}) {
    CAPTURE(body);
    says_only(said_of(body), {"add ENV SENARY_SUPERVISE_PROCESSES=1"});
    says_only(said_of(body, {}, "SENARY_SUPERVISE_PROCESSES=1"), {});
  }
}

TEST_CASE("check says when an image needs the symlinks tarball", "[check][root]") {
  const std::string steps = "printf '#!/usr/bin/execlineb -P\\n/bin/export A b /usr/bin/s6-svc' >/" + rc_d + "a/run";
  const Outcome without = check_after(steps);
  CHECK(without.code == 1);
  says_only(without.out, {"error: its interpreter /usr/bin/execlineb does not exist; add senary's symlinks tarball",
                          "/bin/export, which does not exist (line 2); add senary's symlinks tarball",
                          "/usr/bin/s6-svc, which does not exist (line 2); add senary's symlinks tarball"});
  says_only(check_after(steps, {.trees = {staged(), staged("symlinks")}}).out, {});
}

TEST_CASE("check fails for a program of s6-overlay's that senary lacks, wherever the boot may run it",
          "[check][root]") {
  const std::string path = GENERATE("cont-init.d/a", "services.d/a/run", "services.available/a/run");
  const auto with = [&](const char* lines) {
    return check_after(
        text("mkdir -p $(dirname /etc/{0}); printf '#!/bin/sh\\n{1}' >/etc/{0}; chmod +x /etc/{0}", path, lines));
  };
  const Outcome outcome = with("s6-head -n1 /etc/passwd; sleep 1");
  CHECK(outcome.code == 1);
  CHECK_THAT(outcome.out, Contains("error: it uses s6-head"));
  CHECK(with("command -v s6-head && s6-head -n1 /etc/passwd; sleep 1").code == 0);
}

TEST_CASE("check says when a user needs the setuid helper", "[check][root]") {
  const auto as_user = [](const char* prepare) {
    return check_after("", {.user = {hermes, hermes}, .run_mount = {}, .prepare = prepare}).out;
  };
  says_only(as_user(""), {});
  says_only(as_user("chmod u-s command/s6-overlay-suexec"), {"s6-overlay-suexec: warning: this helper is not setuid"});
  says_only(as_user("rm command/s6-overlay-suexec"), {"s6-overlay-suexec: warning: this helper is absent"});
  says_only(as_user("rm command/s6-overlay-suexec; chown 10000 run"), {});
  says_only(check_after("rm /command/s6-overlay-suexec; senary check --user hermes").out, {"user 10000 cannot boot"});
}

TEST_CASE("check says when one of senary's own files was edited", "[check][root]") {
  struct Edit {
    const char* step;
    const char* finding;
  };
  for (const auto& [step, finding] : std::vector<Edit>{
           {"sed -i '1a export A=b' /init", "/init: warning: it was edited, and /bin/sh runs it"},
           {"echo A=b >>/command/with-contenv", "/command/with-contenv: warning: it was edited"},
           {"printf '#!/bin/sh\\nexec s6-overlay-suexec x' >/init", "/init: error: it was replaced by s6-"},
           {"echo 'export A=b' >>/command/s6-svc", "/command/senary: warning: text was appended"},
           {"echo '#!/bin/sh' >/command/foreground", "/command/execline: error: it has been overwritten"},
           {"cd /package/admin/s6-overlay; mkdir libexec; echo >libexec/preinit", "senary does not run it"}}) {
    CAPTURE(step);
    says_only(check_after(step).out, {finding});
  }
  says_only(check_after("mv /init /start; printf '#!/bin/sh\\nexec /start' >/init").out, {});
  CHECK_THAT(check({{"command/senary", script("")}}, "").out,
             Contains("./command/senary: error: it has been overwritten"));
}

TEST_CASE("check follows absolute links within the image and never out of it", "[check]") {
  Scratch here(Files{{"outside/run", script("leaked")},
                     {"outside/passwd", "leaked:x:9:9::/:/bin/sh\n"},
                     {"image/bin/sh", "#!"},
                     {"image/srv/a/type", "longrun"},
                     {"image/srv/a/run-as", "leaked"},
                     {"image/srv/real", script("inside; /up/bin/sh; /loop")},
                     {"image/" + rc_d + "b/type", "longrun"},
                     {"image/" + rc_d + "user/contents.d/a", ""},
                     {"image/" + rc_d + "user/contents.d/b", ""},
                     {"tmp/", ""}});
  here.ok(
      text("cd image; ln -s /srv/a {0}a; ln -s /srv/real srv/a/run; ln -s {1}/outside/run {0}b/run\n"
           "ln -s {1}/outside/passwd etc/passwd; ln -s ../../.. up; ln -s /loop loop",
           rc_d, here.dir()));
  const Outcome outcome = here.run("TMPDIR=$PWD/tmp senary check image");
  CHECK(outcome.code == 1);
  says_only(outcome.out, {"image/" + rc_d + "b/run: error: it is missing", "b/run: error: unable to",
                          "image/" + rc_d + "a/run-as: error: unknown user 'leaked'",
                          "image/" + rc_d + "a/run: warning: it uses inside", "it uses /loop"});
  CHECK(here.ok("ls tmp").empty());
}

TEST_CASE("check judges an image that still has s6-overlay by senary's programs", "[check]") {
  says_only(said_of("s6-svc -h .; s6-ps",
                    {{"package/admin/s6/command/s6-ps", "#!"}, {"init", script("exec s6-overlay-suexec")}},
                    "ln -s package/admin/s6/command command;"),
            {"./init: warning: it is s6-overlay's script", "s6-ps, which senary does not have"});
}

TEST_CASE("check reads the definitions in s6-overlay's package", "[check]") {
  const std::string package = "package/admin/s6-overlay-9/etc/s6-rc/";
  const Files files{{package + "sources/base/contents.d/early", ""},
                    {package + "sources/early/type", "oneshot"},
                    {package + "sources/early/up", "/package/admin/s6-overlay/etc/s6-rc/scripts/early"},
                    {package + "scripts/early", script("gone")}};
  for (const char* before : {"", "ln -s /package/admin/s6-overlay-9 package/admin/s6-overlay-99;"}) {
    CAPTURE(before);
    says_only(check(files, before).out, {"./" + package + "scripts/early: warning: it uses gone"});
  }
}

TEST_CASE("check says what its bounds kept it from reading", "[check]") {
  Files files{{"opt/large", script(std::string(size_t{1} << 20U, '#'))}};
  for (int level = 0; level < 40; ++level) files[text("opt/d/{}", level)] = script(text("/opt/d/{}", level + 1));
  says_only(said_of("/opt/large; /opt/d/0\necho 'open", files),
            {"./opt/large: warning: it is larger than 1 MiB", "nests too deeply or is too much",
             "what opens on line 3 is never closed"});
  says_only(said_of("A='eval \"$A; $A\"'; eval \"$A\""), {"nests too deeply or is too much"});
}

}  // namespace senary::test
