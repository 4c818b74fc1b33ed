#include "results/check/outputs.hpp"

#include "model/case/status.hpp"
#include "results/check/compare.hpp"

namespace dnnrepro {
namespace {

bool is_damage(const TensorCheck& check) {
  return contains(Strings{"overrun", "changed", "unstable"}, check.problem);
}

bool has_known_kind(const Known& known, const TensorCheck& check) {
  if (!known.engines.empty() && check.engine && !contains(known.engines, *check.engine)) return false;
  // That a tensor's values are known to be wrong is no excuse for writing past it.
  if (known.symptoms.empty()) {
    return contains(known.tensors, check.name) &&
           (check.problem != "overrun" || check.name == "workspace" || check.name == "reserve");
  }
  return std::ranges::any_of(known.symptoms, [&](const Symptom& symptom) {
    return symptom.covers(check.name, check.problem, check.engine);
  });
}

}  // namespace

TensorCheck OutputChecker::check(const Expected& tight, const Excuse& excuse) {
  TensorCheck check = compare_output(tight, tensors_, case_.seed(), excuse);
  if (!contains(Strings{"value", "spread", "non-finite"}, check.problem)) return check;
  if (!wide_) wide_ = op_of(case_).wide_reference(case_, tensors_);
  Expected* wide = find_by(*wide_, &Expected::name, tight.name);
  if (wide == nullptr) return check;
  wide->ceiling = ceiling_;
  // Partial sums are about as large as the largest result, so they may overflow near the type's maximum.
  const bool may_overflow = check.peak > largest_finite(tensors_.at(tight.name).type()) / 4;
  const Excuse or_overflow = [&](const Ints& at, double value, double right, const char* problem) {
    return (may_overflow && std::isfinite(right) && problem == std::string_view("non-finite")) ||
           (excuse && excuse(at, value, right, problem));
  };
  check.imprecise = compare_output(*wide, tensors_, case_.seed(), may_overflow ? or_overflow : excuse).ok();
  return check;
}

TensorCheck OutputChecker::check_beside_known(const Expected& tight, const Readbacks& readbacks) {
  const Ints engines = readback(readbacks, op_of(case_).graph_of(tight.name) + ".engine");
  const std::optional<int64_t> engine = engines.empty() ? std::nullopt : std::optional(engines.back());
  const std::optional<Known>& known = case_.known;
  TensorCheck whole = check(tight);
  if (!whole.problem.empty() && known && !known->symptoms.empty() && contains(known->tensors, tight.name)) {
    const TensorCheck rest =
        check(tight, [&](const Ints& at, double value, double right, const char* problem) {
          return std::ranges::any_of(known->symptoms, [&](const Symptom& symptom) {
            return symptom.covers_element(at, value, right) && symptom.covers(tight.name, problem, engine);
          });
        });
    whole.excused = rest.ok();
    if (!rest.ok()) whole = rest;
  }
  whole.engine = engine;
  return whole;
}

bool resembles(const Known& known, const Result& result) {
  if (known.verdict != name_of(result.observed) || result.blames_environment()) return false;
  if (!known.engines.empty() &&
      std::ranges::find_first_of(result.engines, known.engines) == result.engines.end())
    return false;
  if (result.failure) {
    return (known.call.empty() || known.call == result.failure->call) &&
           (known.status.empty() || same_status_category(known.status, result.failure->status));
  }
  return std::ranges::all_of(
      result.tensors, [&](const TensorCheck& check) { return check.ok() || has_known_kind(known, check); });
}

bool matches(const Known& known, const Result& result) {
  return resembles(known, result) && std::ranges::all_of(result.tensors, [&](const TensorCheck& check) {
           return check.ok() || check.excused || is_damage(check) || known.symptoms.empty();
         });
}

}  // namespace dnnrepro
