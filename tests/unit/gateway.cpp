#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/client/log_tail.hpp"
#include "senary/hermes/plan.hpp"
#include "senary/hermes/profiles.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

using namespace hermes;

TEST_CASE("the operator's wish outranks the gateway's last state", "[gateway]") {
  const auto [content, up] = GENERATE(table<std::string, bool>({
      {R"({"desired_state": "running", "gateway_state": "stopped"})", true},
      {R"({"desired_state": "stopped", "gateway_state": "running"})", false},
      {R"({"desired_state": true, "gateway_state": "running"})", false},
      {R"({"desired_state": ["running"], "gateway_state": "running"})", false},
      {R"({"desired_state": null, "gateway_state": "degraded"})", true},
      {R"({"desired_state": "stopped", "desired\u005fstate": "runnin\u0067"})", true},
      {R"({"a": [NaN, -Infinity, 1e999, "\ud83d"], "desired_state": "running"})", true},
      {R"({"gateway_state": "draining"})", true},
      {R"({"gateway_state": "startup_failed"})", false},
      {R"({"platforms": {"desired_state": "running"}})", false},
      {"\xEF\xBB\xBF{\r\n\"gateway_state\": \"running\"\r\n}\r\n", true},
  }));
  CAPTURE(content);
  CHECK(must(parse_state(content)).wants_up() == up);
}

TEST_CASE("a state file that is no JSON object is refused with the cause", "[gateway]") {
  CHECK_THAT(parse_state("[{}]").error().message, Contains("not a JSON object"));
  CHECK_THAT(parse_state("\"running\"").error().message, Contains("not a JSON object"));
  CHECK_THAT(parse_state("{} x").error().message, Contains("not valid JSON"));
  for (const char* value : {"01", "1.", "1e", "-", "-NaN", "[1,]", "{1:2}", "1,", "tru", "\"\\x\"", "\"\\u12\"",
                            "\"\n\"", "\"\xE9\"", "\""}) {
    CAPTURE(value);
    CHECK_THAT(parse_state(text("{{\"a\":{}}}", value)).error().message, Contains("not valid JSON"));
  }
  CHECK_THAT(parse_state("").error().message, Contains("not valid JSON"));
  CHECK_THAT(parse_state("\xFF\xFE{").error().message, Contains("UTF-16"));
  CHECK_THAT(parse_state("{\"a\":" + std::string(500000, '[')).error().message, Contains("nested"));
}

TEST_CASE("writing a wish keeps the other keys in their order", "[gateway]") {
  CHECK(must(with_wish(R"({"z": {"é": [1, null]}, "desired_state": 0, "a": 1.5})", Wish::running, WallTime(7900ms))) ==
        R"({"z":{"é":[1,null]},"desired_state":"running","a":1.5,"updated_at":7})"
        "\n");
}

TEST_CASE("writing a wish keeps what only Python can read", "[gateway]") {
  const std::string members = R"("\udce9":NaN,"big":123456789012345678901234567890,"text":" a\u0000 ")";
  CHECK(must(with_wish("{" + members + "}", Wish::stopped, WallTime())) ==
        "{" + members + R"(,"desired_state":"stopped","updated_at":0})" + '\n');
}

TEST_CASE("profile names are short and plain", "[gateway]") {
  for (const std::string& name : Strings{"a", "0-_", std::string(200, 'a')}) CHECK(check_profile_name(name));
  for (const std::string& name : Strings{"", "-a", "_a", "A", "a.b", "a/b", "a\n", std::string(201, 'a')}) {
    CHECK_FALSE(check_profile_name(name));
  }
}

TEST_CASE("a plan has removals, then default, then the rest by name", "[gateway]") {
  const Survey survey{
      .profiles = {{"b", {.desired = "running"}}, {"a"}, {"default"}, {"c"}, {.name = "X", .usable = false}},
      .slots = {"c", "z"},
      .orphans = {"z"}};
  const auto planned = [&](const Policy& policy) {
    Strings steps;
    for (const auto& step : make_plan(survey, policy))
      steps.push_back(text("{}:{}", step.profile, action_name(step.action)));
    return join(steps, " ");
  };
  CHECK(planned({}) == "z:removed default:registered X:skipped a:registered b:started c:kept");
  CHECK(planned({.multiplexed = {"a", "b"}}) == "z:removed default:started X:skipped a:registered b:registered c:kept");
  CHECK_THAT(planned({.bootstrap = true}), Contains("default:started"));
  CHECK_THAT(planned({.multiplexed = {"a", "b"}, .bootstrap = true, .run_by_cmd = "default"}),
             Contains("default:registered"));
}

TEST_CASE("odd bytes cannot forge a field, a line or a JSON token", "[gateway]") {
  CHECK(describe_entry({"a\nb", "x action=\xff", Action::skipped}) ==
        R"(profile=a\x0ab prior_state=x\x20action\x3d\xff action=skipped)");
  CHECK(json_array({JsonObject().string("text", "é\"\\\n\xff").number("none", std::nullopt)}) ==
        "[\n  "
        R"({"text": "é\"\\\u000a\\xff", "none": null})"
        "\n]\n");
  CHECK(format_table({{"A", "B", "C"}, {"été", "x", ""}}) == "A    B  C\nété  x\n");
  CHECK(format_table({{"A", "B", "C"}, {"long", "x", "last"}}, 3) == "A  B  C\nlong\n   x  last\n");
}

TEST_CASE("a log's tail spans rotations", "[gateway]") {
  const std::string long_line(100000, 'x');
  const Scratch here(
      {{"log/@01.s", "1\n2\n"}, {"log/@02.u", long_line + "\n3"}, {"log/current", "4\n5\n"}, {"log/state", "no\n"}});
  const std::string log = here.dir() + "/log";
  CHECK(must(read_log_tail(cwd, log, 0)).empty());
  CHECK(must(read_log_tail(cwd, log, 1)) == "5\n");
  CHECK(must(read_log_tail(cwd, log, 2)) == "34\n5\n");
  CHECK(must(read_log_tail(cwd, log, 4)) == "2\n" + long_line + "\n34\n5\n");
  CHECK(must(read_log_tail(cwd, log, 99)) == "1\n2\n" + long_line + "\n34\n5\n");
  CHECK(must(read_log_tail(cwd, log, 99, 7)) == "x\n34\n5\n");
  CHECK(must(read_log_tail(cwd, log + "-absent", 1)).empty());
}

}  // namespace senary::test
