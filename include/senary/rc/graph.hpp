#pragma once

#include "senary/definitions/graph.hpp"

/// The words of the graph that the live state and its transitions are written in.
namespace senary::rc {

using definitions::Definition;
using definitions::Direction;
using definitions::Graph;
using definitions::Indices;
using definitions::Node;
using definitions::Selection;

}  // namespace senary::rc
