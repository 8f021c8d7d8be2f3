#include "senary/supervisor/engine.hpp"

#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/sys/memory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/scheduling.hpp"
#include "senary/sys/signals.hpp"

namespace senary {

Result<> prepare_to_supervise() {
  block_all_signals();
  TRY(fill_standard_descriptors());
  descriptor_budget::set_up();
  keep_memory_reserve();
  prefer_short_turns();
  report::never_block();
  return {};
}

}  // namespace senary
