#pragma once

#include "explain/evidence/capture.hpp"
#include "run/gpu/locate.hpp"

namespace dnnrepro {

// What makes a program load this cuDNN in place of its own, with no change to its environment's files.
Variables variables_to_load(const CudnnCopy& copy);
// Empty if the program loaded no other cuDNN's files.
std::string stray_library_in(const Captured& run, const CudnnCopy& copy);

}  // namespace dnnrepro
