#pragma once

#include "base/environment.hpp"
#include "base/files.hpp"
#include "results/knowledge/release.hpp"

namespace dnnrepro {

// NVIDIA's cuDNN wheels. Only pip uses the network, so the user's index, proxy and credentials apply.

// "9.10..9.20", where 9.20 takes in every 9.20.x. Throws InputError.
Release version_range(std::string_view text);

struct Wheels {
  std::string python;
  fs::path cache;
  std::string package{};  // "nvidia-cudnn-cu12"
  Strings releases{};     // "9.10.2.21": the last build of each version, oldest first
};

fs::path default_wheel_cache();
// The major CUDA versions that a driver can run and that cuDNN has wheels for, newest first.
std::vector<int> cuda_majors_for(std::string_view driver);

// Whether, by the support table, this driver branch and GPU can run a cuDNN's build for a major CUDA version.
// A compute capability of 0 is unknown, and rules nothing out.
bool can_run_wheel(int driver_branch, int capability, int cuda_major, const Version& cudnn);

// Takes the one package that has most versions in the range that this GPU of the machine can run, so that
// only cuDNN's version varies. With `cuda_major`, it takes that package whatever the machine. Throws
// InputError if it has fewer than two.
Wheels find_wheels(const std::string& python, const fs::path& cache, const Release& range,
                   const Environment& machine, int gpu, int cuda_major = 0);

// A folder for --cudnn, downloaded unless the cache has it. Throws InputError if that fails.
fs::path fetch_wheel(const Wheels& wheels, const std::string& release);

}  // namespace dnnrepro
