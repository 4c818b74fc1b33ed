#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// Numbers that cuDNN returned while a plan ran, such as the engine that it chose.
using Readbacks = std::map<std::string, Ints>;
inline Ints readback(const Readbacks& readbacks, const std::string& name) {
  return readbacks.contains(name) ? readbacks.at(name) : Ints();
}

// The version of the cuDNN that ran, if the readbacks are those of a run.
inline std::optional<Version> cudnn_of(const Readbacks& readbacks) {
  return Version::parse(join(readback(readbacks, "cudnn"), "."));
}

}  // namespace dnnrepro
