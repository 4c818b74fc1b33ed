#include "doctor/machine/run_facts.hpp"

#include "base/host.hpp"
#include "doctor/machine/installation.hpp"
#include "run/gpu/locate.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostFaults = 5;

void add_gpus_in_use(Machine& machine, const Environment& environment, const std::vector<Result>& results) {
  for (const Gpu& gpu : environment.gpus) {
    const auto ran_there = [&](const Result& result) { return result.gpu == gpu.index; };
    if (gpu.free_bytes > 0) machine.memory = GpuMemory{gpu.free_bytes, gpu.total_bytes};
    if (gpu.free_bytes > 0 || std::any_of(results.begin(), results.end(), ran_there))
      machine.gpus.push_back(gpu);
  }
}

void add_outcomes(Machine& machine, const std::vector<Result>& results) {
  bool passed = false;
  bool failed = false;
  for (const Result& result : results) {
    passed |= is_right(result.observed);
    if (!is_failure(result.verdict)) continue;
    failed = true;
    if (result.failure) machine.failures.push_back(*result.failure);
    if (!result.blames_environment() || contains(machine.messages, result.reason)) continue;
    machine.messages.push_back(result.reason);
    if (machine.machine_faults.size() < kMostFaults) machine.machine_faults.push_back(result.reason);
  }
  machine.calls_passed = passed && !failed;
}

void add_installation(Machine& machine, const Environment& environment) {
  if (environment.cudnn_folder.empty()) return;
  const std::optional<CudnnCopy> copy = cudnn_in(environment.cudnn_folder, environment.cudnn_origin);
  if (!copy) return;
  const int cuda_major = machine.cudnn_cuda ? machine.cudnn_cuda->major() : 0;
  machine.installation = inspect_installation(copy->library, {.after = folders_in(library_path_for(*copy)),
                                                              .mapped = environment.libraries,
                                                              .cuda_major = cuda_major});
  if (!machine.cudnn) machine.cudnn = Release::of(machine.installation->version());
  const auto search_path = environment.variables.find("LD_LIBRARY_PATH");
  if (copy->origin == "Python environment" && search_path != environment.variables.end()) {
    machine.under_library_path =
        inspect_installation(copy->library, loader_for(copy->library, folders_in(search_path->second)));
  }
}

}  // namespace

Machine machine_of_run(const Environment& environment, const std::vector<Result>& results) {
  Machine machine{.driver = Release::parse(environment.driver),
                  .driver_cuda = Release::parse(environment.driver_cuda),
                  .cudnn = Release::parse(environment.cudnn),
                  .cudnn_in_use = true,
                  .cudnn_cuda = Release::parse(environment.cudnn_cuda),
                  .cudnn_newest_gpu = environment.cudnn_max_capability,
                  .has_hardware = has_nvidia_hardware(),
                  .driver_answered = !environment.gpus.empty(),
                  .variables = environment.variables};
  for (const fs::path library : environment.libraries) {
    if (library.filename().native().starts_with("libcuda.so")) machine.driver_library = library;
  }
  add_gpus_in_use(machine, environment, results);
  add_outcomes(machine, results);
  add_installation(machine, environment);
  return machine;
}

}  // namespace dnnrepro
