#pragma once

#include "base/clock.hpp"

#include <string>
#include <string_view>

namespace dnnrepro {

// How a program ended, and what its error output says of that.
struct Ending {
  bool is_over = true;  // false to ask what is known while it still runs
  Stopwatch since{};
  bool failed = false;
  bool interrupted = false;
  std::string exception{};      // the last line of the form "ImportError: ..."; empty if there is none
  bool blames_gpu = false;      // some such line speaks of cuDNN or CUDA, or there is none
  bool mentions_gpu = false;    // such a line does; or if there is none, any line does
  bool blames_cudnn = false;    // some such line speaks of cuDNN itself
  bool blames_numbers = false;  // its final error speaks of NaN or infinity
  std::string gpu_fault{};      // "a device-side assert", if it reports a fault that ends a context

  static Ending of(bool failed, bool interrupted, std::string_view error_output);
};

// "an illegal memory access", for the number of an error that ends a context.
std::string gpu_error_text(int error);
inline constexpr std::string_view kDeviceAssert = "a device-side assert";

}  // namespace dnnrepro
