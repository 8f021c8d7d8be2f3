#pragma once

#include "senary/client/service_dir.hpp"

/// How a profile and its log pass between containers that share a volume. The caller is the service user.
namespace senary::hermes {

/// For a slot's `run`: waits until no other container runs the gateway, and keeps it so. Returns false, having told
/// the supervisor to leave the slot down, if the gateway was stopped there meanwhile or is the container's CMD.
Result<bool> claim_profile(const ServiceDir& slot, const std::string& home, const std::string& profile);

/// For a slot's logger: takes the log directory from the logger of a container that no longer runs the gateway.
Result<> claim_log(const ServiceDir& slot);

}  // namespace senary::hermes
