#pragma once

#include "senary/operations/overview.hpp"

namespace senary::operations {

/// Sets the usage of every row that has a process, from one pass over /proc. A service's processes are those of its
/// session, and all that descend from them. Without /proc nothing is set.
void measure_usage(std::vector<Row>& rows);

}  // namespace senary::operations
