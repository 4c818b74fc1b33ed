#include "run/gpu/driver.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

// The driver copies ordinary memory on one core. Larger transfers go through pinned memory of this size,
// which every core fills or empties.
constexpr size_t kPinnedBytes = size_t{64} << 20;

void copy_on_every_core(void* to, const void* from, size_t bytes) {
  parallel_for(static_cast<int64_t>(bytes), kHugePage, [&](int64_t first, int64_t last) {
    std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, last - first);
  });
}

}  // namespace

// For the functions that are called too seldom to keep their address.
template <class... Arguments>
CUresult Driver::try_call(const char* name, Arguments... arguments) const {
  CUresult (*function)(Arguments...) = library_.require(name);
  return function(arguments...);
}

template <class... Arguments>
void Driver::call(const char* name, Arguments... arguments) const {
  check(try_call(name, arguments...), replace_all(name, "_v2", "").c_str());
}

void Driver::check(CUresult result, const char* function) const {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  const char* message = nullptr;
  try_call("cuGetErrorName", result, &name);
  try_call("cuGetErrorString", result, &message);
  const std::string numbered = result == CUDA_ERROR_STUB_LIBRARY
                                   ? "CUDA_ERROR_STUB_LIBRARY"
                                   : fmt::format("CUDA_ERROR_{}", static_cast<int>(result));
  throw CallFailed{{function, name != nullptr ? name : numbered, message != nullptr ? message : ""}};
}

int Driver::attribute(CUdevice_attribute which, CUdevice device) const {
  int value = 0;
  call("cuDeviceGetAttribute", &value, which, device);
  return value;
}

std::string Driver::cuda_version() const {
  int version = 0;
  try_call("cuDriverGetVersion", &version);
  return version == 0 ? "" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::vector<Gpu> Driver::start() {
  call("cuInit", 0U);
  int count = 0;
  call("cuDeviceGetCount", &count);
  if (count == 0) check(CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
  std::vector<Gpu> gpus;
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    std::array<char, 256> name{};
    std::array<char, 32> pci{};
    size_t bytes = 0;
    call("cuDeviceGet", &device, index);
    call("cuDeviceGetName", name.data(), int{name.size() - 1}, device);
    call("cuDeviceTotalMem_v2", &bytes, device);
    try_call("cuDeviceGetPCIBusId", pci.data(), int{pci.size() - 1}, device);
    const int capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    gpus.push_back({index, name.data(), pci.data(), capability, static_cast<int64_t>(bytes)});
  }
  return gpus;
}

void Driver::open_context(int gpu) {
  CUcontext context = nullptr;
  call("cuDeviceGet", &device_, gpu);
  call("cuDevicePrimaryCtxRetain", &context, device_);
  call("cuCtxSetCurrent", context);
}

int64_t Driver::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  try_call("cuMemGetInfo_v2", &free, &total);
  return static_cast<int64_t>(free);
}

Driver::Address Driver::allocate(size_t bytes) const {
  Address address = 0;
  check(allocate_(&address, bytes), "cuMemAlloc");
  return address;
}

// Empty for a small transfer, and where the host has nothing left to pin.
std::span<std::byte> Driver::pinned_memory(size_t transfer_bytes) const {
  if (transfer_bytes <= kPinnedBytes) return {};
  if (pinned_ == nullptr && try_call("cuMemAllocHost_v2", &pinned_, kPinnedBytes) != CUDA_SUCCESS) return {};
  return {static_cast<std::byte*>(pinned_), kPinnedBytes};
}

void Driver::upload(Address to, const void* from, size_t bytes) const {
  const std::span<std::byte> pinned = pinned_memory(bytes);
  if (pinned.empty()) return check(upload_(to, from, bytes), "cuMemcpyHtoD");
  for (size_t done = 0; done < bytes; done += pinned.size()) {
    const size_t length = std::min(pinned.size(), bytes - done);
    copy_on_every_core(pinned.data(), static_cast<const char*>(from) + done, length);
    check(upload_(to + done, pinned.data(), length), "cuMemcpyHtoD");
  }
}

void Driver::download(void* to, Address from, size_t bytes) const {
  if (pinned_memory(bytes).empty()) return check(download_(to, from, bytes), "cuMemcpyDtoH");
  download_in_pieces(from, bytes, [&](std::span<std::byte> piece, size_t offset) {
    copy_on_every_core(static_cast<char*>(to) + offset, piece.data(), piece.size());
    return true;
  });
}

void Driver::download_in_pieces(Address from, size_t bytes,
                                const std::function<bool(std::span<std::byte>, size_t)>& take) const {
  std::span<std::byte> room = pinned_memory(bytes);
  const Untouched<std::byte> ordinary(room.empty() ? std::min(bytes, 4 * kHugePage) : 0);
  if (room.empty()) room = ordinary.all();
  for (size_t done = 0; done < bytes; done += room.size()) {
    const std::span<std::byte> piece = room.first(std::min(room.size(), bytes - done));
    check(download_(piece.data(), from + done, piece.size()), "cuMemcpyDtoH");
    if (!take(piece, done)) return;
  }
}

void Driver::call_in_stream(void (*function)(void*), void* argument) const {
  call("cuLaunchHostFunc", CUstream(), function, argument);
}

void Driver::record(size_t event) {
  while (events_.size() <= event) call("cuEventCreate", &events_.emplace_back(), 0U);
  check(record_(events_[event], nullptr), "cuEventRecord");
}

double Driver::microseconds_between(size_t first, size_t second) const {
  float milliseconds = 0;
  check(elapsed_(&milliseconds, events_[first], events_[second]), "cuEventElapsedTime");
  return 1e3 * milliseconds;
}

}  // namespace dnnrepro
