#pragma once

#include <functional>

#include "senary/definitions/added_service.hpp"

/// Changes to the definitions of the image at `root`, which is empty for our own. Each is made whole or not at all. A
/// taken name is EEXIST and a cycle ELOOP.
namespace senary::definitions {

/// Writes a service and its logger, and adds it to `user` unless it is manual.
Result<> add_service(const ServiceSpec& spec, const std::string& root, bool may_replace);

/// Changes an added service as `edit` changes its spec. Its other files and its place in bundles are kept.
Result<> change_service(const std::string& name, const std::string& root,
                        const std::function<Result<>(ServiceSpec&)>& edit);

/// Removes definitions with their own loggers, and their entries in bundles and in `after`. EBUSY names what needs one.
Result<> remove_services(const Strings& names, const std::string& root);

}  // namespace senary::definitions
