#include "explain/evidence/inspect_call.hpp"

#include <mutex>

#include "base/parallel.hpp"
#include "results/check/compare.hpp"
#include "results/check/outputs.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro {
namespace {

using Outcome = Inspection::Outcome;

constexpr size_t kElementsLookedAt = 32;

struct NonFinite {
  int64_t count = 0;
  Ints first{};  // a few of their indices
};

NonFinite find_non_finite(const Tensor& tensor, bool is_mask) {
  NonFinite found;
  std::mutex mutex;
  parallel_for(is_real(tensor.type()) ? tensor.count() : 0, grain_for(0), [&](int64_t first, int64_t last) {
    Reals values(last - first);
    tensor.read(first, values);
    const auto is_bad = [&](double value) { return !std::isfinite(value) && !(is_mask && value < 0); };
    const int64_t count = std::ranges::count_if(values, is_bad);
    if (count == 0) return;
    const std::lock_guard lock(mutex);
    found.count += count;
    for (size_t i = 0, taken = 0; i < values.size() && taken < kElementsLookedAt; ++i) {
      if (!is_bad(values[i])) continue;
      found.first.push_back(first + static_cast<int64_t>(i));
      ++taken;
    }
    std::ranges::sort(found.first);
    found.first.resize(std::min(found.first.size(), kElementsLookedAt));
  });
  return found;
}

std::string element_text(const std::string& name, const Tensor& tensor, int64_t index) {
  return fmt::format("{}[{}]", name, join(coordinates_of(index, tensor.shape())));
}

class Inspector {
 public:
  explicit Inspector(const Snapshot& snapshot)
      : snapshot_(snapshot), kind_(*snapshot.kind), live_(*kind_.live()) {}

  Inspection run() {
    std::string bad_input;
    for (const PlacedTensor& placed : kind_.tensors) {
      const std::string& name = placed.spec.name;
      if (!snapshot_.tensors.contains(name)) continue;
      const Tensor& tensor = snapshot_.tensors.at(name);
      if (placed.written) outputs_.push_back(name);
      // Running statistics stay non-finite from any earlier call.
      if (!placed.spec.overwrites.empty() || kind_.is_updated(placed)) continue;
      const NonFinite found = find_non_finite(tensor, contains(live_.masks, name));
      if (found.count == 0) continue;
      if (placed.written) bad_outputs_[name] = found;
      if (!placed.written && bad_input.empty()) bad_input = summary(name, found);
    }
    const std::string& obstacle = live_.inexact.empty() ? snapshot_.lacks : live_.inexact;
    const bool spreads = !bad_outputs_.empty() && !live_.padded;
    Inspection inspection =
        !bad_input.empty() ? Inspection{spreads ? Outcome::nonfinite_input : Outcome::unchecked, bad_input}
        : obstacle.empty() ? compare()
                           : cannot_tell(obstacle);
    inspection.non_finite_input = !bad_input.empty();
    inspection.non_finite_output = !bad_outputs_.empty();
    return inspection;
  }

 private:
  std::string summary(const std::string& name, const NonFinite& found) const {
    const Tensor& tensor = snapshot_.tensors.at(name);
    return fmt::format("{} is {}; {} of {} not finite", element_text(name, tensor, found.first[0]),
                       real_text(tensor.at(found.first[0])), with_commas(found.count),
                       counted(tensor.count(), "element"));
  }

  static std::string real_text(double value) { return std::isnan(value) ? "NaN" : fmt::format("{}", value); }

  Inspection cannot_tell(const std::string& reason) const {
    if (bad_outputs_.empty()) return {Outcome::unchecked, reason};
    const auto& [name, found] = *bad_outputs_.begin();
    return {Outcome::unclear, fmt::format("{}, and {}", summary(name, found), reason)};
  }

  // Inputs that the call was not given do not bear on its outputs, and are zeros.
  Tensors all_tensors(Case& c) const {
    Tensors tensors = snapshot_.tensors;
    for (const TensorSpec& spec : tensors_of(c)) {
      if (!spec.is_input()) continue;
      if (is_index(spec.type)) {
        fill(tensors.insert_or_assign(spec.name, Tensor(spec.type, spec.layout)).first->second, spec.data, 0);
        continue;
      }
      if (!tensors.contains(spec.name)) tensors.emplace(spec.name, Tensor(spec.type, spec.layout));
      c.data[spec.name] = {Data::Kind::file, {}};  // references take less for granted about such data
    }
    return tensors;
  }

