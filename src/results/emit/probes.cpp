#include "results/emit/probes.hpp"

#include "base/hash.hpp"
#include "base/host.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "results/check/limits.hpp"
#include "results/check/sample.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kUsualProbes = 2;
constexpr size_t kProbesOfKnownDefect = 12;
constexpr size_t kProbesOfFailure = 4;
constexpr int64_t kMostIndicesToTry = 64;

// The last, the first, then seeded draws; or all of a small tensor.
Ints candidate_indices(const Layout& layout) {
  const int64_t count = layout.is_packed() ? layout.index_near(layout.extent() - 1) + 1 : layout.count();
  Ints indices{count - 1};
  Random random(count);
  for (int64_t i = 0; i < std::min<int64_t>(count - 1, 63); ++i)
    indices.push_back(count <= 64 || i == 0 ? i : random.between(1, count - 2));
  return indices;
}

// The nearest element that lies in the slice.
int64_t index_within(int64_t index, const Ints& shape, const std::vector<AxisRange>& slice) {
  Ints at = coordinates_of(index, shape);
  index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis < slice.size() && slice[axis].first < shape[axis])
      at[axis] = std::clamp(at[axis], slice[axis].first, slice[axis].last);
    index = index * shape[axis] + at[axis];
  }
  return index;
}

// A right result that is surely too large for its type is an infinity. The 8-bit types may saturate instead.
Element as_stored(Element element, DType type) {
  if (!is_real(type) || size_of(type) < 2 ||
      !(std::abs(element.expected) - element.limit > largest_finite(type)))
    return element;
  element.expected = std::copysign(INFINITY, element.expected);
  element.limit = 0;
  return element;
}

// Both an infinity and a number would be right, which a program's one comparison cannot say.
bool may_go_either_way(const Element& element, DType type) {
  return std::isfinite(element.expected) &&
         !(std::abs(element.expected) + element.limit < largest_finite(type));
}

Probe spot_checks(const Expected& expected, const TensorSpec& spec, bool is_known_wrong,
                  const std::vector<AxisRange>& slice) {
  const size_t wanted = is_known_wrong ? kProbesOfKnownDefect : kUsualProbes;
  const Limits limits(expected, spec.type);
  Probe probe{spec.name, {}};
  for (const int64_t candidate : candidate_indices(spec.layout)) {
    const int64_t index = index_within(candidate, spec.layout.shape(), slice);
    if (std::ranges::count(probe.elements, index, &Element::index) > 0) continue;
    double value = 0;
    double noise = 0;
    expected.fill(index, {&value, 1}, {&noise, 1});
    // Some engine's partial sums might overflow either way, but a run has shown that this case's do not.
    if (is_known_wrong && noise == Expected::kUnknowable && std::abs(value) > largest_finite(spec.type))
      noise = 0;
    if (noise < 0 && noise != Expected::kExact) continue;
    const double limit =
        noise == Expected::kExact || !std::isfinite(value) ? 0 : limits.element(value, noise);
    const Element element = as_stored({index, {}, 0, value, limit}, spec.type);
    if (may_go_either_way(element, spec.type)) continue;
    probe.elements.push_back(element);
    if (probe.elements.size() == wanted) break;
  }
  std::ranges::sort(probe.elements, {}, &Element::index);
  return probe;
}

bool has_telling_poison(const TensorSpec& spec) { return is_real(spec.type) && size_of(spec.type) >= 2; }

// For an output of which no element has one right value. It must still be written, and where `expected` has
// a limit, a result that did not overflow must be within that.
Probe loose_checks(const Expected& expected, const TensorSpec& spec) {
  const Limits limits(expected, spec.type);
  Probe probe{.tensor = spec.name, .elements = {}, .may_overflow = true};
  for (const int64_t index : has_telling_poison(spec) ? candidate_indices(spec.layout) : Ints()) {
    double value = 0;
    double noise = 0;
    expected.fill(index, {&value, 1}, {&noise, 1});
    if (noise == Expected::kUndefined || noise == Expected::kUntouched) continue;
    const bool has_limit = noise >= 0 && std::isfinite(value);
    probe.elements.push_back({index, {}, 0, value, has_limit ? limits.element(value, noise) : INFINITY});
    if (probe.elements.size() == kUsualProbes) break;
  }
  return probe;
}

