// The few CUDA runtime calls that emitted programs make. The two APIs number these errors alike.
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include "stand_in/device.hpp"

namespace {

cudaError_t as_runtime(CUresult result) { return static_cast<cudaError_t>(result); }
CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = nullptr;
  return bytes == 0 ? cudaSuccess : as_runtime(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes));
}

cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return as_runtime(cuMemsetD8(address(to), byte, bytes));
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyDefault) {
    using dnnrepro::stand_in::is_device_memory;
    kind = !is_device_memory(to, bytes)    ? cudaMemcpyDeviceToHost
           : is_device_memory(from, bytes) ? cudaMemcpyDeviceToDevice
                                           : cudaMemcpyHostToDevice;
  }
  if (kind == cudaMemcpyHostToDevice) return as_runtime(cuMemcpyHtoD(address(to), from, bytes));
  if (kind == cudaMemcpyDeviceToHost) return as_runtime(cuMemcpyDtoH(to, address(from), bytes));
  return as_runtime(cuMemcpyDtoD(address(to), address(from), bytes));
}

cudaError_t cudaDeviceSynchronize() { return as_runtime(cuCtxSynchronize()); }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "cudaSuccess";
    case cudaErrorIllegalAddress:
      return "cudaErrorIllegalAddress";
    case cudaErrorMemoryAllocation:
      return "cudaErrorMemoryAllocation";
    default:
      return "cudaErrorInvalidValue";
  }
}
