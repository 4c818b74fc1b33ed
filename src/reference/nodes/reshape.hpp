#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// The output's axis for each of the input's, if the reshape only reorders them; -1 for an axis of size 1.
std::optional<Ints> reordered_axes(const Graph& graph, const Node& reshape);

}  // namespace dnnrepro
