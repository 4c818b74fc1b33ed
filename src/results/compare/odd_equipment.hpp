#pragma once

#include <vector>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace dnnrepro {

// For each node, how it falls short of its peers: fewer GPUs, less memory, another driver or another cuDNN.
// The standard is the commonest value, and on a tie the largest or newest. GPUs are counted and measured
// against those of their own model.
std::vector<Strings> odd_equipment(const std::vector<const Environment*>& nodes);

// How a node has fewer GPUs or less memory than it had.
Strings lost_equipment(const Environment& before, const Environment& after);

}  // namespace dnnrepro