  Inspection compare() const {
    // The program's memory was not filled beforehand, so nothing shows whether an element was left alone.
    const Excuse unknown_before = [](const Ints&, double, double, const char* problem) {
      return problem == std::string_view("written");
    };
    Case c = snapshot_.workload();
    const Misuse misuse = op_of(c).misuse(c).on(kind_.cudnn);
    const Tensors tensors = all_tensors(c);
    const Reference reference = op_of(c).reference(c, tensors, &kind_.readbacks);
    OutputChecker checker(c, tensors);
    std::optional<TensorCheck> imprecise;
    std::string doubt = "it has no output to check";
    bool any_checked = false;
    bool near_miss = false;
    double nearest = 0;
    for (const Expected& expected : reference) {
      if (!contains(outputs_, expected.name)) continue;
      if (contains(misuse.outputs, expected.name)) {
        doubt = misuse.text;
        continue;
      }
      TensorCheck check = checker.check(expected);
      if (!check.ok()) check = checker.check(expected, unknown_before);
      const bool is_far_off = !check.problem.empty() && !(check.ratio() <= kMarginForBlame);
      if (is_far_off && !check.imprecise) return {Outcome::wrong, describe(check)};
      if (is_far_off) imprecise = check;
      if (!check.imprecise) nearest = std::max(nearest, check.ratio());
      near_miss = near_miss || !check.ok();
      any_checked = any_checked || check.unchecked.empty();
      if (!check.unchecked.empty()) doubt = check.unchecked;
    }
    Inspection inspection =
        near_miss ? cannot_tell("it errs a little more than the limit, which is too little to blame on cuDNN")
        : any_checked ? Inspection{Outcome::right}
                      : cannot_tell(doubt);
    if (imprecise && !near_miss) inspection = {Outcome::imprecise, describe(*imprecise)};
    for (const auto& [name, found] : bad_outputs_) {
      const std::optional<Inspection> why = explain_non_finite(find_expected(reference, name), found);
      if (why && (inspection.outcome != Outcome::overflow && inspection.outcome != Outcome::undefined))
        inspection = *why;
    }
    inspection.nearest = nearest;
    return inspection;
  }

  // Nothing if those elements are only padding.
  std::optional<Inspection> explain_non_finite(const Expected& expected, const NonFinite& found) const {
    if (!expected.doubt.empty()) return cannot_tell(expected.doubt);
    const Tensor& tensor = snapshot_.tensors.at(expected.name);
    const double largest = largest_finite(tensor.type());
    std::optional<Inspection> why;
    double peak = 0;
    for (const int64_t index : found.first) {
      double value = 0;
      double noise = 0;
      expected.fill(index, {&value, 1}, {&noise, 1});
      if (noise == Expected::kUndefined || noise == Expected::kUntouched) continue;
      const std::string element = element_text(expected.name, tensor, index);
      // Rounding may carry a value that just fits over the edge.
      if (std::isfinite(value) && std::abs(value) > std::max(peak, 0.99 * largest)) {
        peak = std::abs(value);
        why = {Outcome::overflow, fmt::format("{} should be {:.4g}, and the largest {} is {:.5g}", element,
                                              value, name_of(tensor.type()), largest)};
      } else if (!why) {
        why = std::isfinite(value) ? cannot_tell("a value on the way to it may have overflowed")
                                   : Inspection{Outcome::undefined, fmt::format("{} is {} in float64 too",
                                                                                element, real_text(value))};
      }
    }
    return why;
  }

  const Snapshot& snapshot_;
  const CallKind& kind_;
  const LiveTensors& live_;
  Strings outputs_;
  std::map<std::string, NonFinite> bad_outputs_;
};

}  // namespace

Inspection inspect_call(const Snapshot& snapshot) {
  if (snapshot.kind->live() == nullptr) return {Outcome::unclear, "the call could not be read again"};
  Inspection inspection = Inspector(snapshot).run();
  if (!snapshot.slice.empty() && inspection.outcome != Outcome::unchecked && !inspection.detail.empty())
    inspection.detail += fmt::format(", counting within {}, which alone could be kept", snapshot.slice);
  return inspection;
}

}  // namespace dnnrepro
