#pragma once

#include "doctor/rules/release.hpp"

namespace dnnrepro {

// What is known to work with what: knowledge/support.yaml, which explains the columns.

// Where a row comes from. A finding is certain only if its source states the fact.
struct Source {
  std::string address;
  bool stated;  // by the makers, for these very versions; otherwise it is inferred, or from a third party
};

// Compute capabilities, written as 75 for 7.5.
struct GpuRange {
  int oldest;
  int newest;

  bool holds(int capability) const { return oldest <= capability && capability <= newest; }
};

struct CudnnSupport {
  Release versions;
  GpuRange gpus;
  Source source;
  int cuda13_driver;
};

struct CudaSupport {
  Release version;
  std::string paired_driver;
  int oldest_gpu;
};

struct Architecture {
  std::string name;
  GpuRange gpus;
  Release first_cuda;       // the first whose code runs on it
  std::string last_builds;  // what still runs on it; empty while it is current
};

struct TorchWheel {
  Release versions;
  Release cuda;
  Release cudnn;
  GpuRange gpus;
};

struct FrameworkCuda {
  std::string framework;
  Release versions;
  Release cuda;
  Source source;
};

struct SupportTable {
  Source cuda_driver_source;
  Source architecture_source;
  Source turing_source;
  Source forward_compatibility_source;
  Source torch_source;

  std::vector<CudnnSupport> cudnn{};
  std::vector<CudaSupport> cuda{};
  std::vector<Architecture> architectures{};
  std::vector<TorchWheel> torch_wheels{};
  std::vector<FrameworkCuda> framework_cuda{};
};

const SupportTable& support_table();

const Architecture* architecture_of(int capability);  // null if the table has none
std::string capability_text(int capability);          // "7.5"
// The sub-libraries that every release of a major version has: "ops", "adv", ...
Strings sub_library_names(int cudnn_major);
// The name of a status number of cuDNN 7, 8 or 9; empty if it has none.
std::string status_named_by(int number);

}  // namespace dnnrepro
