#pragma once

#include "senary/definitions/added_service.hpp"

namespace senary::definitions {

/// Writes the definitions into the image at `root`, which is empty for our own, and adds the service to `user`.
/// A taken name is EEXIST and a dependency cycle ELOOP, and nothing has then been written.
///
/// All of it takes effect at once, by the rename of a draft to `pending_directory`. Its entries are then moved into
/// place. If that is cut short, readers still see the whole change, and the next call finishes it.
Result<> add_service(const ServiceSpec& spec, const std::string& root, bool may_replace);

}  // namespace senary::definitions
