#pragma once

#include "reference/graph/computation.hpp"

namespace dnnrepro {

const Enumeration& pointwise_modes();
size_t pointwise_operands(const std::string& mode);
MadeComputation pointwise_computation(const NodeContext& context);

}  // namespace dnnrepro
