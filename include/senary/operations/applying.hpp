#pragma once

#include "senary/operations/service_list.hpp"
#include "senary/rc/plan.hpp"

namespace senary::operations {

/// Reads the definitions again, gives `show` the plan, and unless `is_dry` carries it out. Returns the exit code.
///
/// Each step leaves a state from which a later run can go on, whatever the definitions are by then:
///  1. Room for the change is set aside. What is about to stop is owed a start, and stops in the order of the old
///  graph.
///  2. The plan is made again, since others may have acted meanwhile, until nothing is left to stop. If another apply
///     has begun, the definitions are read again too.
///  3. Changed directories are marked as stale and rewritten, and new ones are made.
///  4. The new graph and its records replace the old in one step. Directories that it lacks are removed.
///  5. What is owed starts in the order of the new graph.
Result<int> apply_definitions(bool is_dry, Instant deadline, const std::function<Result<>(const rc::Plan&)>& show);

}  // namespace senary::operations