// With no reference, all that is known is that an output's first element must be written.
std::vector<Probe> probes_without_reference(const Case& c, const std::vector<TensorSpec>& specs) {
  std::vector<Probe> probes;
  for (const std::string& name : op_of(c).main_outputs(c)) {
    const TensorSpec& spec = *find_tensor(specs, name);
    if (has_telling_poison(spec))
      probes.push_back({.tensor = name, .elements = {{.limit = INFINITY}}, .may_overflow = true});
  }
  return probes;
}

// Of equal extremes any one's index is right. In a tiny case, all the indices can be tried.
Probe right_indices(const Expected& expected, const Tensors& inputs) {
  Ints right;
  const auto is_tiny = [](const auto& input) { return input.second.count() <= kMostIndicesToTry; };
  for (int64_t index = 0; index < kMostIndicesToTry && std::ranges::all_of(inputs, is_tiny); ++index) {
    if (expected.holds(0, static_cast<double>(index), inputs)) right.push_back(index);
  }
  if (right.empty()) return {};
  const double half = static_cast<double>(right.back() - right.front()) / 2;
  return {expected.name, {{.expected = static_cast<double>(right.front()) + half, .limit = half}}};
}

// An output with no one right value, such as dropout's mask, must still be written.
Probe known_unwritten(const Case& c, const TensorSpec& spec) {
  for (const Symptom& symptom : c.symptoms()) {
    if (is_real(spec.type) && contains(symptom.tensors, spec.name) && symptom.kinds == Strings{"unwritten"})
      return {spec.name, {{.index = index_within(0, spec.layout.shape(), symptom.at)}}, false, true};
  }
  return {};
}

Probe failing_elements(const TensorCheck& check, DType type) {
  Probe probe{check.name, check.worst, check.problem == "written"};
  probe.elements.resize(std::min(probe.elements.size(), kProbesOfFailure));
  if (probe.elements.empty()) return probe;
  // Where no one value is right, the program looks for the same kind of wrong.
  const bool no_single_value =
      check.problem == "invariant" || (check.problem == "unwritten" && probe.elements[0].limit == 0);
  probe.must_be_finite = no_single_value && is_real(type) && !std::isfinite(probe.elements[0].value) &&
                         std::isfinite(probe.elements[0].expected);
  if (probe.must_be_finite) return probe;
  for (Element& element : probe.elements) element = as_stored(element, type);
  const auto is_unclear = [&](const Element& element) { return may_go_either_way(element, type); };
  if (!std::ranges::all_of(probe.elements, is_unclear)) std::erase_if(probe.elements, is_unclear);
  return probe;
}

std::string shortened(const std::string& text, size_t most) {
  return text.size() > most ? text.substr(0, most) + "..." : text;
}

}  // namespace

bool is_about_a_call(const Case& c, const std::optional<Observation>& seen) {
  return seen ? seen->result.failure.has_value()
              : !c.expect.empty() || (c.known && c.known->verdict != "wrong");
}

std::vector<Probe> choose_probes(const Case& c, const std::optional<Observation>& seen) {
  const std::vector<TensorSpec> specs = tensors_of(c);
  std::vector<Probe> probes;
  if (seen && is_failure(seen->result.observed) && !seen->result.blames_environment()) {
    for (const TensorCheck& check : seen->result.tensors) {
      const TensorSpec* spec = find_tensor(specs, check.name);
      if (spec != nullptr && !check.worst.empty() && check.problem != "overrun")
        probes.push_back(failing_elements(check, spec->type));
    }
    if (!probes.empty()) return probes;
  }
  // The values of a large case that is about a failing call are not worth the wait.
  if (is_about_a_call(c, seen) && op_of(c).work(c).reference_steps > 1e9) return probes;
  if (host_bytes_for(c) > static_cast<double>(total_host_memory())) return probes_without_reference(c, specs);

  const Tensors inputs = generate_inputs(c);
  const Readbacks readbacks = op_of(c).most_lenient_readbacks(c);
  std::optional<Reference> wide;
  const bool is_imprecise = seen && seen->result.observed == Verdict::imprecise;
  for (const Expected& expected :
       is_imprecise ? op_of(c).wide_reference(c, inputs) : op_of(c).reference(c, inputs, &readbacks)) {
    const bool suspect = c.known && contains(c.known->tensors, expected.name);
    const TensorSpec& spec = *find_tensor(specs, expected.name);
    Probe probe = spot_checks(expected, spec, suspect, known_slice(c, spec.name));
    if (probe.elements.empty() && expected.holds && is_index(spec.type))
      probe = right_indices(expected, inputs);
    if (probe.elements.empty()) probe = known_unwritten(c, spec);
    if (probe.elements.empty()) {
      // The wide limit leaves out only what overflows in the accumulator itself.
      if (!wide) wide = op_of(c).wide_reference(c, inputs);
      const Expected* widened = find_by(*wide, &Expected::name, expected.name);
      probe = loose_checks(widened != nullptr ? *widened : expected, spec);
    }
    if (!probe.elements.empty()) probes.push_back(std::move(probe));
  }
  return probes;
}

