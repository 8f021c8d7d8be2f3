#include "senary/hermes/release.hpp"
#include "senary/hermes/yaml_document.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using hermes::YamlDocument;

std::string judged(const Files& files) {
  const hermes::Release release = hermes::identify_release([&](const std::string& path) {
    const auto file = files.find(path.substr(std::string_view("/opt/hermes/").size()));
    return file == files.end() ? std::nullopt : std::optional(file->second);
  });
  return text("{}{}{}", release.scan_path, release.always_multiplexes ? " multiplexes" : "",
              release.doubt.empty() ? "" : " doubtful");
}

std::string value_of_a_b(const std::string& content) {
  const auto document = YamlDocument::parse(content);
  if (!document) return document.error().message;
  const YamlDocument::Node* node = document->find({"a", "b"});
  return node != nullptr ? node->text : "absent";
}

}  // namespace

TEST_CASE("a Hermes is judged by its files", "[gateway]") {
  const std::string manager = "hermes_cli/service_manager.py";
  CHECK(judged({}) == "/run/service");
  CHECK(judged({{"pyproject.toml", "version = \"0.21.3\"\r\n"}}) == "/run/service");
  CHECK(judged({{"pyproject.toml", "versions = 9\nversion='0.21.10rc1'"}}) == "/run/service multiplexes");
  CHECK(judged({{"pyproject.toml", "version = \"1.0\""}}) == "/run/service multiplexes doubtful");
  CHECK(judged({{manager, "S6_DYNAMIC_SCANDIR: Path = Path(\"/run/service\")  # a = b"}}) == "/run/service");
  CHECK(judged({{manager, "S6_DYNAMIC_SCANDIR = Path(\"/run\") / \"service\""}}) == " doubtful");
  CHECK(judged({{manager, "S6_DYNAMIC_SCANDIR = Path(\"/run/service\")\nS6_SERVICE_PREFIX = \"gw-\""}}) == " doubtful");
  CHECK(judged({{"pyproject.toml", "version = \"0.0.0\""},
                {manager, "forwards to the moved package"},
                {"hermes_agent/hermes_cli/gateway_multiplex_s6.py", ""},
                {"hermes_agent/" + manager, "S6_DYNAMIC_SCANDIR = Path(\"/run/hermes-service\")"}}) ==
        "/run/hermes-service multiplexes");
}

TEST_CASE("YAML is read as PyYAML reads it, within limits", "[gateway]") {
  const auto [content, expected] = GENERATE(table<std::string, std::string>({
      {"", "absent"},
      {"# nothing\n---\n", "absent"},
      {"a: [b, 1]", "absent"},
      {"x: |\n  a:\n    b: 1\n", "absent"},
      {"a: {b: 1}\r\n\"a\":\r\n  b: 2 # last\r\n", "2"},
      {"x: &x {b: 1}\ny: &y {b: 2}\na: {<<: [*x, *y]}", "1"},
      {"x: &x {b: 1}\na: {b: 3, <<: *x}", "3"},
      {"a: &a {<<: *a}", "absent"},
      {"*a", "line 1: an alias has no anchor"},
      {"- a", "it is not a mapping of keys to values"},
      {"a: 1\n---\na: 2", "line 2: a second document begins"},
      {"a:\n\tb: 1", "line 2: found character that cannot start any token"},
      {"\n\na: \xff", "line 3: invalid leading UTF-8 octet"},
      {"a: " + std::string(100000, '['), "line 1: it is nested over 100 deep"},
  }));
  CHECK(value_of_a_b(content) == expected);
}

TEST_CASE("aliases that double at each step are not expanded", "[gateway]") {
  std::string content = "k0: &k0 {c: 1}\n";
  for (int step = 1; step <= 100; ++step) content += text("k{0}: &k{0} {{<<: [*k{1}, *k{1}]}}\n", step, step - 1);
  CHECK(value_of_a_b(content + "a: *k100") == "absent");
}

}  // namespace senary::test
