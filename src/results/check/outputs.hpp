#pragma once

#include "ops/op.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// Checks every output of a run. Where the case is known for symptoms and a tensor has other errors too, its
// check is of those others alone.
std::vector<TensorCheck> check_outputs(const Case& c, const Reference& reference, const Tensors& tensors,
                                       const Readbacks& readbacks);

// Whether the result is just the failure that its own case is known for.
bool matches(const Known& known, const Result& result);
// Whether it is that kind of failure. This is for the result of another case, whose elements differ.
bool resembles(const Known& known, const Result& result);

}  // namespace dnnrepro
