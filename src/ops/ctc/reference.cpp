#include <cmath>

#include "base/parallel.hpp"
#include "ops/ctc/ctc.hpp"

namespace dnnrepro {
namespace {

constexpr double kImpossible = -INFINITY;
// With this much noise in the logarithms, an occupancy's limit is a quarter of its value.
constexpr double kBlurringNoise = 0.03;

double log_add(double a, double b, double c) {
  const double top = std::max({a, b, c});
  if (top == kImpossible) return a + b + c;
  return top + std::log(std::exp(a - top) + std::exp(b - top) + std::exp(c - top));
}

// Some hundred threads each add their share of the classes in a row, and a tree adds up the rest.
double softmax_roundings(int64_t classes) { return 4 + std::log2(classes) + std::sqrt(classes) / 32; }

// One sample. Its states are its labels with a blank before, between and after them.
struct Alignment {
  Ints states;
  int64_t steps = 0;
  bool feasible = true;
  double log_likelihood = 0;
  double noise = 0;  // of every logarithm in the recursions
  Reals tops;        // [steps]: the largest logit, kept apart so that a large one costs no digits
  Reals log_sums;    // [steps]
  Reals occupancy;   // [steps, states]: the share of the likelihood that passes through each

  int64_t width() const { return std::ssize(states); }
  bool may_skip_to(int64_t state) const {
    return state >= 2 && state < width() && states[state] != states[state - 2];
  }
};

// [steps, states] of log-probabilities.
Reals emissions(Alignment& a, const Tensor& x, int64_t sample, bool logits) {
  const int64_t classes = x.shape()[2];
  Reals row(classes);
  Reals result(a.steps * a.width());
  a.tops = a.log_sums = Reals(a.steps);
  for (int64_t t = 0; t < a.steps; ++t) {
    x.read((t * x.shape()[1] + sample) * classes, row);
    double& top = a.tops[t];
    double& log_sum = a.log_sums[t];
    if (logits) {
      top = *std::max_element(row.begin(), row.end());
      long double sum = 0;
      for (const double value : row) sum += std::exp(value - top);
      log_sum = std::log(static_cast<double>(sum));
    }
    for (int64_t s = 0; s < a.width(); ++s)
      result[t * a.width() + s] = logits ? row[a.states[s]] - top - log_sum : std::log(row[a.states[s]]);
  }
  return result;
}

void run_recursions(Alignment& a, const Reals& emitted, bool gradient) {
  const int64_t width = a.width();
  Reals& alpha = a.occupancy;
  alpha.assign(emitted.size(), kImpossible);
  std::copy_n(emitted.begin(), std::min<int64_t>(2, width), alpha.begin());
  for (int64_t t = 1; t < a.steps; ++t) {
    const double* before = &alpha[(t - 1) * width];
    for (int64_t s = 0; s < width; ++s) {
      alpha[t * width + s] = emitted[t * width + s] + log_add(before[s], s > 0 ? before[s - 1] : kImpossible,
                                                              a.may_skip_to(s) ? before[s - 2] : kImpossible);
    }
  }
  a.log_likelihood = log_add(alpha.back(), width > 1 ? alpha[alpha.size() - 2] : kImpossible, kImpossible);
  if (!gradient) return;
  Reals beta(width + 2, kImpossible);  // of the steps after t
  std::fill(beta.begin() + std::max<int64_t>(width - 2, 0), beta.begin() + width, 0.0);
  for (int64_t t = a.steps - 1; t >= 0; --t) {
    for (int64_t s = 0; s < width; ++s) {
      alpha[t * width + s] = std::exp(alpha[t * width + s] + beta[s] - a.log_likelihood);
      beta[s] += emitted[t * width + s];
    }
    for (int64_t s = 0; s < width; ++s)
      beta[s] = log_add(beta[s], beta[s + 1], a.may_skip_to(s + 2) ? beta[s + 2] : kImpossible);
  }
}

// Each step rounds a logarithm as large as the cost. The errors wander, except where a step repeats an
// earlier one's numbers: then they pile up.
double recursion_noise(const Alignment& a, const Reals& emitted, double roundoff, int64_t classes) {
  const double one_step = roundoff * (0.6 * std::abs(a.log_likelihood) + softmax_roundings(classes));
  Reals blanks;
  for (int64_t t = 0; t < a.steps; ++t) blanks.push_back(std::nearbyint(emitted[t * a.width()] / one_step));
  std::sort(blanks.begin(), blanks.end());
  double squares = 0;
  for (auto it = blanks.begin(); it != blanks.end();) {
    const auto end = std::upper_bound(it, blanks.end(), *it);
    squares += std::pow(static_cast<double>(end - it), 2);
    it = end;
  }
  return one_step * std::sqrt(squares);
}

std::vector<Alignment> align_all(const Case& c, const Tensors& inputs) {
  const Tensor& x = inputs.at("x");
  const Reals labels = inputs.at("labels").values();
  const Reals label_lengths = inputs.at("label_lengths").values();
  const Reals input_lengths = inputs.at("input_lengths").values();
  std::vector<Alignment> samples(label_lengths.size());
  size_t next_label = 0;
  for (size_t n = 0; n < samples.size(); ++n) {
    Alignment& a = samples[n];
    a.steps = static_cast<int64_t>(input_lengths[n]);
    a.states.assign(2 * static_cast<size_t>(label_lengths[n]) + 1, 0);
    int64_t needed = 0;
    for (int64_t s = 1; s < a.width(); s += 2) {
      a.states[s] = static_cast<int64_t>(labels[next_label++]);
      needed += s > 1 && !a.may_skip_to(s) ? 2 : 1;
    }
    a.feasible = needed <= a.steps;
  }
  const bool logits = c.is("input", "logits");
  const bool gradient = c.is("pass", "backward");
  const double roundoff = unit_roundoff(accumulator_of(c.dtype()));
  const int64_t grain = grain_for(20.0 * static_cast<double>(x.shape()[0] * x.shape()[2]));
  parallel_each(std::ssize(samples), grain, [&](int64_t n) {
    Alignment& a = samples[n];
    if (!a.feasible || a.steps == 0) return;
    const Reals emitted = emissions(a, x, n, logits);
    run_recursions(a, emitted, gradient);
    a.noise = std::isfinite(a.log_likelihood) ? recursion_noise(a, emitted, roundoff, x.shape()[2]) : 0;
  });
  return samples;
}

// By a logit, the gradient is its probability less its class's occupancy. By a probability, it is minus the
// occupancy over that probability.
struct GradientRows {
  std::shared_ptr<const std::vector<Alignment>> samples;
  Tensor x;
  bool logits;
  double infeasible_noise;
  double padding_noise;

