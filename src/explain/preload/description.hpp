#pragma once

#include <span>
#include <type_traits>

#include "explain/preload/constants.hpp"
#include "explain/preload/fields.hpp"
#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// Arguments that a description leaves out: results, and what no reader needs.
template <class T>
inline constexpr bool kIsLeftOut =
    std::is_same_v<T, size_t*> || std::is_same_v<T, cudnnHandle_t*> || std::is_same_v<T, cudaGraph_t> ||
    std::is_same_v<T, cudnnSpatialTransformerDescriptor_t>;

// Encodes a call's arguments as fields. They have the names that cuDNN's log gives them, so that one set of
// readers serves both.
class Description {
 public:
  Description(const Cudnn& cudnn, const Driver* driver, std::string_view function);

  // `names` has a name for each argument, with commas between.
  template <class... Arguments>
  void add_all([[maybe_unused]] std::string_view names, Arguments... arguments) {
    (add(take_name(names), arguments), ...);
    if (depth_ == 1) add_scalings();
  }

  template <class T>
  void add(std::string_view name, T value) {
    if constexpr (std::is_enum_v<T>) {
      static_assert(!kConstants<T>.empty() || std::is_same_v<T, cudnnWgradMode_t>,
                    "list this enumeration's names in src/explain/preload/constants.hpp");
      add_constant(name, kConstants<T>, value);
    } else if constexpr (std::is_integral_v<T>) {
      if (name == "weightSpaceSize") weight_bytes_ = value;
      append(FieldKind::integer, name, bytes_of(static_cast<int64_t>(value)));
    } else if constexpr (std::is_floating_point_v<T>) {
      append(FieldKind::real, name, bytes_of(double{value}));
    } else if constexpr (std::is_void_v<std::remove_pointer_t<T>> || std::is_same_v<T, const int*>) {
      add_pointer(name, value);
    } else if constexpr (requires { add_fields(value); }) {
      append(value != nullptr ? FieldKind::descriptor : FieldKind::null, name);
      ++depth_;
      if (value != nullptr) add_fields(value);
      --depth_;
    } else {
      static_assert(kIsLeftOut<T>,
                    "write an add_fields for this type in src/explain/preload/descriptors.cpp");
    }
  }
  void add(std::string_view /*name*/, cudnnHandle_t handle) { handle_ = handle; }
  void add(std::string_view name, std::string_view text) { append(FieldKind::text, name, text); }
  void add(std::string_view name, std::span<const int> numbers) {
    append(FieldKind::list, name, {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
  }
  // cuDNN needs a handle to read one back.
  void add(std::string_view name, cudnnDropoutDescriptor_t dropout) {
    add<cudnnDropoutDescriptor_t>(name, handle_ != nullptr ? dropout : nullptr);
  }

  const std::string& fields() const { return fields_; }
  const Pointers& pointers() const { return pointers_; }
  cudnnHandle_t handle() const { return handle_; }
  // Equal for calls that differ only in where their tensors are.
  uint64_t hash() const;
  // What is too slow to encode at each call: a plan's graph and its engine's notes, or where an RNN's weights
  // lie.
  std::string details() const;

 private:
  // These ask cuDNN what a descriptor holds, and add nothing if it will not say.
  void add_fields(cudnnTensorDescriptor_t tensor);
  void add_fields(cudnnFilterDescriptor_t filter);
  void add_fields(cudnnConvolutionDescriptor_t convolution);
  void add_fields(cudnnActivationDescriptor_t activation);
  void add_fields(cudnnPoolingDescriptor_t pooling);
  void add_fields(cudnnReduceTensorDescriptor_t reduction);
  void add_fields(cudnnCTCLossDescriptor_t ctc);
  void add_fields(cudnnDropoutDescriptor_t dropout);
  void add_fields(cudnnRNNDescriptor_t rnn);
  void add_fields(cudnnRNNDataDescriptor_t sequences);

  static std::string_view take_name(std::string_view& names);
  void append(FieldKind kind, std::string_view name, std::string_view value = {},
              std::string_view rest = {}) {
    append_field(fields_, depth_, kind, name, value, rest);
  }
  void add_constant(std::string_view name, std::string_view constants, int64_t number);
  void add_pointer(std::string_view name, const void* pointer);
  void add_address(std::string_view name, const void* pointer);
  void add_scalings();
  void add_plan(const void* plan);
  void add_variant_pack(const void* pack);
  void add_plan_details(void* plan);
  void add_weight_places(const Description& call);

  const Cudnn& cudnn_;
  const Driver* driver_;
  std::string fields_;
  uint8_t depth_ = 1;
  Pointers pointers_;
  cudnnHandle_t handle_ = nullptr;
  bool has_doubles_ = false;
  std::vector<std::pair<std::string_view, const void*>> scalings_;  // those that are yet to be added
  const void* plan_ = nullptr;
  cudnnRNNDescriptor_t rnn_ = nullptr;
  size_t weight_bytes_ = 0;
  const void* weights_ = nullptr;
};

}  // namespace dnnrepro::watcher
