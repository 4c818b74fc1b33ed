#pragma once

#include "reference/graph/logged.hpp"

namespace dnnrepro {

// Whether a program's graph computes what ours does, node for node, from tensors that lie the same way.
// These may differ: names, the order of the nodes, the types and strides of tensors that are not in memory,
// numbers that the log did not give, a fill of -inf for the lowest float, and a random mask that we keep.
// If so, `their_names` gets their name for each of our inputs and outputs.
bool same_graph(const LoggedGraph& theirs, const Graph& ours,
                std::map<std::string, std::string>* their_names = nullptr);

}  // namespace dnnrepro
