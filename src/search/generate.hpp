#pragma once

#include "base/hash.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

// A valid, quickly checked case that keeps cuDNN's contract, drawn towards the edges of the op's parameters.
Case generate_case(const Op& op, Random& random);

}  // namespace dnnrepro
