#pragma once

#include "doctor/rules/machine.hpp"
#include "doctor/rules/support_table.hpp"

namespace dnnrepro {

// Code that is to run on the GPU: a cuDNN, or a framework with the cuDNN that it gets.
struct Build {
  std::string framework{};  // "PyTorch 2.5.1"; empty for a cuDNN by itself
  std::optional<Release> cudnn{};
  std::optional<Release> cuda{};
  bool cudnn_known = false;  // observed, not guessed from the table
  bool cuda_known = false;
  std::string cuda_source{};  // set if only the framework's version tells its CUDA
  int cudnn_newest_gpu = 0;
  Ints capabilities{};  // of the framework's own code
  bool capabilities_known = false;
  bool ran = false;  // real calls passed on it, which outweighs the table
};

std::vector<Build> builds_on(const Machine& machine);

// The row for a released PyTorch wheel; null unless the facts single one out.
const TorchWheel* wheel_of(const Framework& framework);
// The cuDNN that a framework comes with, as it states or else from the support table.
std::optional<Release> pinned_cudnn(const Framework& framework);

}  // namespace dnnrepro
