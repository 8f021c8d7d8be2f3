#include "senary/cli/table.hpp"

#include <algorithm>

namespace senary {

size_t display_width(std::string_view utf8) {
  size_t width = 0;
  for (const char byte : utf8) {
    // By the first byte: East Asian scripts (U+3000 to U+DFFF) and emoji are twice as wide, and accents add nothing.
    const auto lead = static_cast<unsigned char>(byte);
    if ((lead & 0xC0U) != 0x80U && lead != 0xCC) width += (lead >= 0xE3 && lead <= 0xED) || lead >= 0xF0 ? 2 : 1;
  }
  return width;
}

Strings align_rows(const std::vector<Strings>& rows, size_t widest) {
  constexpr size_t gap = 2;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t width = display_width(printable(row[column]));
      if (width <= widest) widths[column] = std::max(widths[column], width);
    }
  }
  Strings lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t column = 0, next_start = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const size_t width = display_width(cell);
      next_start += widths[column] + gap;
      line += width > widest ? cell + '\n' : cell;
      line.append(width > widest ? next_start : widths[column] - width + gap, ' ');
    }
    line.erase(line.find_last_not_of(" \n") + 1);
  }
  return lines;
}

std::string format_table(const std::vector<Strings>& rows, size_t widest) {
  std::string table;
  for (const auto& line : align_rows(rows, widest)) table += line + '\n';
  return table;
}

}  // namespace senary
