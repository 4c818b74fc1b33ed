#include "measure.hpp"

#include <cmath>

#include "results/check/compare.hpp"

namespace dnnrepro::sharpness {
namespace {

// To within 4%, between 1e-18 and 1e4.
double least_caught(const std::function<bool(double)>& is_caught) {
  double missed = 1e-18;
  double caught = 1e4;
  while (caught > 1.04 * missed) {
    const double middle = std::sqrt(missed * caught);
    (is_caught(middle) ? caught : missed) = middle;
  }
  return caught;
}

}  // namespace

std::optional<Sharpness> measure(const Expected& expected, const Tensors& tensors) {
  const TensorCheck check = compare_output(expected, tensors, 0);
  if (!check.ok() || check.sampled || !check.unchecked.empty() || check.error == 0) return std::nullopt;
  const Tensor& output = tensors.at(expected.name);
  const Reals got = output.values();
  Reals values(got.size());
  Reals noise(got.size());
  expected.fill(0, values, noise);
  Expected computed = Expected::stored(expected.name, values, noise);
  computed.spike = expected.spike;
  computed.tail = expected.tail;
  computed.holds = expected.holds;

  Sharpness found;
  Ints graded;
  int64_t worst = 0;
  double peak = 0;
  double squared_values = 0;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (noise[i] < 0 || !std::isfinite(got[i] - values[i])) continue;
    graded.push_back(i);
    peak = std::max(peak, std::abs(values[i]));
    squared_values += values[i] * values[i];
    if (std::abs(got[i] - values[i]) > found.real_element) worst = i;
    found.real_element = std::max(found.real_element, std::abs(got[i] - values[i]));
    found.real_overall += std::pow(got[i] - values[i], 2);
  }
  if (peak == 0) return std::nullopt;
  found.real_element /= peak;
  found.real_overall = std::sqrt(found.real_overall / squared_values);

  Tensors planted = tensors;
  const Tensor& copy = planted.at(expected.name) = Tensor(output.type(), output.layout());
  copy.write(0, got);
  const auto fails = [&] { return !compare_output(computed, planted, 0).ok(); };
  found.caught_element = least_caught([&](double share) {
    copy.set(worst, values[worst] + share * peak);
    return fails();
  });
  found.caught_overall = least_caught([&](double share) {
    Reals scaled = got;
    for (const int64_t index : graded) scaled[index] *= 1 + share;
    copy.write(0, scaled);
    return fails();
  });
  return found;
}

}  // namespace dnnrepro::sharpness
