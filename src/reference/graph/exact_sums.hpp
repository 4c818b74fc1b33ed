#pragma once

#include <map>
#include <string>

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// For each input that is summed over, by its home: one in how many of its elements may be 1 or -1, if the
// others are 0, so that the graph's sums are exact or else short.
std::map<std::string, int64_t> sparseness_of_inputs(const Graph& graph);

}  // namespace dnnrepro
