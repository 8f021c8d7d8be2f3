#include "senary/protocol/service_files.hpp"

#include "senary/sys/signals.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

std::string default_of(const ServiceFile& file) {
  if (!file.fallback) return "";
  if (file.type == ServiceFile::signal) return signal_name(static_cast<int>(*file.fallback)) + ' ';
  return file.fallback == 0U ? "0 (no limit) " : text("{} ", *file.fallback);
}

/// The table as the manual shows it.
std::string markdown(bool of_definitions) {
  std::string rows = "| File | Effect | Default | senary's own |\n|---|---|---|---|\n";
  for (const ServiceFile& file : service_files) {
    if ((file.place == ServiceFile::definition_only) != of_definitions) continue;
    rows += text("| `{}{}` | {} | {}| {}|\n", file.name, file.type == ServiceFile::directory ? "/" : "", file.help,
                 default_of(file), file.origin == ServiceFile::senary ? "yes " : "");
  }
  return rows;
}

}  // namespace

TEST_CASE("the manual's tables of service files are the code's", "[protocol]") {
  const std::string page = must(read_file(cwd, "docs/protocol.md", 1U << 20U));
  for (const bool of_definitions : {false, true}) {
    INFO("docs/protocol.md must hold this table:\n" << markdown(of_definitions));
    CHECK(page.find(markdown(of_definitions) + '\n') != std::string::npos);
  }
}

}  // namespace senary::test
