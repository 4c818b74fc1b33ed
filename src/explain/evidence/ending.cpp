#include "explain/evidence/ending.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include "base/pattern.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kLongestLine = 400;

struct Fault {
  CUresult error;
  std::string_view text;
  Strings phrases;  // as the runtime and the driver print it, in lower case
};

const std::vector<Fault> kFaults{
    {CUDA_ERROR_ASSERT, kDeviceAssert, {"device-side assert triggered", "cuda_error_assert"}},
    {CUDA_ERROR_ILLEGAL_ADDRESS,
     "an illegal memory access",
     {"illegal memory access was", "cuda_error_illegal_address"}},
    {CUDA_ERROR_MISALIGNED_ADDRESS,
     "a misaligned address",
     {"error: misaligned address", "cuda_error_misaligned_address"}},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION,
     "an illegal instruction",
     {"illegal instruction was", "cuda_error_illegal_instruction"}},
    {CUDA_ERROR_LAUNCH_FAILED,
     "a launch failure",
     {"unspecified launch failure", "cuda_error_launch_failed"}},
    {CUDA_ERROR_ECC_UNCORRECTABLE,
     "an uncorrectable ECC error",
     {"uncorrectable ecc error", "cuda_error_ecc_uncorrectable"}},
};

bool speaks_of_numbers(const std::string& text) {
  return !find_matches(text,
                       R"(\b(is)?nans?\b|\b(is)?infs?\b|finite|infinity|overflow|floatingpoint|diverge)")
              .empty();
}

}  // namespace

Ending Ending::of(bool failed, bool interrupted, std::string_view error_output) {
  Ending ending{.failed = failed, .interrupted = interrupted};
  if (!failed) return ending;
  for (const std::string& whole : split(error_output, '\n')) {
    // Python colours its tracebacks on a terminal.
    std::string line(trim(whole).substr(0, kLongestLine));
    for (const Match& colour :
         has_text(line, "\x1b") ? find_matches(line, "(\x1b\\[[0-9;]{0,12}m)") : std::vector<Match>())
      line = replace_all(line, colour.groups[0], "");
    const std::string small = lower(line);
    for (const Fault& fault : kFaults) {
      const auto is_there = [&](const std::string& phrase) { return has_text(small, phrase); };
      if (ending.gpu_fault.empty() && std::ranges::any_of(fault.phrases, is_there))
        ending.gpu_fault = fault.text;
    }
    if (!has_text(line, "Error") && !has_text(line, "Exception")) continue;
    const std::string exception =
        first_group(line, R"(^(?:\[\w{1,20}\]:? ?)?([\w.]{0,120}(?:Error|Exception)(?::.{0,300}|\s{0,2})$))");
    // torchrun only says that one of its ranks failed.
    if (exception.empty() || has_text(exception, "ChildFailedError")) continue;
    ending.exception = printable(trim(exception));
    ending.blames_gpu |=
        !find_matches(small,
                      "cudnn|cuda|cublas|nvidia|gpu|engine|execution plan|dnn library|resource_exhausted")
             .empty();
    ending.blames_cudnn |= !find_matches(small, "cudnn|engine|execution plan|dnn library").empty();
    ending.blames_numbers |= speaks_of_numbers(small);
  }
  const std::string all = lower(error_output);
  ending.mentions_gpu =
      ending.exception.empty() ? has_text(all, "cud") || has_text(all, "gpu") : ending.blames_gpu;
  ending.blames_gpu |= ending.exception.empty();
  // A failed assertion often has no message, and the traceback shows its line just above.
  if (ending.exception.empty() || ending.exception.starts_with("AssertionError"))
    ending.blames_numbers |= speaks_of_numbers(all.substr(all.size() - std::min(all.size(), kLongestLine)));
  return ending;
}

std::string gpu_error_text(int error) {
  const auto fault = std::ranges::find(kFaults, error, &Fault::error);
  return fault != kFaults.end() ? std::string(fault->text) : fmt::format("CUDA error {}", error);
}

}  // namespace dnnrepro
