// Versions, statuses, the handle and tensor descriptors.
#include "stand_in/library.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "model/plan/plan.hpp"
#include "stand_in/device.hpp"
#include "stand_in/settings.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace dnnrepro::stand_in {
namespace {

struct Status {
  const char* name;
  int in_8;
  int in_9;
};

// Where cuDNN 8 lacks a status, its category comes first with the same number.
constexpr std::array kStatuses{Status{"CUDNN_STATUS_SUCCESS", 0, 0},
                               Status{"CUDNN_STATUS_NOT_INITIALIZED", 1, 1001},
                               Status{"CUDNN_STATUS_BAD_PARAM", 3, 2000},
                               Status{"CUDNN_STATUS_INTERNAL_ERROR", 4, 4000},
                               Status{"CUDNN_STATUS_EXECUTION_FAILED", 8, 5000},
                               Status{"CUDNN_STATUS_EXECUTION_FAILED_CUDART", 8, 5003},
                               Status{"CUDNN_STATUS_NOT_SUPPORTED", 9, 3000},
                               Status{"CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH", 9, 3007},
                               Status{"CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", 14, 1002}};

int number_of(const Status& status) { return settings().version.major < 9 ? status.in_8 : status.in_9; }

std::string& last_error() {
  thread_local std::string message;
  return message;
}

cudnnStatus_t report(const Refusal& refusal) {
  last_error() = refusal.message;
  for (const Status& status : kStatuses) {
    if (status.name == "CUDNN_STATUS_" + refusal.status) return static_cast<cudnnStatus_t>(number_of(status));
  }
  return report({"INTERNAL_ERROR", "the stand-in has no status " + refusal.status});
}

}  // namespace

cudnnStatus_t guarded(const std::function<void()>& body) {
  try {
    body();
    return CUDNN_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    return report(refusal);
  } catch (const InputError& error) {
    return report({"BAD_PARAM", error.what()});
  }
}

void require(bool holds, const char* what) {
  if (!holds) throw Refusal{"BAD_PARAM", std::string("the stand-in needs ") + what};
}

void require_workspace(const void* workspace, size_t bytes) {
  require(bytes >= kWorkspaceBytes && is_device_memory(workspace, bytes), "the workspace that it asked for");
}

void answer_list(int* place, int room, const Ints& list) {
  for (int i = 0; place != nullptr && i < room && i < std::ssize(list); ++i)
    place[i] = static_cast<int>(list[i]);
}

DType dtype_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT:
      return DType::f32;
    case CUDNN_DATA_DOUBLE:
      return DType::f64;
    case CUDNN_DATA_HALF:
      return DType::f16;
    case CUDNN_DATA_BFLOAT16:
      return DType::bf16;
    default:
      throw Refusal{"NOT_SUPPORTED", "the stand-in has floating-point types only"};
  }
}

double read_scalar(const void* scalar, DType type) {
  return type == DType::f64 ? *static_cast<const double*>(scalar) : *static_cast<const float*>(scalar);
}

std::string layout_of(const Ints& dims, const Ints& strides) {
  if (strides == dense_strides(dims)) return "nchw";
  if (strides == channels_last_strides(dims)) return "nhwc";
  throw Refusal{"NOT_SUPPORTED", "the stand-in has dense layouts only"};
}

std::string layout_of_both(const cudnnTensorStruct& x, const cudnnTensorStruct& y) {
  require(x.type == y.type, "tensors of one type");
  if (x.strides == dense_strides(x.dims) && y.strides == dense_strides(y.dims)) return "nchw";
  if (x.strides == channels_last_strides(x.dims) && y.strides == channels_last_strides(y.dims)) return "nhwc";
  throw Refusal{"NOT_SUPPORTED", "the stand-in needs one dense layout for both tensors"};
}

void require_no_blending(const void* alpha, const void* beta, DType type) {
  require(read_scalar(alpha, type) == 1 && read_scalar(beta, type) == 0, "alpha 1 and beta 0");
}

}  // namespace dnnrepro::stand_in

using namespace dnnrepro::stand_in;

// The runner marks every result from a library that has this symbol.
extern "C" __attribute__((visibility("default"))) void dnnrepro_stand_in() {}

size_t cudnnGetVersion() {
  const dnnrepro::Version& version = settings().version;
  return version.major * (version.major < 9 ? 1000 : 10000) + version.minor * 100 + version.patch;
}

size_t cudnnGetCudartVersion() { return 13000; }
size_t cudnnGetMaxDeviceVersion() { return 1210; }

const char* cudnnGetErrorString(cudnnStatus_t number) {
  for (const Status& status : kStatuses) {
    if (number_of(status) == number) return status.name;
  }
  return "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char* message, size_t size) {
  std::snprintf(message, size, "%s", std::exchange(last_error(), {}).c_str());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return guarded([&] {
    if (!settings().create_status.empty()) throw Refusal{settings().create_status, "a planted fault"};
    *handle = new cudnnContext;
  });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return guarded([&] {
    require(handle != nullptr, "a handle");
    handle->stream = stream;
  });
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  return guarded([&] {
    require(handle != nullptr, "a handle");
    *stream = handle->stream;
  });
}

// The stand-in is not built with ThreadSanitizer, so it tells that, if present, of each use of the log's
// mask. NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_read4(void* address);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_write4(void* address);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
static unsigned log_mask = std::getenv("CUDNN_LOGLEVEL_DBG") != nullptr ? CUDNN_SEV_INFO_EN : 0;

cudnnStatus_t cudnnSetCallback(unsigned mask, void*, cudnnCallback_t) {
  if (__tsan_write4 != nullptr) __tsan_write4(&log_mask);
  log_mask = mask;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetCallback(unsigned* mask, void** context, cudnnCallback_t* callback) {
  if (__tsan_read4 != nullptr) __tsan_read4(&log_mask);
  *mask = log_mask;
  *context = nullptr;
  *callback = nullptr;
  return CUDNN_STATUS_SUCCESS;
}

STAND_IN_DESCRIPTOR(Tensor)

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
                                         const int* dims, const int* strides) {
  return guarded([&] {
    if (rank > CUDNN_DIM_MAX) throw Refusal{"NOT_SUPPORTED", "too many dimensions"};
    *tensor = {dtype_of(type), {dims, dims + rank}, {strides, strides + rank}};
  });
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  return guarded([&] {
    if (format == CUDNN_TENSOR_NCHW_VECT_C)
      throw Refusal{"NOT_SUPPORTED", "the stand-in has no vectorised tensors"};
    const dnnrepro::Ints dims{n, c, h, w};
    require(std::ranges::min(dims) > 0, "positive sizes");
    *tensor = {
        dtype_of(type), dims,
        format == CUDNN_TENSOR_NHWC ? dnnrepro::channels_last_strides(dims) : dnnrepro::dense_strides(dims)};
  });
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, int room, cudnnDataType_t* type,
                                         int* rank, int* dims, int* strides) {
  return guarded([&] {
    require(tensor != nullptr, "a descriptor");
    answer_if_asked(type, static_cast<cudnnDataType_t>(dnnrepro::data_type(tensor->type).constant));
    answer_if_asked(rank, static_cast<int>(tensor->dims.size()));
    answer_list(dims, room, tensor->dims);
    answer_list(strides, room, tensor->strides);
  });
}

// It stands for the functions whose tensors the watcher does not know.
cudnnStatus_t cudnnScaleTensor(cudnnHandle_t, cudnnTensorDescriptor_t, void*, const void* alpha) {
  return guarded([&] { require(*static_cast<const float*>(alpha) == 1, "a factor of 1"); });
}
