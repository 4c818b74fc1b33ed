// The driver's API over host memory. It has only symbols that driver 470 has.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "stand_in/device.hpp"
#include "stand_in/settings.hpp"

#undef cuEventElapsedTime

namespace dnnrepro::stand_in {
namespace {

constexpr double kBytesPerMicrosecond = 1e4;
constexpr size_t kAlignment = 256;

struct Device {
  std::map<CUdeviceptr, size_t> allocations;
  size_t used = 0;
  CUresult fault = CUDA_SUCCESS;
  bool has_context = false;
  std::recursive_mutex mutex;
  double clock = 0;
  int current = 0;
  std::deque<double> events;
  std::function<void()> host_function;  // waits for the next synchronise
};

Device& device() {
  static Device state;
  return state;
}

void* host(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUresult context_status() { return device().fault; }

template <class Move>
CUresult transfer(std::initializer_list<CUdeviceptr> addresses, size_t bytes, Move move) {
  if (context_status() != CUDA_SUCCESS || bytes == 0) return context_status();
  for (const CUdeviceptr address : addresses) {
    if (!is_device_memory(host(address), bytes)) return CUDA_ERROR_INVALID_VALUE;
  }
  move();
  spend_microseconds(static_cast<double>(bytes) / kBytesPerMicrosecond);
  return CUDA_SUCCESS;
}

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace

bool is_device_memory(const void* start, size_t bytes) {
  const std::lock_guard lock(device().mutex);
  const auto address = reinterpret_cast<CUdeviceptr>(start);
  auto block = device().allocations.upper_bound(address);
  if (block == device().allocations.begin()) return false;
  --block;
  return address + bytes <= block->first + block->second;
}

void kill_context(int error) {
  if (device().fault == CUDA_SUCCESS) device().fault = static_cast<CUresult>(error);
}
int context_error() { return context_status(); }
void spend_microseconds(double microseconds) { device().clock += microseconds; }
double microseconds_spent() { return device().clock; }
int current_gpu() { return device().current; }

}  // namespace dnnrepro::stand_in

using namespace dnnrepro::stand_in;

CUresult cuInit(unsigned /*flags*/) { return static_cast<CUresult>(settings().init_error); }
CUresult cuDriverGetVersion(int* version) { return answer(version, 13000); }
CUresult cuDeviceGetCount(int* count) { return answer(count, settings().gpus); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*gpu*/) { return answer(bytes, settings().total_bytes); }
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }

CUresult cuLaunchHostFunc(CUstream /*stream*/, CUhostFn function, void* argument) {
  device().host_function = [=] { function(argument); };
  return context_status();
}

CUresult cuCtxSynchronize() {
  if (const auto function = std::exchange(device().host_function, nullptr)) function();
  return context_status();
}

CUresult cuDeviceGet(CUdevice* gpu, int index) {
  return index < settings().gpus ? answer(gpu, index) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*gpu*/) {
  std::snprintf(name, size, "%s", settings().gpu_name.c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice gpu) {
  std::snprintf(id, size, "0000:%02X:00.0", gpu + 1);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*gpu*/) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    return answer(value, settings().capability / 10);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    return answer(value, settings().capability % 10);
  return attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE ? answer(value, 1 << 16) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice gpu) {
  // The lock lasts as long as the process.
  if (settings().exclusive && flock(open(settings_path().c_str(), O_RDONLY), LOCK_EX | LOCK_NB) != 0)
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
  if (settings().context_seconds > 0) {
    const int turn = open(std::filesystem::path(settings_path()).parent_path().c_str(), O_RDONLY);
    flock(turn, LOCK_EX);
    std::this_thread::sleep_for(std::chrono::duration<double>(settings().context_seconds));
    close(turn);
  }
  device().current = gpu;
  device().has_context = true;
  return answer(context, reinterpret_cast<CUcontext>(&device()));
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(context, device().has_context ? reinterpret_cast<CUcontext>(&device()) : nullptr);
}

CUresult cuCtxGetDevice(CUdevice* gpu) { return answer(gpu, device().current); }

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  if (context_status() != CUDA_SUCCESS) return context_status();
  *total = settings().total_bytes;
  return answer(free, settings().free_bytes - device().used);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const std::lock_guard lock(device().mutex);
  if (context_status() != CUDA_SUCCESS) return context_status();
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > settings().free_bytes - device().used) return CUDA_ERROR_OUT_OF_MEMORY;
  // Rounded up, as a GPU's are, so that a small overrun harms nothing.
  *address =
      reinterpret_cast<CUdeviceptr>(std::aligned_alloc(kAlignment, (bytes / kAlignment + 2) * kAlignment));
  if (*address == 0) return CUDA_ERROR_OUT_OF_MEMORY;
  device().used += device().allocations[*address] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** memory, size_t bytes) {
  *memory = std::aligned_alloc(kAlignment, bytes);
  return *memory != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
  const std::lock_guard lock(device().mutex);
  const auto block = device().allocations.extract(address);
  if (block.empty()) return CUDA_ERROR_INVALID_VALUE;
  device().used -= block.mapped();
  std::free(host(address));
  return context_status();
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t bytes) {
  return transfer({to}, bytes, [&] { std::memset(host(to), byte, bytes); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return transfer({to}, bytes, [&] { std::memcpy(host(to), from, bytes); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return transfer({from}, bytes, [&] { std::memcpy(to, host(from), bytes); });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return transfer({to, from}, bytes, [&] { std::memcpy(host(to), host(from), bytes); });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return answer(event, reinterpret_cast<CUevent>(&device().events.emplace_back()));
}

CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
  *reinterpret_cast<double*>(event) = device().clock;
  return context_status();
}

extern "C" __attribute__((visibility("default"))) CUresult cuEventElapsedTime(float* milliseconds,
                                                                              CUevent first, CUevent second) {
  return answer(milliseconds, (*reinterpret_cast<double*>(second) - *reinterpret_cast<double*>(first)) / 1e3);
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define NAME_OF(code) \
  { code, #code }
  static const std::map<CUresult, const char*> names{NAME_OF(CUDA_SUCCESS),
                                                     NAME_OF(CUDA_ERROR_INVALID_VALUE),
                                                     NAME_OF(CUDA_ERROR_OUT_OF_MEMORY),
                                                     NAME_OF(CUDA_ERROR_NO_DEVICE),
                                                     NAME_OF(CUDA_ERROR_INVALID_DEVICE),
                                                     NAME_OF(CUDA_ERROR_ILLEGAL_ADDRESS),
                                                     NAME_OF(CUDA_ERROR_ASSERT),
                                                     NAME_OF(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
                                                     NAME_OF(CUDA_ERROR_SYSTEM_NOT_READY),
                                                     NAME_OF(CUDA_ERROR_UNKNOWN)};
#undef NAME_OF
  return names.contains(error) ? answer(name, names.at(error)) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** message) {
  return answer(message, "the stand-in's driver says so");
}
