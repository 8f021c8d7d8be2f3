#pragma once

namespace senary {

/// From now on a failed allocation says so and exits with `code`. Nothing is unwound: releases have no exceptions.
void exit_when_memory_runs_out(int code);

/// For a process that must not die: sets memory aside, which a failed allocation is retried with.
/// Should that run out too, the allocation waits for memory.
void keep_memory_reserve();

/// Whether the reserve is in place, refilling it if need be. If not, take on nothing that lasts.
bool has_memory_to_spare();

}  // namespace senary
