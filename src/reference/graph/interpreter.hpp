#pragma once

#include "reference/graph/evaluator.hpp"
#include "reference/numeric/expected.hpp"

namespace dnnrepro {

// The values and the noise of each output of a graph, under its home's name. An output that costs too much to
// compute whole is computed on demand, so that the checker can sample it.
Reference interpret(const Graph& graph, const Tensors& tensors, const Interpretation& how);

// An output that has no reference, and why.
Expected unchecked(const std::string& output, const std::string& reason);

}  // namespace dnnrepro
