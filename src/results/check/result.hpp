#pragma once

#include <optional>

#include "base/text.hpp"
#include "model/case/failure.hpp"
#include "results/check/wrong_map.hpp"

namespace dnnrepro {

enum class Verdict { pass, wrong, error, crash, hang, known, fixed, skipped, inconclusive, imprecise };

const Strings& verdict_names();  // in the order of Verdict
inline const std::string& name_of(Verdict verdict) {
  return verdict_names().at(static_cast<size_t>(verdict));
}
inline bool is_failure(Verdict verdict) { return verdict >= Verdict::wrong && verdict <= Verdict::hang; }
// cuDNN computed the case, and its results were checked and found right.
inline bool is_right(Verdict verdict) { return verdict == Verdict::pass || verdict == Verdict::imprecise; }
// cuDNN computed the case, and nothing was found wrong.
inline bool ran_without_fault(Verdict verdict) {
  return is_right(verdict) || verdict == Verdict::inconclusive;
}
// It says neither that cuDNN is right nor that it is wrong.
inline bool says_nothing(Verdict verdict) {
  return verdict == Verdict::skipped || verdict == Verdict::inconclusive;
}

struct Element {
  int64_t index = 0;  // in logical order; for a guard band, bytes from the buffer's start
  Ints at{};
  double value = 0;
  double expected = 0;
  double limit = 0;
  bool operator==(const Element&) const = default;
};

// One buffer's check. `error` and `limit` are shares of the largest expected magnitude, taken where the error
// comes nearest to its limit.
struct TensorCheck {
  std::string name{};
  double error = 0;
  double limit = 0;
  // Empty if it is right. Else: value, spread, non-finite, unwritten, written, invariant, overrun,
  // changed, unstable.
  std::string problem{};
  int64_t elements = 0;
  int64_t checked = 0;  // compared with the reference
  int64_t wrong = 0;
  bool sampled = false;
  bool vacuous = false;          // zeros would have passed too
  std::vector<Element> worst{};  // a few failing elements, the worst first
  std::string unchecked{};       // why the check cannot tell right from wrong here, if it cannot
  int64_t unknowable = 0;        // elements that rounding or overflow could give any value
  bool excused = false;          // all that is wrong shows a symptom of the case's `known`
  std::optional<int64_t> engine{};
  std::optional<WrongMap> map{};  // if single elements are wrong

  bool imprecise = false;  // it has a problem under the tight limit, and none under the wide one
  std::string hash{};      // of its bytes, if it ran without fault and should have the same on every run
  // Records do not keep these two.
  double peak = 0;         // the largest expected magnitude
  bool is_scaled = false;  // its errors are mostly one factor on every element

  bool operator==(const TensorCheck&) const = default;
  bool ok() const { return problem.empty() || imprecise; }
  double ratio() const { return error > 0 ? error / limit : 0; }
};

struct Timing {
  double median_us = 0;
  double spread = 0;  // the interquartile range over the median
  double forward_us = 0;
  double backward_us = 0;
  double first_call_us = 0;
  double launch_us = 0;  // what the host takes to queue the calls
  double gb_per_s = 0;
  double tflop_per_s = 0;  // 0 for an op that only moves memory
  int64_t workspace_bytes = 0;
  // From `bench` only:
  bool careful = false;
  bool cold_l2 = false;
  bool queued_ahead = false;  // the GPU was held back until the calls were queued
  double copy_gb_per_s = 0;   // a device-to-device copy in the same run
  Reals samples_us{};
  Strings disturbances{};  // throttling, other users of the GPU
  bool operator==(const Timing&) const = default;
};

inline constexpr std::string_view kNotTheKnownFailure = "this is not the failure that the case is known for";

// What happened to one case on one GPU.
struct Result {
  std::string id{};
  std::string title{};
  std::string op{};
  std::string dtype{};
  std::string fingerprint{};
  std::string case_json{};
  std::string inline_case{};
  std::string rerun{};  // a shell command
  int gpu = 0;

  Verdict verdict = Verdict::skipped;
  Verdict observed = Verdict::skipped;  // before `known` and `expect`
  std::string reason{};
  std::string cause{};  // "environment" if the machine is at fault, whatever the case
  std::optional<Failure> failure{};
  std::vector<TensorCheck> tensors{};
  std::optional<Timing> timing{};
  std::string engine{};
  Ints engines{};  // the numbers of those that were chosen
  Strings notes{};
  Strings advice{};  // the known defect or limit that a failure meets, and what to do about it
  int runs = 0;
  int failed_runs = 0;
  int64_t weight = 0;  // the case's
  // One for each engine under `engine: all`, or the run on exact data that was wrong.
  std::vector<Result> variants{};

  bool operator==(const Result&) const = default;
  bool fails_run(bool strict) const {
    return is_failure(verdict) || (strict && (verdict == Verdict::known || verdict == Verdict::inconclusive ||
                                              verdict == Verdict::imprecise));
  }
  bool blames_environment() const { return cause == "environment"; }
  bool refused() const;
  // How often to run it to be nearly sure of seeing its failure.
  int runs_to_fail() const { return failed_runs > 0 && failed_runs < runs ? 5 * runs / failed_runs : 1; }
  // Orders passes before known failures, and those before new ones.
  int gravity() const { return int{is_failure(observed)} + int{is_failure(verdict)}; }
  // The check that came nearest to its limit, or went furthest past it; null if there is none.
  const TensorCheck* worst_tensor() const;
  // Later outputs are computed from earlier ones, so this one names the failure. Null if none is wrong.
  const TensorCheck* first_wrong() const { return find_by(tensors, &TensorCheck::ok, false); }
  Strings wrong_tensors() const;
  // Equal for two results that fail the same way, as in "error cudnnCTCLoss EXECUTION_FAILED";
  // empty if none did.
  std::string signature() const;
};

}  // namespace dnnrepro
