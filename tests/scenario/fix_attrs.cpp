#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

/// A container in which `setup` has run in /srv.
struct Image : Container {
  explicit Image(const std::string& setup) {
    REQUIRE(journal() == "cmd");
    ok("umask 022; mkdir -p /srv; cd /srv; " + setup);
  }

  Outcome apply(const std::string& rules) {
    write_files(root(), {{"rules", rules}});
    return run("senary fix-attrs /rules");
  }

  std::string attributes(const std::string& paths) { return ok("cd /srv; stat -c '%n %u:%g %a' " + paths); }
};

}  // namespace

TEST_CASE("fix-attrs sets owners and modes", "[fix-attrs][root]") {
  Image image("mkdir -p a/b flat; touch a/f a/b/g a/.hidden flat/f x1 x2 .x3; mkfifo a/pipe");
  const Outcome outcome = image.apply(
      "\xEF\xBB\xBF# A comment\r\n\r\n/srv/a true hermes 0600 2700\r\n/srv/flat/\tfalse 7:8 0600 0750 # another\r\n"
      "/s?v/*x[0-9] false 7:8 4711");
  CHECK(outcome.err.empty());
  CHECK(outcome.code == 0);
  CHECK(image.attributes("a a/b a/b/g a/pipe a/.hidden flat flat/f x1 x2 .x3") ==
        "a 10000:10000 2700\na/b 10000:10000 2700\na/b/g 10000:10000 600\na/pipe 10000:10000 600\na/.hidden 0:0 644\n"
        "flat 7:8 750\nflat/f 0:0 644\nx1 7:8 4711\nx2 7:8 4711\n.x3 0:0 644");
  image.ok("echo 1 >/run/s6/container_environment/S6_FIX_ATTRS_HIDDEN; senary fix-attrs /rules");
  CHECK(image.attributes("a/.hidden") == "a/.hidden 10000:10000 600");
}

TEST_CASE("fix-attrs falls back on the ids after the comma", "[fix-attrs][root]") {
  Image image("touch f");
  for (const auto& [account, ids] : Files{{"hermes,3:4", "10000:10000"},
                                          {"absent,3:4", "3:4"},
                                          {"1:2,3:4", "1:2"},
                                          {"hermes:absent,3:4", "10000:4"},
                                          {"absent:hermes,3:4", "3:10000"},
                                          {"root:5", "0:5"}}) {
    CAPTURE(account);
    CHECK(image.apply("/srv/f false " + account + " 0644 0755\n").code == 0);
    CHECK(image.attributes("f") == "f " + ids + " 644");
  }
}

TEST_CASE("fix-attrs names each bad line and goes on", "[fix-attrs][root]") {
  Image image("touch f");
  const Outcome outcome = image.apply(
      "/srv/f true\n\n/srv/f yes root 600 700\n/srv/f true absent 600 700\n/srv/f true root u+x 700\n"
      "/srv/none* true root 600 700\n/srv false root 600\n/srv/f false hermes 640 700\n");
  CHECK(outcome.code == 1);
  for (const char* message :
       {"/rules:1: expected the 5 fields", "/rules:3: RECURSE must be", "/rules:4: unknown user",
        "/rules:5: .*not a mode", "/rules:6: /srv/none.*No such file", "/rules:7: /srv: .*no DMODE"}) {
    CHECK_THAT(outcome.err, Matches(text("[^]*{}[^]*", message)));
  }
  CHECK(image.attributes("f") == "f 10000:10000 640");
  CHECK(image.run("echo /srv/f false root 600 700 >/good; senary fix-attrs /absent /good").code == 1);
  CHECK(image.attributes("f") == "f 0:0 600");
}

TEST_CASE("fix-attrs follows root's links and none that a user could have planted", "[fix-attrs][root]") {
  Image image(
      "mkdir home secret; touch secret/key mine; chmod 600 secret/key; ln -s mine link; ln -s ../secret home/dir;"
      "ln -s ../secret/key home/file; mkdir hard; ln secret/key hard; chown -h hermes home hard home/*");
  for (const auto& [rule, code] : std::map<std::string, int>{{"/srv/home true hermes", 0},
                                                             {"/srv/home/* true hermes", 0},
                                                             {"/srv/home/file false hermes", 1},
                                                             {"/srv/home/dir/ true hermes", 1},
                                                             {"/srv/home/dir/. true hermes", 1},
                                                             {"/srv/home/*/key false hermes", 1},
                                                             {"/srv/hard true hermes", 1},
                                                             {"/srv/hard/key false root", 1}}) {
    CAPTURE(rule);
    CHECK(image.apply(rule + " 0666 0777").code == code);
    CHECK(image.attributes("secret secret/key") == "secret 0:0 755\nsecret/key 0:0 600");
  }
  CHECK(image.apply("/srv/link false hermes 0640 0750").code == 0);
  CHECK(image.attributes("mine") == "mine 10000:10000 640");
}

}  // namespace senary::test
