#pragma once

#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace dnnrepro {

struct ProgramEnd {
  int status = 0;  // as a shell gives it: 128 + N after signal N
  int signal = 0;
};

// How a program ended, and what its error output says of that. The words only choose among things that the
// watcher saw.
struct Ending {
  bool is_over = true;  // false to ask what is known while it still runs
  Stopwatch since{};
  bool failed = false;
  bool interrupted = false;     // by the user, a scheduler, or --stop
  std::string exception{};      // the last line of the form "ImportError: ..."; empty if there is none
  bool blames_gpu = false;      // some exception speaks of cuDNN or CUDA, or there is none
  bool mentions_gpu = false;    // an exception does; or if there is none, any line does
  bool blames_cudnn = false;    // some exception speaks of cuDNN itself
  bool blames_numbers = false;  // it failed, and speaks of NaN or infinity
  std::string gpu_fault{};  // "a device-side assert", if it failed and reports a fault that ends a context
  Strings error_names{};    // the exception's type, and statuses such as CUDNN_STATUS_BAD_PARAM

  static Ending of(bool failed, bool interrupted, std::string_view error_output);
};

// An error that ends a CUDA context: a row of knowledge/endings.yaml.
struct GpuFault {
  enum class Source { kernel, hardware, unclear };

  int64_t error;
  Source source;
  std::string text;  // "an illegal memory access"
  std::string pattern;
};

const std::vector<GpuFault>& gpu_faults();
std::string gpu_error_text(int error);
GpuFault::Source source_of_gpu_error(std::string_view text);
inline constexpr std::string_view kDeviceAssert = "a device-side assert";

}  // namespace dnnrepro
