#pragma once

#include "senary/rc/definition.hpp"
#include "senary/sys/files.hpp"

namespace senary::rc {

/// Whether a script starts with a BOM or its first line ends in CRLF, either of which keeps it from running.
Result<bool> is_windows_script(FdView dir, Path path);

/// `command`, with a cleaned copy in place of its program if that is a Windows script, which is warned of.
Strings runnable(Strings command);

/// Makes the live directory of a longrun from its definition. Scripts are cleaned and made executable.
Result<> copy_definition(const Definition& definition, FdView to);

/// The same for a directory of services.d, which is copied whole and keeps its modes.
Result<> copy_legacy_service(const std::string& from, FdView to);

}  // namespace senary::rc
