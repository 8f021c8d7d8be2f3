#pragma once

#include "senary/definitions/definition.hpp"
#include "senary/sys/files.hpp"

namespace senary::definitions {

/// Whether a script starts with a BOM or its first line ends in CRLF, either of which keeps it from running.
Result<bool> is_windows_script(FdView dir, Path path);

/// `command`, with a cleaned copy in place of its program if that is a Windows script, which is warned of.
Strings runnable(Strings command);

/// The words of a oneshot's `up` and `down` that are paths under /etc/s6-overlay or in its definition.
Strings own_scripts(const Definition& oneshot);

/// What a definition comes to in a running container.
struct Copy {
  /// The files of a longrun's live directory. Scripts are cleaned and made executable.
  std::string snapshot;
  /// For `Node::digest`. It covers those files, the dependencies as written, and a oneshot's commands and its own
  /// scripts.
  uint64_t digest = 0;
};
/// On a mount that is `noexec`, programs are linked in place of being copied.
Result<Copy> copy_definition(const Definition& definition, bool noexec);
bool is_noexec(FdView dir);

/// Makes the live directory of a service of services.d, which is copied whole and keeps its modes.
Result<> copy_legacy_service(const std::string& from, FdView to);

}  // namespace senary::definitions
