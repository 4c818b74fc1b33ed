#pragma once

#include <functional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// NVIDIA's cuDNN wheels. Only pip uses the network, so the user's index, proxy and credentials apply.

struct VersionRange {
  Version first;
  Version last;

  // "9.10..9.20", where 9.20 takes in every 9.20.x. Throws InputError.
  static VersionRange parse(std::string_view text);
  bool holds(const Version& version) const { return first <= version && version <= last; }
};

struct Wheels {
  std::string python;
  fs::path cache;
  std::string package{};  // "nvidia-cudnn-cu12"
  Strings releases{};     // "9.10.2.21": the last build of each version, oldest first
};

fs::path default_wheel_cache();
// The major CUDA versions that a driver can run and that cuDNN has wheels for, newest first.
std::vector<int> cuda_majors_for(std::string_view driver);

// Whether the build of a cuDNN version for a major CUDA version runs here.
using RunsHere = std::function<bool(int cuda_major, const Version& cudnn)>;

// Takes the one package that has most versions in the range that run here, so that only cuDNN's version
// varies. Without `runs_here`, all do. Throws InputError if it has fewer than two.
Wheels find_wheels(const std::string& python, const fs::path& cache, const VersionRange& range,
                   const std::vector<int>& cuda_majors, const RunsHere& runs_here = {});

// A folder for --cudnn, downloaded unless the cache has it. Throws InputError if that fails.
fs::path fetch_wheel(const Wheels& wheels, const std::string& release);

}  // namespace dnnrepro
