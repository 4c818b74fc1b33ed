#pragma once

#include "reference/graph/computation.hpp"

namespace dnnrepro {

MadeComputation convolution_computation(const NodeContext& context);

}  // namespace dnnrepro
