#pragma once

#include "check/result.hpp"
#include "ops/expected.hpp"

namespace dnnrepro {

// Checks the output that `expected` names. The seed chooses the sample, where one is taken.
TensorCheck compare_output(const Expected& expected, const Tensors& outputs, uint64_t seed);

}  // namespace dnnrepro
