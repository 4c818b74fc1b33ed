#pragma once

#include <string>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/version.hpp"
#include "search/wheels/wheels.hpp"

namespace dnnrepro {

// Whether, by the support table, this driver branch and GPU can run a cuDNN's build for a major CUDA version.
// A compute capability of 0 is unknown, and rules nothing out.
bool can_run_wheel(int driver_branch, int capability, int cuda_major, const Version& cudnn);

// find_wheels() for one GPU of a machine.
Wheels find_runnable_wheels(const std::string& python, const fs::path& cache, const VersionRange& range,
                            const Environment& machine, int gpu);

}  // namespace dnnrepro
