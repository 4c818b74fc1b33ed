#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// The same graph, with each norm and each single-node attention written out in simpler nodes, and each
// reduction over the last axis and others in two steps.
Graph expanded(const Graph& graph);

// Why the interpreter cannot compute a node; empty if it can.
std::string why_not_interpreted(const Graph& graph, const Node& node);

}  // namespace dnnrepro
