#pragma once

#include <string>

namespace dnnrepro {

// The call that failed, or that was under way at a crash or a hang.
struct Failure {
  std::string call{};
  std::string status{};   // by name
  std::string message{};  // cuDNN's or the driver's own
  std::string graph{};    // of the case's graphs, the one that the call was for
  bool operator==(const Failure&) const = default;
};

}  // namespace dnnrepro
