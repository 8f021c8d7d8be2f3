#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

Outcome check(const Files& files, const std::string& before = "") {
  Scratch here(files + Files{{"bin/sh", "#!"}, {"etc/passwd", "app:x:7:7::/:/bin/sh\n"}});
  return here.run(before + " senary check .");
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
            Files{{"plain", "true"}});
  CHECK(outcome.code == 1);
  for (const char* finding :
       {"dependency cycle: a -> b -> a", "unknown dependency 'ghost'", "the pipeline is half declared",
        "its interpreter /usr/bin/python9", "invalid notification-fd 'three'", "unknown user 'phantom'",
        "invalid type 'longrunning'", "it is missing", "its program /plain is not executable"}) {
    CHECK_THAT(outcome.out, Contains(text(": error: {}", finding)));
  }
  for (const auto& line : split(outcome.out, "\n")) CHECK_THAT(line, Matches(R"(\./etc/\S+: (error|warning): .+; .+)"));
}

TEST_CASE("what a boot survives is only a warning", "[check]") {
  const Outcome outcome = check(
      longrun("a",
              {{"run", "#!/bin/sh\r\npgrep -f s6-supervise\r\ns6-svc -d /var/run/s6/services/b; s6-ipcserver x\r\n"},
               {"restart-limit", "x"}}) +
          definition("spare", "longrun", {{"run", "#!/usr/bin/python9\n"}}) +
          oneshot("b", {{"up", ""}, {"run", idle()}}) + oneshot("c", {{"up", "#!/bin/sh\n/bin/sh -c true"}}) +
          longrun("d", {{"run", idle()}, {"run-as", "late"}}) +
          Files{{"etc/cont-init.d/1", "adduser late"}, {"etc/services.d/old/", ""}, {"opt/bin/", ""}},
      "chmod 777 opt/bin; PATH=/opt/bin:$PATH");
  CHECK(outcome.code == 0);
  for (const char* finding :
       {"CRLF", "searches for an s6-supervise", "s6-overlay v2", "s6-ipcserver", "invalid restart-limit",
        "spare is in no bundle", "python9", "run script beside it never runs", "shebang", "unknown user 'late'",
        "1: warning: it is not executable", "old/run: warning: it is missing",
        "./opt/bin: warning: users other than root"}) {
    CHECK_THAT(outcome.out, Contains(finding));
  }
}

}  // namespace senary::test
