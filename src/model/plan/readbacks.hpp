#pragma once

#include <map>

#include "base/text.hpp"

namespace dnnrepro {

// Numbers that cuDNN returned while a plan ran, such as the engine that it chose.
using Readbacks = std::map<std::string, Ints>;
inline Ints readback(const Readbacks& readbacks, const std::string& name) {
  return readbacks.contains(name) ? readbacks.at(name) : Ints();
}

}  // namespace dnnrepro
