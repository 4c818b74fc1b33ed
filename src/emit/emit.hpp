#pragma once

#include "emit/probes.hpp"

namespace dnnrepro {

// One file that needs only CUDA and cuDNN. It exits 1 on the failure, and 0 otherwise.
std::string cpp_program(const Case& c, const std::optional<Observation>& seen);

// Why PyTorch would not send the case to cuDNN; empty if it would.
std::string torch_obstacle(const Case& c);
// Throws InputError if there is an obstacle.
std::string torch_program(const Case& c, const std::optional<Observation>& seen);

}  // namespace dnnrepro
