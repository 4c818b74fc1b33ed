#pragma once

#include <string>
#include <vector>

#include "results/compare/compare.hpp"

namespace dnnrepro {

// One verdict for each node, from its own results, its pairings and its peers' equipment; the worst first.
// docs/reference/upgrades.md gives the rules in words.
std::vector<NodeVerdict> judge_nodes(const Comparison& comparison);

const std::string& name_of(NodeState state);

}  // namespace dnnrepro
