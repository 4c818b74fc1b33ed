#pragma once

#include "ops/rnn/arithmetic.hpp"
#include "ops/rnn/rnn.hpp"

namespace dnnrepro {

// Every output of the case by name, omitted states too. Dropout acts where `inputs` holds its masks.
// Steps past a sequence's length hold 0.
std::map<std::string, Reals> run_network(const Case& c, const Tensors& inputs, const Arithmetic& arithmetic);

}  // namespace dnnrepro