std::vector<AxisRange> known_slice(const Case& c, const std::string& tensor) {
  for (const Symptom& symptom : c.symptoms()) {
    if (contains(symptom.tensors, tensor)) return symptom.at;
  }
  return {};
}

bool is_large(const Case& c) { return host_bytes_for(c) > 1e9; }

std::map<std::string, Tolerance> tolerances_of(const Case& c) {
  std::map<std::string, Tolerance> tolerances;
  if (is_large(c)) return tolerances;
  const Tensors inputs = generate_inputs(c);
  const Readbacks readbacks = op_of(c).most_lenient_readbacks(c);
  const std::vector<TensorSpec> specs = tensors_of(c);
  for (const Expected& expected : op_of(c).reference(c, inputs, &readbacks)) {
    const TensorSpec& spec = *find_tensor(specs, expected.name);
    const Limits limits(expected, spec.type);
    Reals values(std::min(spec.layout.count(), sample_size(expected) / 100));
    Reals noise(values.size());
    expected.fill(0, values, noise);
    Tolerance& tolerance = tolerances[spec.name];
    for (size_t i = 0; i < values.size(); ++i) {
      tolerance.overflows |= std::isfinite(values[i]) && std::abs(values[i]) > largest_finite(spec.type);
      tolerance.is_known |= noise[i] != Expected::kUnknowable;
      if (noise[i] < 0 || !std::isfinite(values[i] + noise[i])) continue;
      tolerance.peak = std::max(tolerance.peak, std::abs(values[i]));
      // Doubled, because the script draws other inputs.
      tolerance.limit = std::max(tolerance.limit, 2 * limits.element(values[i], noise[i]));
    }
  }
  return tolerances;
}

Strings heading_lines(const Case& c, const std::optional<Observation>& seen) {
  Strings lines{fmt::format("dnnrepro case {}{}", c.id, c.title.empty() ? "" : ": " + c.title),
                shortened(inline_form(c), 400)};
  if (seen) {
    const Environment& e = seen->environment;
    const auto gpu = static_cast<size_t>(seen->result.gpu);
    lines.push_back(fmt::format("Observed on {}, {}, driver {}: {}",
                                e.stand_in ? "the STAND-IN (not cuDNN)" : "cuDNN " + e.cudnn,
                                gpu < e.gpus.size() ? e.gpus[gpu].name : "no GPU",
                                e.driver.empty() ? "unknown" : e.driver, name_of(seen->result.observed)));
    for (const std::string& detail : {seen->result.reason, seen->result.engine}) {
      if (!detail.empty()) lines.push_back(shortened(detail, 400));
    }
  } else if (c.known) {
    lines.push_back(fmt::format("Known result: {} {}{}", c.known->verdict,
                                c.known->tensors.empty() ? c.known->status : join(c.known->tensors),
                                c.known->seen.empty() ? "" : ", seen on cuDNN " + join(c.known->seen)));
  } else {
    lines.push_back(c.expect.empty() ? "Observed: not run yet" : "Expected: a refusal with " + c.expect);
  }
  if (const Misuse misuse = op_of(c).misuse(c)) lines.push_back(misuse.sentence());
  return lines;
}

}  // namespace dnnrepro
