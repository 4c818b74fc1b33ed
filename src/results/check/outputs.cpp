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

TensorCheck check_output(const Case& c, const Expected& expected, const Tensors& tensors,
                         std::optional<int64_t> engine) {
  TensorCheck check = compare_output(expected, tensors, c.seed());
  if (!check.ok() && expected.fallback) return check_output(c, *expected.fallback, tensors, engine);
  if (!check.ok() && c.known && !c.known->symptoms.empty() && contains(c.known->tensors, check.name)) {
    const TensorCheck rest = compare_output(
        expected, tensors, c.seed(), [&](const Ints& at, double value, double right, const char* problem) {
          return std::ranges::any_of(c.known->symptoms, [&](const Symptom& symptom) {
            return symptom.covers_element(at, value, right) && symptom.covers(expected.name, problem, engine);
          });
        });
    check.excused = rest.ok();
    if (!rest.ok()) check = rest;
  }
  check.engine = engine;
  return check;
}

}  // namespace

std::vector<TensorCheck> check_outputs(const Case& c, const Reference& reference, const Tensors& tensors,
                                       const Readbacks& readbacks) {
  std::vector<TensorCheck> checks;
  for (const Expected& expected : reference) {
    const Ints engine = readback(readbacks, op_of(c).graph_of(expected.name) + ".engine");
    checks.push_back(
        check_output(c, expected, tensors, engine.empty() ? std::nullopt : std::optional(engine.back())));
  }
  return checks;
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
