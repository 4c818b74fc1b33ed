#pragma once

#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop

#include <functional>

#include "model/case/dtype.hpp"
#include "model/case/layout.hpp"

struct cudnnTensorStruct {
  dnnrepro::DType type{};
  dnnrepro::Ints dims{};
  dnnrepro::Ints strides{};

  bool operator==(const cudnnTensorStruct&) const = default;
};

// Defines cudnnCreate<Name>Descriptor and cudnnDestroy<Name>Descriptor.
#define STAND_IN_DESCRIPTOR(Name)                                                  \
  cudnnStatus_t cudnnCreate##Name##Descriptor(cudnn##Name##Descriptor_t* made) {   \
    *made = new std::remove_pointer_t<cudnn##Name##Descriptor_t>();                \
    return CUDNN_STATUS_SUCCESS;                                                   \
  }                                                                                \
  cudnnStatus_t cudnnDestroy##Name##Descriptor(cudnn##Name##Descriptor_t unused) { \
    delete unused;                                                                 \
    return CUDNN_STATUS_SUCCESS;                                                   \
  }

namespace dnnrepro::stand_in {

// Every scratch area has this size, so that passing too small a one is noticed.
inline constexpr size_t kWorkspaceBytes = 512;

struct Refusal {
  std::string status;
  std::string message;
};

// Runs an API function's body, and turns what it throws into a status.
cudnnStatus_t guarded(const std::function<void()>& body);
// Throws BAD_PARAM.
void require(bool holds, const char* what);
void require_workspace(const void* workspace, size_t bytes);

template <class T>
cudnnStatus_t answer(T* place, std::type_identity_t<T> value) {
  *place = std::move(value);
  return CUDNN_STATUS_SUCCESS;
}

// A getter takes null for what its caller does not want.
template <class T>
void answer_if_asked(T* place, std::type_identity_t<T> value) {
  if (place != nullptr) *place = value;
}
// Gives as much of a list as there is room for.
void answer_list(int* place, int room, const Ints& list);

DType dtype_of(cudnnDataType_t type);
// An alpha or a beta, which is a double only for double tensors.
double read_scalar(const void* scalar, DType type);
// "nchw" or "nhwc". Throws NOT_SUPPORTED for other strides.
std::string layout_of(const Ints& dims, const Ints& strides);
// The one of those that fits both tensors, which must have one type.
std::string layout_of_both(const cudnnTensorStruct& x, const cudnnTensorStruct& y);
void require_no_blending(const void* alpha, const void* beta, DType type);

}  // namespace dnnrepro::stand_in
