#include "run/gpu/monitor.hpp"

#include "run/gpu/library.hpp"

namespace dnnrepro {

Strings gpu_disturbances(const std::string& pci) {
  Strings found;
  try {
    static const Library nvml("libnvidia-ml.so.1");
    static const int started = static_cast<int (*)()>(nvml.require("nvmlInit_v2"))();
    int (*find_device)(const char*, void**) = nvml.require("nvmlDeviceGetHandleByPciBusId_v2");
    int (*throttle_reasons)(void*, uint64_t*) = nvml.require("nvmlDeviceGetCurrentClocksThrottleReasons");
    int (*list_processes)(void*, unsigned*, void*) = nvml.require("nvmlDeviceGetComputeRunningProcesses_v2");
    void* device = nullptr;
    if (started != 0 || find_device(pci.c_str(), &device) != 0) return found;
    uint64_t reasons = 0;
    throttle_reasons(device, &reasons);
    for (const auto& [bits, cause] :
         {std::pair(0x84U, "power"), {0x60U, "heat"}, {0x08U, "a hardware slowdown"}}) {
      if ((reasons & bits) != 0) found.push_back(std::string("the clocks were throttled by ") + cause);
    }
    unsigned processes = 0;  // with no room for the list, it gives the count
    list_processes(device, &processes, nullptr);
    if (processes > 1) found.emplace_back("another process was using the GPU");
  } catch (const CallFailed&) {  // NOLINT(bugprone-empty-catch): timing works without NVML
  }
  return found;
}

}  // namespace dnnrepro
