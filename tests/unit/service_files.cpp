#include "senary/protocol/service_files.hpp"

#include "senary/sys/environment.hpp"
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
std::string markdown() {
  std::string rows = "| File | Effect | Default | Only in a | senary's own |\n|---|---|---|---|---|\n";
  for (const auto& [place, only_in] : {std::pair(ServiceFile::copied, ""),
                                       {ServiceFile::definition_only, "definition "},
                                       {ServiceFile::live_only, "live directory "}}) {
    for (const ServiceFile& file : service_files) {
      if (file.place != place) continue;
      rows += text("| `{}{}` | {} | {}| {}| {}|\n", file.name, file.type == ServiceFile::directory ? "/" : "",
                   file.help, default_of(file), only_in, file.origin == ServiceFile::senary ? "yes " : "");
    }
  }
  return rows;
}

}  // namespace

TEST_CASE("the manual's table of service files is the code's", "[protocol][service-table]") {
  const std::string path = "docs/services.md";
  std::string page = must(read_file(cwd, path, 1U << 20U));
  const size_t start = page.find("| File |", page.find("<!-- `make service-table`"));
  REQUIRE(start != std::string::npos);
  const size_t length = page.find("\n\n", start) + 1 - start;
  if (variable("SENARY_WRITE_TABLE").empty()) {
    INFO("`make service-table` brings " << path << " up to date");
    CHECK(page.substr(start, length) == markdown());
  } else {
    must(replace_file(cwd, path, page.replace(start, length, markdown())));
  }
}

}  // namespace senary::test
