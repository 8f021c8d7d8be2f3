#pragma once

#include "senary/rc/graph.hpp"

/// The graph as /run/s6-rc/database holds it: a list of `key=value`, in which `service` and `name` each begin an entry.
namespace senary::rc {

inline constexpr size_t largest_database = size_t{256} << 20U;

std::string pack_graph(const Graph& graph);
/// EPROTO if it is damaged. Unknown keys are ignored.
Result<Graph> unpack_graph(std::string_view packed);

}  // namespace senary::rc
