// The driver's streams, modules and pinned memory, as far as the watcher uses them. All work is done at once.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <string_view>
#include <utility>

#include "explain/preload/kernels.hpp"
#include "stand_in/device.hpp"

namespace dnnrepro::stand_in {
namespace {

thread_local bool capturing = false;

CUresult stream_status() { return static_cast<CUresult>(context_error()); }

}  // namespace

bool is_capturing() { return capturing; }

}  // namespace dnnrepro::stand_in

using namespace dnnrepro::stand_in;
using namespace dnnrepro::watcher;

CUresult cuStreamBeginCapture(CUstream /*stream*/, CUstreamCaptureMode /*mode*/) {
  capturing = true;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* /*graph*/) {
  return std::exchange(capturing, false) ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

// As on a GPU, this spoils a recording.
CUresult cuStreamSynchronize(CUstream /*stream*/) {
  return std::exchange(capturing, false) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : stream_status();
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  return cuMemcpyDtoH(to, from, bytes);
}
CUresult cuMemHostRegister(void* /*memory*/, size_t /*bytes*/, unsigned /*flags*/) { return stream_status(); }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned /*flags*/) {
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* type, CUpointer_attribute /*attribute*/, CUdeviceptr address) {
  if (!is_device_memory(at<void>(address), 1)) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<unsigned*>(type) = CU_MEMORYTYPE_DEVICE;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = static_cast<CUmodule>(const_cast<void*>(image));
  return stream_status();
}

// The only kernels are the watcher's.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (std::string_view(reinterpret_cast<const char*>(module)).find(name) == std::string_view::npos)
    return CUDA_ERROR_NOT_FOUND;
  *function = name == std::string_view("scan_call") ? reinterpret_cast<CUfunction>(&scan_call)
                                                    : reinterpret_cast<CUfunction>(&mark_begun);
  return CUDA_SUCCESS;
}

// A real launch succeeds until the host has heard of a fault, so this one says nothing of it.
CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void** arguments, void**) {
  if (capturing) return cuStreamSynchronize(nullptr);
  if (stream_status() != CUDA_SUCCESS) return CUDA_SUCCESS;
  if (function == reinterpret_cast<CUfunction>(&scan_call)) {
    scan_call(*static_cast<const Scan*>(arguments[0]));
  } else {
    mark_begun(*static_cast<Progress**>(arguments[0]), *static_cast<const Word*>(arguments[1]));
  }
  return CUDA_SUCCESS;
}
