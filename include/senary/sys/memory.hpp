#pragma once

namespace senary {

/// For a process that must not die: sets memory aside, which a failed allocation is retried with instead of throwing.
/// Should that run out too, the allocation waits for memory.
void keep_memory_reserve();

/// Whether the reserve is in place, refilling it if need be. If not, take on nothing that lasts.
bool has_memory_to_spare();

}  // namespace senary
