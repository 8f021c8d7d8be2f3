#include "senary/commands/status_table.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "senary/cli/table.hpp"
#include "senary/sys/environment.hpp"

namespace senary::commands {
namespace {

using control::Diagnosis;
using control::State;

const char* colour_of(const Diagnosis& condition) {
  if (condition.state == State::failed) return "\033[1;31m";
  if (condition.unwell || condition.state == State::stopping) return "\033[33m";
  return condition.state == State::up || condition.state == State::done ? "\033[32m" : "\033[2m";
}

std::string format_size(uint64_t bytes) {
  const uint64_t kibibytes = bytes >> 10U;
  if (kibibytes < 1024) return text("{}K", kibibytes);
  const bool is_huge = kibibytes >= uint64_t{1} << 20U;
  const uint64_t tenths = kibibytes * 10 >> (is_huge ? 20U : 10U);
  return text("{}.{}{}", tenths / 10, tenths % 10, is_huge ? 'G' : 'M');
}

}  // namespace

std::string wrapped(std::string_view words, size_t columns, std::string_view indent) {
  std::string lines;
  std::string line;
  for (const auto& word : split(words, " ")) {
    if (!line.empty() && display_width(line) + 1 + display_width(word) > columns)
      lines += std::exchange(line, "") + '\n';
    line.append(line.empty() ? indent : " ").append(word);
  }
  return lines + line + '\n';
}

Screen Screen::of_stdout() {
  if (isatty(STDOUT_FILENO) != 1) return {};
  winsize size{};
  const bool knows_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
  return {knows_size ? size.ws_col : 80U, variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

size_t Screen::widest_name(size_t rest) const {
  constexpr size_t least = 12;
  return columns == 0 ? SIZE_MAX : std::max(columns, rest + least) - rest;
}

std::string format_rows(const std::vector<operations::Row>& services, const Screen& screen, bool with_usage) {
  std::vector<Strings> rows{{"NAME", "STATE", "PID", "FOR", "RESTARTS", "NOTE"}};
  if (with_usage) rows[0].insert(rows[0].end() - 1, {"CPU", "MEMORY"});
  for (const auto& [name, one, usage] : services) {
    const bool has_age = one.state != State::unsupervised && one.state != State::unknown;
    rows.push_back({name, std::string(name_of(one.state)), one.pid != 0 ? text("{}", one.pid) : "-",
                    has_age ? control::short_duration(one.age) : "-", text("{}", one.restarts)});
    if (with_usage) {
      rows.back().push_back(usage ? control::precise_duration(usage->cpu_time) : "-");
      rows.back().push_back(usage ? format_size(usage->resident_bytes) : "-");
    }
    rows.back().emplace_back("|");
  }
  // The last column only marks where notes begin.
  Strings lines = align_rows(rows, screen.widest_name(with_usage ? 48 : 34));
  const size_t note_column = lines[0].find("NOTE");
  const auto fits = [&](std::string_view note) {
    return screen.columns == 0 || note_column + display_width(note) <= screen.columns;
  };
  std::string table = fits("NOTE") ? lines[0] + '\n' : text("{}\n", trim(lines[0].substr(0, note_column)));
  for (size_t index = 0; index < services.size(); ++index) {
    const Diagnosis& one = services[index].diagnosis;
    const std::string note = printable(one.note);
    std::string& line = lines[index + 1];
    line.pop_back();
    if (screen.colour) {
      const size_t start = line.find_first_not_of(" \n", printable(services[index].name).size());
      line.insert(start + name_of(one.state).size(), "\033[0m").insert(start, colour_of(one));
    }
    if (fits(note)) line += note;
    table.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
    if (!fits(note) && !note.empty()) table += wrapped(note, screen.columns, "    ");
  }
  return table;
}

}  // namespace senary::commands
