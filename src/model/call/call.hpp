#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/call/argument.hpp"

namespace dnnrepro {

using ReadMemory = std::function<std::optional<std::string>(const Argument::Pointer& from, int64_t bytes)>;

// One cuDNN call. It owns its data, and is the same whether it came from a log or from a running program.
struct Call {
  using Earlier = std::vector<std::shared_ptr<const Call>>;

  std::string function{};  // the public name
  Argument arguments{};    // its fields are the arguments
  uint64_t handle = 0;     // the address of the cudnnHandle_t, or 0 if unknown
  std::string status{};    // without "CUDNN_STATUS_"; empty until the source knows it
  bool whole = true;       // false if the source may have lost its last arguments
  // The latest call in this thread of each function that a reader asked to have kept.
  Earlier earlier{};
  // Set for a call of a running program. It gives nothing for memory that cannot be read.
  ReadMemory memory{};

  // Null if there was none.
  const Call* earlier_call(std::string_view name) const;
};

// Whether a function launches work, rather than describing or asking about it.
bool is_compute_function(std::string_view function);

}  // namespace dnnrepro
