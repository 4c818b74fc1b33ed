#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "explain/preload/constants.hpp"
#include "explain/preload/libraries.hpp"
#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// A call's arguments in the words of cuDNN's own log, so that one parser and one set of readers serve both.
class Description {
 public:
  Description(const Cudnn& cudnn, const Driver* driver, std::string_view function);

  // `names` has a name for each argument, with commas between.
  template <class... Arguments>
  void add_all([[maybe_unused]] std::string_view names, Arguments... arguments) {
    (add(take_name(names), arguments), ...);
    finish();
  }

  void add(std::string_view name, cudnnHandle_t handle);
  void add(std::string_view name, cudnnTensorDescriptor_t tensor);
  void add(std::string_view name, cudnnFilterDescriptor_t filter);
  void add(std::string_view name, cudnnConvolutionDescriptor_t convolution);
  void add(std::string_view name, cudnnActivationDescriptor_t activation);
  void add(std::string_view name, cudnnPoolingDescriptor_t pooling);
  void add(std::string_view name, cudnnReduceTensorDescriptor_t reduction);
  void add(std::string_view name, cudnnCTCLossDescriptor_t ctc);
  void add(std::string_view name, cudnnDropoutDescriptor_t dropout);
  void add(std::string_view name, cudnnRNNDescriptor_t rnn);
  void add(std::string_view name, cudnnRNNDataDescriptor_t sequences);
  void add(std::string_view name, double number);
  void add(std::string_view name, std::span<const int> numbers);
  void add_text(std::string_view name, std::string_view text);

  template <class T>
  void add(std::string_view name, T value) {
    if constexpr (std::is_enum_v<T>) {
      add_constant(name, kConstants<T>, value);
    } else if constexpr (std::is_integral_v<T>) {
      add_integer(name, static_cast<int64_t>(value));
    } else if constexpr (std::is_void_v<std::remove_pointer_t<T>> || std::is_same_v<T, const int*>) {
      add_pointer(name, value);
    }
  }

  const std::string& text() const { return text_; }
  const Pointers& pointers() const { return pointers_; }
  cudnnHandle_t handle() const { return handle_; }
  // Equal for calls that differ only in where their tensors are.
  uint64_t hash() const;
  // A plan's graph and its engine's notes, or where an RNN's weights lie.
  std::string details() const;

 private:
  static std::string_view take_name(std::string_view& names);
  void begin(std::string_view name, std::string_view label = "type=; val=");
  template <class AddFields>
  void add_descriptor(std::string_view name, const void* descriptor, AddFields add_fields);
  void add_integer(std::string_view name, int64_t number);
  void add_constant(std::string_view name, std::string_view constants, int64_t number);
  void add_pointer(std::string_view name, const void* pointer);
  void add_address(std::string_view name, const void* pointer);
  void add_plan(const void* plan);
  void add_variant_pack(const void* pack);
  void add_plan_details(void* plan);
  void add_weight_places(const Description& call);
  void finish();

  const Cudnn& cudnn_;
  const Driver* driver_;
  std::string text_;
  size_t indent_ = 0;
  Pointers pointers_;
  cudnnHandle_t handle_ = nullptr;
  bool has_doubles_ = false;
  std::vector<std::pair<std::string_view, const void*>> scalings_;  // alpha and beta, until finish()
  const void* plan_ = nullptr;
  cudnnRNNDescriptor_t rnn_ = nullptr;
  size_t weight_bytes_ = 0;
  const void* weights_ = nullptr;
};

}  // namespace dnnrepro::watcher
