#include "senary/commands/table.hpp"

#include <algorithm>

namespace senary {
namespace {

size_t count_characters(std::string_view utf8) {
  const auto starts_one = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<size_t>(std::count_if(utf8.begin(), utf8.end(), starts_one));
}

}  // namespace

std::string format_table(const std::vector<Strings>& rows) {
  constexpr size_t gap = 2;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], count_characters(printable(row[column])));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line += cell;
      line.append(widths[column] - count_characters(cell) + gap, ' ');
    }
    table.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

}  // namespace senary
