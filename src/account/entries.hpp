#pragma once

// The one parser of passwd, group and gshadow, for lookups and edits alike. It is private to account/.
#include <algorithm>
#include <array>

#include "senary/sys/strings.hpp"

namespace senary::account_file {

enum class Table { passwd, group, gshadow };

/// A line of an account file. The fields point into the text; missing ones are empty, at the end of the line.
struct Entry {
  std::array<std::string_view, 6> fields;
  size_t colons = 0;
  /// The uid of an account, the gid of a group.
  uint32_t id = 0;
  uint32_t primary_gid = 0;

  std::string_view name() const { return fields[0]; }
  std::string_view home() const { return fields[5]; }
  Strings members() const { return split(fields[3], ", \t"); }
  bool lists(std::string_view user) const {
    const Strings all = members();
    return std::find(all.begin(), all.end(), user) != all.end();
  }
};

using Entries = std::vector<Entry>;

/// Skips comments, references to NIS, and lines with a bad id, which musl's fgetpwent would read as 0.
Entries entries_of(std::string_view content, Table table);

/// For a lookup that has found nothing: `absent`, unless a damaged line was meant to have that name or id.
Error explain_absence(std::string_view content, Table table, size_t field, std::string_view wanted, Error absent);

}  // namespace senary::account_file
