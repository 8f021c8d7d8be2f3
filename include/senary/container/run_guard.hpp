#pragma once

#include "senary/protocol/service_files.hpp"
#include "senary/sys/files.hpp"

/// Keeps root's state in the run directory root's, even after a script has run `chown -R app /run`.
///
/// A directory that another user could write to is *exposed*. Nothing in it can be trusted again, so it is taken back
/// and what root runs or loads from it is written anew from `originals`. While that goes on it has the sticky bit, by
/// which it still counts as exposed. All of this applies only under an /init that runs as root.
namespace senary::run_guard {

/// Whether whoever can change this file of a service decides what runs, or as whom.
constexpr bool decides_identity(const ServiceFile& file) {
  return file.type == ServiceFile::script || file.type == ServiceFile::user;
}

/// Starts to guard the run directory, which /init has just filled.
Result<> begin();

/// Takes back whatever is exposed, apart from service directories. Root calls it before it reads from the run directory
/// or starts a script, and must do neither if it fails. As a rule it only inspects a few directories.
Result<> restore();

/// `restore` for a reader of one variable, which inspects only the way to their directory.
Result<> restore_variable_directory();
/// `restore` in /init itself. In any other process it costs nothing and does nothing.
Result<> restore_if_guarding();

/// `restore` with a look at each variable too, after which the variables that are there now become the originals.
/// /init calls it after each boot script.
Result<> checkpoint();
/// Makes the service database that has just been written the original.
Result<> remember_database();

/// `restore` with a look at each variable too.
Result<> restore_variables();

/// Whether anything has ever had to be taken back, so that a user may have left something behind.
bool was_exposed();

/// Fills a new service directory from a snapshot, which becomes its original. `name` is the scanner's name for it.
Result<> install_service(FdView dir, const std::string& name, mode_t mode, std::string_view snapshot);

/// That snapshot; empty if there is none.
Result<std::string> original_of(FdView dir, const std::string& name);
/// Drops that original, so that a directory which is later given the same inode and name cannot pass for this one.
Result<> forget_service(FdView dir, const std::string& name);
/// Whether `install_service` made this directory, for that name.
Result<bool> is_installed(FdView dir, const std::string& name);

/// Writes such a directory anew if it is exposed, or one of its scripts is. Returns whether it did.
Result<bool> restore_service(FdView dir, const std::string& name);

}  // namespace senary::run_guard
