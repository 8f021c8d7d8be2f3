#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// Rows as lines with aligned columns. Cells are made printable, and no line ends in blanks.
std::string format_table(const std::vector<Strings>& rows);

}  // namespace senary
