#pragma once

#include "reference/numeric/expected.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// Whether to leave an element out of a check, given the problem that it has or could have.
using Excuse = std::function<bool(const Ints& at, double value, double expected, const char* problem)>;

// Checks the output that `expected` names. The seed chooses the sample, where one is taken.
TensorCheck compare_output(const Expected& expected, const Tensors& outputs, uint64_t seed,
                           const Excuse& excuse = {});

}  // namespace dnnrepro
