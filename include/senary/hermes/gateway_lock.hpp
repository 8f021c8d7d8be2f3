#pragma once

#include <functional>

#include "senary/sys/fd.hpp"

/// The lock that keeps two containers on one volume from running the same gateway.
namespace senary::hermes {

/// Takes the profile's lock until this process ends, whatever it executes, opens or closes. If another container has
/// it, it calls `before_waiting` and waits. Where the volume allows no lock it warns and goes on.
Result<> hold_gateway_lock(const std::string& profile_dir, const std::function<void()>& before_waiting);

/// The pid of the gateway that has the lock; 0 if it is in another container, and nothing if none has.
std::optional<pid_t> locking_gateway(const std::string& profile_dir);

/// Removes what names the processes of an earlier container, unless the gateway still runs in another.
Result<> remove_stale_files(const std::string& profile_dir);
/// The same for a caller that has the lock.
Result<> remove_process_files(const std::string& profile_dir);

}  // namespace senary::hermes
