#pragma once

// Cumulative lengths, at the ports `q_starts` and `kv_starts`: where each sample starts, and where the last
// ends.
#include "reference/graph/expand.hpp"

namespace dnnrepro {

// Each sample's length on one side, "q" or "kv", from either kind of port. Empty if the node has neither.
Reals lengths_at(const Graph& graph, const Node& node, const std::string& side);
// `scores` is the shape that the lengths limit. Throws InputError.
void check_starts(const Graph& graph, const Node& node, const Ints& scores);
// The node with `q_lengths` and `kv_lengths` in their place.
Node with_plain_lengths(Expansion& g, Node node);

}  // namespace dnnrepro
