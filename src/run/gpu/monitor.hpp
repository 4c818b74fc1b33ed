#pragma once

#include "base/text.hpp"

namespace dnnrepro {

// What may be disturbing timings on the GPU at this PCI address just now: throttling, other processes.
// It only reads, through NVML, and gives nothing where NVML is absent.
Strings gpu_disturbances(const std::string& pci);

}  // namespace dnnrepro
