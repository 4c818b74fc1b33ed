#include "results/emit/cpp_checks.hpp"

#include <cmath>

namespace dnnrepro {
namespace {

// Few digits, with the limit widened by what they drop.
BufferCheck::Place expected_literal(int64_t place, double value, double limit) {
  if (std::isinf(limit)) return {std::to_string(place), "0", "HUGE_VAL"};
  if (limit == 0 || !std::isfinite(value)) return {std::to_string(place), cpp_real(value), "0"};
  const double digits =
      value == 0 ? 1 : std::clamp(std::ceil(std::log10(std::abs(value)) - std::log10(limit)) + 3, 1.0, 17.0);
  return {std::to_string(place), fmt::format("{:.{}g}", value, static_cast<int>(digits)),
          fmt::format("{:.3g}", 1.01 * limit)};
}

// The step that makes a buffer; null if the plan has none of that name.
const Allocate* allocation_of(const Plan& plan, const std::string& buffer) {
  for (const Step& step : plan.steps()) {
    const auto* allocate = std::get_if<Allocate>(&step.action);
    if (allocate != nullptr && plan.variables()[allocate->variable].name == buffer) return allocate;
  }
  return nullptr;
}

BufferCheck values_comparison(const Plan& plan, const Probe& probe) {
  const TensorSpec& spec = *find_tensor(plan.tensors(), probe.tensor);
  const std::string buffer = plan.variable_of(plan.home_of(spec));
  const Allocate* allocate = allocation_of(plan, buffer);
  const bool on_host = allocate != nullptr && allocate->on_host;
  const int64_t size = size_of(spec.type);
  BufferCheck comparison{spec.name, spec.name, buffer + (on_host ? ".data()" : ""), spec.type, {}};
  comparison.takes_any_number = probe.must_be_finite;
  comparison.may_overflow = probe.may_overflow;
  if (probe.must_stay_poisoned) {
    comparison.pointer = "(unsigned char *)" + comparison.pointer;
    comparison.type.reset();
  }
  for (const Element& e : probe.elements) {
    if (e.index < 0 || e.index >= spec.layout.count())
      reject("the record's element {} is outside {}", e.index, spec.name);
    const int64_t place = spec.layout.offset_of(e.index);
    comparison.elements.push_back(
        probe.must_stay_poisoned ? expected_literal(place * size + size - 1, kPoison, 0)
        : probe.must_be_finite   ? BufferCheck::Place{std::to_string(place), "0", "1e300"}
                                 : expected_literal(place, e.expected, e.limit));
  }
  return comparison;
}

BufferCheck guard_band_of(const std::string& name, const std::string& buffer,
                          std::vector<BufferCheck::Place> bytes) {
  return {name, "guard band of " + name, "(unsigned char *)" + buffer, {}, std::move(bytes)};
}

// A changed byte outside a buffer, or in one that is not a tensor.
std::optional<BufferCheck> violation_comparison(const Plan& plan, const TensorCheck& check) {
  const TensorSpec* spec = find_tensor(plan.tensors(), check.name);
  const std::string buffer = spec != nullptr ? plan.variable_of(*spec) : check.name;
  if (check.worst.empty() || std::ranges::count(plan.variables(), buffer, &Variable::name) == 0) return {};
  const Element& e = check.worst[0];
  if (check.problem == "overrun")
    return guard_band_of(check.name, buffer, {expected_literal(e.index, kPoison, 0)});
  if (check.problem == "changed" && spec == nullptr)
    return BufferCheck{
        check.name, check.name, "(int *)" + buffer, DType::i32, {expected_literal(e.index, e.expected, 0)}};
  return {};
}

// The buffers that the case's `known` says are written past, unless a run has shown what is wrong.
Strings known_overruns(const Case& c, const std::optional<Observation>& seen) {
  Strings buffers;
  if (seen && is_failure(seen->result.observed)) return buffers;
  for (const Symptom& symptom : c.symptoms()) {
    if (contains(symptom.kinds, "overrun")) append(buffers, symptom.tensors);
  }
  return buffers;
}

// A few bytes of the guard band after a buffer.
std::optional<BufferCheck> end_comparison(const Plan& plan, const std::string& name) {
  const TensorSpec* spec = find_tensor(plan.tensors(), name);
  const std::string buffer = spec != nullptr ? plan.variable_of(*spec) : name;
  const Allocate* allocate = allocation_of(plan, buffer);
  if (allocate == nullptr || allocate->on_host) return {};
  const std::string bytes = spec != nullptr ? std::to_string(spec->bytes()) : allocate->bytes.text;
  std::vector<BufferCheck::Place> places;
  for (const int past : {0, 256, 1024, 4092})
    places.push_back({fmt::format("long({}) + {}", bytes, past), std::to_string(kPoison), "0"});
  return guard_band_of(name, buffer, std::move(places));
}

}  // namespace

std::vector<BufferCheck> buffer_checks_of(const Case& c, const Plan& plan,
                                          const std::optional<Observation>& seen) {
  std::vector<BufferCheck> comparisons;
  for (const Probe& probe : choose_probes(c, seen)) comparisons.push_back(values_comparison(plan, probe));
  for (const TensorCheck& check : seen ? seen->result.tensors : std::vector<TensorCheck>())
    append(comparisons, violation_comparison(plan, check));
  for (const std::string& buffer : known_overruns(c, seen)) append(comparisons, end_comparison(plan, buffer));
  return comparisons;
}

bool needs_guard_bands(const Case& c, const std::optional<Observation>& seen) {
  if (!known_overruns(c, seen).empty()) return true;
  return seen && std::ranges::any_of(seen->result.tensors, [](const TensorCheck& check) {
           // A read past a buffer finds NaN in its guard band.
           return !check.worst.empty() && (check.problem == "overrun" || (check.problem == "non-finite" &&
                                                                          std::isnan(check.worst[0].value)));
         });
}

}  // namespace dnnrepro
