#pragma once

#include <cuda.h>

#include <functional>
#include <span>

#include "base/environment.hpp"
#include "run/gpu/library.hpp"

namespace dnnrepro {

// The CUDA driver. Symbols are named in full, as driver 470 has them: cuda.h renames some to newer versions.
// Every method throws CallFailed.
class Driver {
 public:
  using Address = CUdeviceptr;

  std::string cuda_version() const;
  std::vector<Gpu> start();
  void open_context(int gpu);
  int64_t free_bytes() const;
  int64_t l2_bytes() const { return attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device_); }

  Address allocate(size_t bytes) const;
  void release(Address address) const noexcept { free_(address); }
  void fill(Address address, unsigned char byte, size_t bytes) const {
    check(memset_(address, byte, bytes), "cuMemsetD8");
  }
  void upload(Address to, const void* from, size_t bytes) const;
  void download(void* to, Address from, size_t bytes) const;
  // Shows `take` one piece after another, with its offset, until it returns false.
  void download_in_pieces(Address from, size_t bytes,
                          const std::function<bool(std::span<std::byte>, size_t)>& take) const;
  void copy(Address to, Address from, size_t bytes) const { check(copy_(to, from, bytes), "cuMemcpyDtoD"); }
  // An error is put down to `after`, the call whose work it waits for.
  void synchronize(const char* after) const { check(synchronize_(), after); }

  // Later work waits until the function, which runs on a thread of the driver, has returned.
  void call_in_stream(void (*function)(void*), void* argument) const;

  // Events are numbered from 0, and made when first used.
  void record(size_t event);
  double microseconds_between(size_t first, size_t second) const;

 private:
  template <class... Arguments>
  CUresult try_call(const char* name, Arguments... arguments) const;
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;
  void check(CUresult result, const char* function) const;
  std::span<std::byte> pinned_memory(size_t transfer_bytes) const;
  int attribute(CUdevice_attribute which, CUdevice device) const;

  Library library_{"libcuda.so.1"};
  CUresult (*free_)(Address) = library_.require("cuMemFree_v2");
  CUresult (*allocate_)(Address*, size_t) = library_.require("cuMemAlloc_v2");
  CUresult (*memset_)(Address, unsigned char, size_t) = library_.require("cuMemsetD8_v2");
  CUresult (*upload_)(Address, const void*, size_t) = library_.require("cuMemcpyHtoD_v2");
  CUresult (*download_)(void*, Address, size_t) = library_.require("cuMemcpyDtoH_v2");
  CUresult (*copy_)(Address, Address, size_t) = library_.require("cuMemcpyDtoD_v2");
  CUresult (*synchronize_)() = library_.require("cuCtxSynchronize");
  CUresult (*record_)(CUevent, CUstream) = library_.require("cuEventRecord");
  CUresult (*elapsed_)(float*, CUevent, CUevent) = library_.require("cuEventElapsedTime");
  CUdevice device_ = 0;
  mutable void* pinned_ = nullptr;  // freed with the context
  std::vector<CUevent> events_;
};

// Device memory that is freed with its owner.
class DeviceMemory {
 public:
  DeviceMemory(const Driver& driver, size_t bytes) : driver_(driver), address_(driver.allocate(bytes)) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { driver_.release(address_); }

  Driver::Address address() const { return address_; }

 private:
  const Driver& driver_;
  Driver::Address address_;
};

}  // namespace dnnrepro
