#pragma once

#include "doctor/rules/machine.hpp"

namespace dnnrepro {

// What nvidia-smi knows of a GPU. It answers even where no CUDA context fits, and as a process of its own it
// cannot take this one down with a broken driver. Both give nothing if it is absent or fails.
std::optional<GpuMemory> smi_memory(const Gpu& gpu);
Strings smi_memory_holders(const Gpu& gpu);  // "process 4242 (python3) holds 78.1 GiB"

}  // namespace dnnrepro
