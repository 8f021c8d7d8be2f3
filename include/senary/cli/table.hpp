#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// The columns that printable text takes on a terminal.
size_t display_width(std::string_view utf8);

/// Rows as lines with aligned columns. Cells are made printable, and no line ends in blanks.
std::string format_table(const std::vector<Strings>& rows);

}  // namespace senary
