#include "search/runnable_wheels.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "doctor/rules/support_table.hpp"

namespace dnnrepro {

bool can_run_wheel(int driver_branch, int capability, int cuda_major, const Version& cudnn) {
  const SupportTable& table = support_table();
  const bool needs_newer_driver = std::ranges::any_of(table.cudnn, [&](const CudnnSupport& row) {
    return cuda_major == 13 && row.versions.overlaps(cudnn, cudnn) && driver_branch < row.cuda13_driver;
  });
  if (needs_newer_driver || capability == 0) return !needs_newer_driver;
  const bool gpu_too_old = std::ranges::any_of(table.cuda, [&](const CudaSupport& row) {
    return row.version.major() == cuda_major && capability < row.oldest_gpu;
  });
  const Architecture* architecture = architecture_of(capability);
  return !gpu_too_old && (architecture == nullptr || architecture->first_cuda.major() <= cuda_major);
}

Wheels find_runnable_wheels(const std::string& python, const fs::path& cache, const VersionRange& range,
                            const Environment& machine, int gpu) {
  const std::vector<int> majors = cuda_majors_for(machine.driver);
  const int capability = std::cmp_less(gpu, machine.gpus.size()) ? machine.gpus[gpu].compute_capability : 0;
  return find_wheels(python, cache, range, majors,
                     std::bind_front(can_run_wheel, Version::parse(machine.driver)->major, capability));
}

}  // namespace dnnrepro
