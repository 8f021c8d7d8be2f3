#pragma once

#include "senary/operations/overview.hpp"

namespace senary::commands {

struct Screen {
  /// 0 if output is not to a terminal.
  size_t columns = 0;
  bool colour = false;

  static Screen of_stdout();
  /// For `align_rows`, in a table whose other columns take about `rest` columns.
  size_t widest_name(size_t rest) const;
};

/// One row a service. A name that does not fit the screen goes above its row, and such a note below it, wrapped.
std::string format_rows(const std::vector<operations::Row>& services, const Screen& screen, bool with_usage = false);

/// Breaks `words` into lines that fit, each of which starts with `indent`.
std::string wrapped(std::string_view words, size_t columns, std::string_view indent);

}  // namespace senary::commands
