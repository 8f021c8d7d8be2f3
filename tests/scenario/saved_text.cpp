// Files as editors save them give the clean result, or a message that names the file and the cause.
#include "senary/definitions/definition.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string replace_line_ends(const std::string& content, const std::string& end) {
  return join(split(content, "\n"), end) + end;
}

const std::map<std::string, std::function<std::string(const std::string&)>> editors{
    {"BOM", [](const std::string& content) { return "\xEF\xBB\xBF" + content; }},
    {"CRLF", [](const std::string& content) { return replace_line_ends(content, "\r\n"); }},
    {"blanks", [](const std::string& content) { return "\n " + replace_line_ends(content, " \t\n\n "); }},
    {"no final newline", [](const std::string& content) { return content.substr(0, content.size() - 1); }},
};

const Files oneshot_files{
    {"type", "oneshot\n"}, {"dependencies", "a\nb\n"}, {"timeout-up", "15\n"}, {"up", "# set-up\ntouch \"a b\"\n"}};
const Files longrun_files{{"type", "LongRun\n"},
                          {"producer-for", "p\n"},
                          {"consumer-for", "a\nb\n"},
                          {"pipeline-name", "n\n"},
                          {"notification-fd", "3\n"}};

std::string as_utf16(const std::string& content) {
  std::string wide = "\xFF\xFE";
  for (const char byte : content) wide += {byte, '\0'};
  return wide;
}

std::string summary(const Files& files, definitions::Findings& findings) {
  Scratch here(files + Files{{"run", idle()}});
  const definitions::Definition read = definitions::read_definition(here.dir(), findings);
  Strings needs;
  for (const auto& need : read.dependencies) needs.push_back(need.name);
  return text("{} {} {} {} {} {} {}", static_cast<int>(read.type), join(needs, "|"), read.timeout_up.count(),
              join(read.up, "|"), read.producer_for, join(read.consumer_for, "|"), read.pipeline_name);
}

}  // namespace

TEST_CASE("definitions mean the same however they were saved", "[text]") {
  for (const auto& [editor, save] : editors) {
    for (auto [files, meaning] :
         {std::pair(oneshot_files, "1 a|b 15 touch|a b   "), {longrun_files, "0  0  p a|b n"}}) {
      CAPTURE(editor);
      for (auto& [name, content] : files) content = save(content);
      definitions::Findings findings;
      CHECK(summary(files, findings) == meaning);
      CHECK_FALSE(findings.has_errors());
    }
  }
}

TEST_CASE("a definition's file in UTF-16 is named as that", "[text]") {
  for (const Files& files : {oneshot_files, longrun_files}) {
    for (const auto& [name, content] : files) {
      definitions::Findings findings;
      summary(files + Files{{name, as_utf16(content)}}, findings);
      REQUIRE(findings.all().size() == 1);
      CHECK_THAT(findings.all()[0].path, EndsWith("/" + name));
      CHECK_THAT(findings.all()[0].cause, Contains("UTF-16"));
    }
  }
}

}  // namespace senary::test
