#pragma once

namespace senary {

/// From now on a failed allocation says so and exits with `code`. Nothing is unwound: releases have no exceptions.
void exit_when_memory_runs_out(int code);

/// For a process that must not die: sets memory aside, which a failed allocation is retried with.
/// Should that run out too, the allocation waits for memory and says so. A signal that asks the process to stop then
/// makes it exit. A forked child does not wait, but exits as after `exit_when_memory_runs_out`.
void keep_memory_reserve();

/// Tells of a signal that is no longer pending, since memory may run out before the process has acted on it.
void note_received_signal(int signal);

/// Whether the reserve is in place, refilling it if need be. If not, take on nothing that lasts.
bool has_memory_to_spare();

}  // namespace senary
