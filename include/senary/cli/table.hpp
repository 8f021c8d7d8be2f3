#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// The columns that printable text takes on a terminal.
size_t display_width(std::string_view utf8);

/// Aligns the columns, and returns the text of each row. Cells are made printable, and no line ends in blanks. A cell
/// that is wider than `widest` does not widen its column: its row goes on in a second line.
Strings align_rows(const std::vector<Strings>& rows, size_t widest = SIZE_MAX);

/// The same as one text.
std::string format_table(const std::vector<Strings>& rows, size_t widest = SIZE_MAX);

}  // namespace senary
