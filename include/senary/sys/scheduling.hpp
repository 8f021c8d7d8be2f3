#pragma once

namespace senary {

/// Asks for shorter turns on the processor, but no larger share of it. From Linux 6.12, a process that does a little at
/// each wake-up then need not wait behind the programs that it has started. Children do not inherit this.
void prefer_short_turns();

}  // namespace senary
