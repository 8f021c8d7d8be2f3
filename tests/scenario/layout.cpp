#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("every program has a link, and every link a program", "[layout]") {
  Strings expected{"setuidgid", "svc", "svscanctl", "svstat"};
  for (const Command* command : commands::all()) {
    const std::string name = command->name;
    if (!command->is_subcommand() && name != "init" && name != "halt" && name != "shutdown") expected.push_back(name);
  }
  std::sort(expected.begin(), expected.end());
  CHECK(split(Scratch().ok(text(
                  "cd {}/command; find . -lname '.names/*' -printf '%f\\n' -o -type f -size -2 -printf '%f\\n' | sort",
                  staged())),
              "\n") == expected);
}

TEST_CASE("the paths that scripts call exist", "[layout]") {
  Scratch here;
  for (const char* path : {"package/admin/s6/command/s6-svc", "package/admin/s6-rc/command/s6-rc",
                           "package/admin/s6-overlay/command/with-contenv", "package/admin/s6-overlay-helpers/command",
                           "package/admin/s6-portable-utils/command", "package/admin/execline/command/execlineb",
                           "package/admin/s6-overlay-3.2.1.0/etc/s6-rc/sources/base/contents.d",
                           "package/admin/s6-overlay/etc/s6-rc/sources/top/contents.d", "usr/bin/with-contenv",
                           "usr/bin/printcontenv", "usr/bin/with-retries", "usr/bin/logutil-service"}) {
    CAPTURE(path);
    CHECK(here.run(text("test -x {}/{}", staged(), path)).code == 0);
  }
}

TEST_CASE("a Dockerfile can add to either user bundle in either place", "[layout][root]") {
  const std::string bundle = GENERATE("s6-rc.d/user", "s6-rc.d/user2", "user-bundles.d/user", "user-bundles.d/user2");
  Container box({{"etc/s6-overlay/s6-rc.d/app/type", "oneshot"}, {"etc/s6-overlay/s6-rc.d/app/up", say("app")}},
                {.prepare = text("touch etc/s6-overlay/{}/contents.d/app", bundle)});
  CHECK(box.journal(2) == "app cmd");
}

TEST_CASE("the symlinks tree reaches every program but the short names", "[layout]") {
  Scratch here;
  here.ok(text("cp -a {0} root; cp -a {0}/../symlinks/. root", staged()));
  CHECK(here.ok("cd root/command; for name in *; do [ $name -ef ../usr/bin/$name ] || echo $name; done") ==
        "setuidgid\nsvc\nsvscanctl\nsvstat");
}

}  // namespace senary::test