  void operator()(int64_t first, std::span<double> values, std::span<double> noise) const {
    const int64_t classes = x.shape()[2];
    x.read(first, values);
    for (int64_t done = 0; done < std::ssize(values);) {
      const int64_t column = (first + done) % classes;
      const int64_t length = std::min(classes - column, std::ssize(values) - done);
      row((first + done) / classes, column, values.subspan(done, length), noise.subspan(done, length));
      done += length;
    }
  }

  void row(int64_t number, int64_t column, std::span<double> values, std::span<double> noise) const {
    const Alignment& a = (*samples)[number % x.shape()[1]];
    const int64_t t = number / x.shape()[1];
    if (t >= a.steps || !a.feasible || !std::isfinite(a.log_likelihood)) {
      std::fill(values.begin(), values.end(), 0.0);
      std::fill(noise.begin(), noise.end(),
                t >= a.steps  ? padding_noise
                : !a.feasible ? infeasible_noise
                              : Expected::kUndefined);
      return;
    }
    const double roundoff = unit_roundoff(accumulator_of(x.type()));
    const double softmax_error = roundoff * softmax_roundings(x.shape()[2]);
    const Reals probabilities = logits ? Reals() : Reals(values.begin(), values.end());
    for (size_t k = 0; k < values.size(); ++k) {
      values[k] = logits ? std::exp(values[k] - a.tops[t] - a.log_sums[t]) : 0;
      noise[k] = softmax_error * values[k] + roundoff / 4;
    }
    for (int64_t s = 0; s < a.width(); ++s) {
      const int64_t k = a.states[s] - column;
      if (k < 0 || k >= std::ssize(values)) continue;
      const double share = a.occupancy[t * a.width() + s] / (logits ? 1 : probabilities[k]);
      values[k] -= share;
      // Past this, the noise in the exponent can move any occupancy anywhere.
      noise[k] = a.noise > 0.25 || !std::isfinite(share) ? Expected::kUnknowable
                                                         : noise[k] + share * std::expm1(4 * a.noise) / 4;
    }
  }
};

}  // namespace

Reference CtcOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  const auto samples = std::make_shared<const std::vector<Alignment>>(align_all(c, inputs));
  Reals costs;
  Reals noise;
  for (const Alignment& a : *samples) {
    costs.push_back(a.feasible ? 0 - a.log_likelihood : 0);  // 0 is cuDNN's convention for an infinite cost
    noise.push_back(a.log_likelihood == kImpossible ? Expected::kUndefined : a.noise);
  }
  Reference reference{Expected::stored("cost", std::move(costs), std::move(noise))};
  if (c.is("pass", "backward")) {
    reference.push_back(
        {"dx", GradientRows{samples, inputs.at("x"), c.is("input", "logits"),
                            c.is("infeasible", "zero") ? Expected::kExact : Expected::kUntouched,
                            c.is("padding_gradient", "zero") ? Expected::kExact : Expected::kUndefined}});
    const auto blurred =
        std::ranges::count_if(*samples, [](const Alignment& a) { return a.noise > kBlurringNoise; });
    if (2 * blurred > std::ssize(*samples))
      reference.back().doubt =
          "rounding in sums as large as these costs could move it by a quarter of its value or more";
  }
  return reference;
}

}  // namespace dnnrepro
