#pragma once

#include "model/plan/plan.hpp"

namespace dnnrepro {

DNNREPRO_TYPE_NAME(cudnnBackendNumericalNote_t);
DNNREPRO_TYPE_NAME(cudnnBackendKnobType_t);

// The graph API passes everything as void*, which escapes the compiler's check. Here each attribute's type
// tag follows from the C++ type of its value instead.
class Backend {
 public:
  using Attribute = Arg<cudnnBackendAttributeName_t>;
  using Kind = Arg<cudnnBackendDescriptorType_t>;

  Backend(Plan& plan, Var<void*> handle) : plan_(&plan), handle_(std::move(handle)) {}
  static Backend create(Plan& plan, const std::string& name, const Kind& kind);
  // For cuDNN to fill in.
  static Array<void*> create_many(Plan& plan, const std::string& name, const Kind& kind, size_t count);

  const Var<void*>& handle() const { return handle_; }

  const Backend& set(const Attribute& name, const Ints& values) const {
    return set_raw(name, NAMED(CUDNN_TYPE_INT64), values.size(), plan_->list<int64_t>(values));
  }
  const Backend& set(const Attribute& name, const Backend& other) const {
    return set_raw(name, NAMED(CUDNN_TYPE_BACKEND_DESCRIPTOR), 1, other.handle_.address());
  }
  const Backend& set(const Attribute& name, const Var<cudnnHandle_t>& cudnn) const {
    return set_raw(name, NAMED(CUDNN_TYPE_HANDLE), 1, cudnn.address());
  }
  template <class T>
  requires std::is_enum_v<T>
  const Backend& set(const Attribute& name, const Arg<T>& constant) const {
    return set_raw(name, tag(T()), 1, plan_->list(constant));
  }
  const Backend& set(const Attribute& name, const std::vector<Backend>& others) const;
  // An f32, an f64, an i32 or a boolean.
  const Backend& set_number(const Attribute& name, DType type, double value) const;
  // For a table that knows each enumerator's type.
  const Backend& set_enumerator(const Attribute& name, const Arg<cudnnBackendAttributeType_t>& type,
                                const Operand& constant) const {
    return set_raw(name, type, 1, plan_->list(Arg<int>(constant)));
  }
  const Backend& set_pointers(const Attribute& name, const Arg<void**>& pointers, size_t count) const {
    return set_raw(name, NAMED(CUDNN_TYPE_VOID_PTR), count, pointers);
  }
  void finalize() const { plan_->setup(CUDNN(cudnnBackendFinalize)(handle_)); }

  // void* stands for descriptors here.
  template <class T>
  void get(const Attribute& name, const Arg<T*>& values, size_t most, const Var<int64_t>& count) const {
    plan_->setup(CUDNN(cudnnBackendGetAttribute)(handle_, name, tag(T()), most, count.address(), values));
  }

 private:
  using Tag = Arg<cudnnBackendAttributeType_t>;
  static Tag tag(int64_t) { return NAMED(CUDNN_TYPE_INT64); }
  static Tag tag(void*) { return NAMED(CUDNN_TYPE_BACKEND_DESCRIPTOR); }
  static Tag tag(cudnnDataType_t) { return NAMED(CUDNN_TYPE_DATA_TYPE); }
  static Tag tag(cudnnConvolutionMode_t) { return NAMED(CUDNN_TYPE_CONVOLUTION_MODE); }
  static Tag tag(cudnnBackendHeurMode_t) { return NAMED(CUDNN_TYPE_HEUR_MODE); }
  static Tag tag(cudnnBackendNumericalNote_t) { return NAMED(CUDNN_TYPE_NUMERICAL_NOTE); }
  static Tag tag(cudnnBackendKnobType_t) { return NAMED(CUDNN_TYPE_KNOB_TYPE); }

  const Backend& set_raw(const Attribute& name, const Tag& type, size_t count,
                         const Arg<const void*>& values) const;

  Plan* plan_;
  Var<void*> handle_;
};

}  // namespace dnnrepro
