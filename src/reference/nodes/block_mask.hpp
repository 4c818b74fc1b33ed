#pragma once

// An attention's block mask has a bit for each 128 by 128 scores, which is set if they are visible. Each row
// of blocks starts a new byte, and fills it from the lowest bit up.
#include "reference/graph/expand.hpp"

namespace dnnrepro {

// Of its bytes.
Ints block_mask_shape(const Ints& scores);
// The scores, with -inf in the blocks that the mask hides.
std::string within_blocks(Expansion& g, const std::string& scores, const std::string& mask);

}  // namespace dnnrepro
