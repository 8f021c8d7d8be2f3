#pragma once

#include "senary/sys/files.hpp"

/// Copies of what root relies on in the run directory, kept where no chown or chmod can reach them: in a file that has
/// no name. /init holds it open, and other processes of root find it through /proc. Records are appended at one end,
/// and given back at the other.
namespace senary::originals {

/// Makes the file, for this process and those that it forks.
Result<> create();
/// Its descriptor if this process has one, else -1. A fork that closes descriptors should keep this one.
int descriptor();
/// Looks for the file if this process lacks it. False if no /init of root's keeps one for this run directory.
Result<bool> find();

/// Keeps `value` in place of any earlier one for `key`. Without the file it does nothing.
Result<> keep(std::string_view key, std::string_view value);
/// The same, and gives back the space of the earlier one. An empty value stands for none.
Result<> replace(const std::string& key, std::string_view value);
/// Gives back the room of all that has been replaced, which `replace` can do only for whole pages.
Result<> compact();
Result<bool> has(const std::string& key);
Result<std::optional<std::string>> read(const std::string& key);
/// Frees what this process has learnt of the keys, which it learns again if it has to.
void forget_index();

/// Excludes other processes until the returned descriptor is closed.
Result<Fd> lock();

}  // namespace senary::originals
