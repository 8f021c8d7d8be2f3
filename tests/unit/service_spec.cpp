// The spec of an added service, written and read back.
#include <set>

#include "senary/definitions/editing.hpp"
#include "senary/launch/spec_script.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using namespace launch;

class RandomSpecs {
 public:
  ServiceSpec next() {
    ServiceSpec spec{.name = "web", .command = {"x" + word(), word(), word()}};
    for (int count = 0; count < 12; ++count) {
      const SpecOption& option = spec_options[random_() % spec_options.size()];
      ServiceSpec changed = spec;
      if (!set_option(changed, option, value_for(option)) || !check_conflicts(changed)) continue;
      spec = changed;
      used.insert(option.name);
    }
    return spec;
  }

  std::set<std::string> used;

 private:
  std::string word() {
    constexpr std::string_view bytes = "a0x \t\n\r\"\\'{}#$\x01\x7f\xe9";
    std::string made;
    for (auto left = random_() % 5; left > 0; --left) made += bytes[random_() % bytes.size()];
    return made;
  }

  std::string value_for(const SpecOption& option) {
    if (option.value == nullptr) return "";
    const Strings usual{"b,c",  "B",      "app:www", "tcp://db:5432", "file:/a b", "1500",  "90s", "1s,2m",
                        "usr1", "@daily", "3",       "A=b c",         "B=${A:-x}", "never", "${X}"};
    const auto kind = random_() % 4;
    return kind == 0 ? word() : kind == 1 ? '/' + word() : usual[random_() % usual.size()];
  }

  std::mt19937 random_{1};
};

std::string problem_of(const std::string& lines, const char* file = "run") {
  ServiceSpec spec;
  return parse_spec_script("#!/command/senary launch\n" + lines, file, spec).error().message;
}

}  // namespace

TEST_CASE("reading an added service returns what was written", "[add]") {
  RandomSpecs specs;
  const Scratch image;
  const std::string source = image.dir() + "/etc/s6-overlay/s6-rc.d/";
  for (int round = 0; round < 400; ++round) {
    const ServiceSpec spec = specs.next();
    CAPTURE(round, write_spec_script(spec, "run"));
    must(definitions::add_service(spec, image.dir(), true));
    REQUIRE((must(definitions::read_service_spec(source + "web")) == spec));
  }
  CHECK(specs.used.size() == spec_options.size());
}

TEST_CASE("changing an added service gives the files that adding it would", "[add]") {
  RandomSpecs specs;
  Scratch images({{"changed/", ""}, {"added/", ""}});
  must(definitions::add_service(specs.next(), images.dir() + "/changed", false));
  for (int round = 0; round < 60; ++round) {
    const ServiceSpec spec = specs.next();
    CAPTURE(round, write_spec_script(spec, "run"));
    must(definitions::add_service(spec, images.dir() + "/added", true));
    must(definitions::change_service("web", images.dir() + "/changed", [&](ServiceSpec& former) -> Result<> {
      former = spec;
      return {};
    }));
    REQUIRE(images.run("diff -r added changed").out.empty());
  }
}

TEST_CASE("a spec is read however it was saved, or its fault is named with the line", "[add]") {
  ServiceSpec spec;
  must(parse_spec_script(
      "\xEF\xBB\xBF#!/command/senary launch\r\n\r\n# Why.\r\n\tuser  app \r\ncommand a \\\r\n  \"b c\"", "run", spec));
  CHECK((spec == ServiceSpec{.command = {"a", "b c"}, .user = "app"}));

  CHECK_THAT(problem_of("command a\nusr app"), StartsWith("line 3: unknown key 'usr'") && Contains("user"));
  CHECK_THAT(problem_of("user=app"), Contains("after a blank"));
  CHECK_THAT(problem_of("PASSWORD=hunter2"), !Contains("hunter2"));
  CHECK_THAT(problem_of("user a\nuser b"), Contains("line 3: user is given twice"));
  CHECK_THAT(problem_of("cwd /a b"), Contains("double quotes"));
  CHECK_THAT(problem_of("stop-timeout 5s"), Contains("belongs in timeout-kill"));
  CHECK_THAT(problem_of("command \"a"), StartsWith("line 2: "));
  CHECK_THAT(problem_of("user a"), Contains("no line for command"));
  CHECK_THAT(problem_of("user a", "ready-check"), Contains("belongs in run"));
}

}  // namespace senary::test
