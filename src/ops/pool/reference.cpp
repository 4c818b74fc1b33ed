#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "ops/pool/pool.hpp"
#include "ops/pool/windows.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

using ValueAndNoise = std::pair<double, double>;

// `compute` takes an index, and a list that it may use for its terms.
template <class Compute>
Expected each_pooled_element(std::string name, const Ints& shape, Compute compute) {
  Reals values(element_count(shape));
  Reals noise(values.size());
  parallel_for(std::ssize(values), grain_for(200), [&](int64_t first, int64_t last) {
    Reals terms;
    for (int64_t i = first; i < last; ++i) {
      terms.clear();
      std::tie(values[i], noise[i]) = compute(i, terms);
    }
  });
  return Expected::stored(std::move(name), std::move(values), std::move(noise));
}

// One thread, or a series of atomic additions, may add all the terms in a row.
ValueAndNoise pooled_sum(const Reals& terms, DType accumulator) {
  if (terms.size() < 2) return {terms.empty() ? 0 : terms[0], 0};
  Sum sum;
  sum.add(terms);
  if (sum.may_overflow(accumulator)) return {sum.value(), Expected::kUnknowable};
  return {sum.value(),
          std::isfinite(sum.value()) ? sum.noise(accumulator, static_cast<double>(terms.size())) : 0};
}

Reference average_pool_reference(const PoolParams& p, const Tensors& inputs, bool wide) {
  const PoolWindows windows(p);
  const DType accumulator = accumulator_of(p.dtype);
  const Reals x = inputs.at("x").values();
  Reals divisors(element_count(p.y));
  const bool counts_padding = p.mode == "average";
  // The documents give the NaN option for maxima, but do not say that averages are free of it.
  const auto may_skip_nan = [&](double value) { return std::isnan(value) && !p.propagates_nan; };
  Reference reference{each_pooled_element("y", p.y, [&](int64_t window, Reals& terms) -> ValueAndNoise {
    windows.for_inputs_of(window, [&](int64_t input) { terms.push_back(x[input]); });
    const double divisor = divisors[window] =
        counts_padding ? windows.volume() : static_cast<double>(terms.size());
    const auto [sum, noise] = pooled_sum(terms, accumulator);
    if (terms.empty() || noise < 0 || may_skip_nan(sum)) return {sum / divisor, Expected::kUnknowable};
    const double of_parts = wide ? sum_without_zeros(terms).noise_of_parts(p.dtype) : 0;
    return {sum / divisor, (noise + of_parts + unit_roundoff(accumulator) * std::abs(sum)) / divisor};
  })};
  if (!p.backward) return reference;

  const Reals dy = inputs.at("dy").values();
  reference.push_back(each_pooled_element("dx", p.x, [&](int64_t input, Reals& terms) -> ValueAndNoise {
    windows.for_windows_over(input, [&](int64_t window) { terms.push_back(dy[window] / divisors[window]); });
    // Overlapping windows may add to dx in place, which rounds to its type each time.
    const auto [sum, noise] = pooled_sum(terms, p.dtype);
    if (noise < 0 || may_skip_nan(sum)) return {sum, Expected::kUnknowable};
    return {sum, noise + unit_roundoff(accumulator) * std::abs(sum)};
  }));
  return reference;
}

class MaxPooling {
 public:
  MaxPooling(const PoolParams& p, const Tensors& inputs)
      : p_(p),
        windows_(p),
        x_(inputs.at("x").values()),
        dy_(p.backward ? inputs.at("dy").values() : Reals()),
        peaks_(element_count(p.y)) {
    parallel_each(std::ssize(peaks_), grain_for(windows_.volume()),
                  [&](int64_t window) { peaks_[window] = find_peak(window); });
  }

  ValueAndNoise output(int64_t window) const {
    const Peak& peak = peaks_[window];
    if (peak.has_nan && p_.propagates_nan) return {NAN, 0};
    // Where nothing exceeds it, a kernel may return the number that its search starts from.
    if (peak.value == -INFINITY) return {peak.value, Expected::kUnknowable};
    return {peak.value, peak.may_be_flushed ? 0 : Expected::kExact};
  }

  // The value is that of a kernel that picks the first of equal maxima.
  ValueAndNoise gradient(int64_t input, Reals& terms) const {
    bool tied = false;
    bool open = false;
    windows_.for_windows_over(input, [&](int64_t window) {
      const Peak& peak = peaks_[window];
      open = open || peak.has_nan || peak.value == -INFINITY || peak.may_be_flushed ||
             !std::isfinite(dy_[window]);
      tied = tied || (peak.ties > 1 && x_[input] == peak.value);
      if (peak.first == input) terms.push_back(dy_[window]);
    });
    // Overlapping windows may add to dx in place, which rounds to its type each time.
    const auto [sum, noise] = pooled_sum(terms, p_.dtype);
    return {sum, open || noise < 0 ? Expected::kUnknowable : tied ? Expected::kInvariant : noise};
  }

  // No document says which of equal maxima gets a window's gradient, so each may get any share of it.
  bool allows_tied_gradient(int64_t input, double value, const Tensor& dx) const {
    double least = 0;
    double most = 0;
    double magnitudes = 0;
    int64_t terms = 0;
    int64_t last_window = 0;
    windows_.for_windows_over(input, [&](int64_t window) {
      if (x_[input] != peaks_[window].value) return;
      const double share = peaks_[window].ties > 1 ? 0 : dy_[window];
      least += std::min(share, dy_[window]);
      most += std::max(share, dy_[window]);
      magnitudes += std::abs(dy_[window]);
      ++terms;
      last_window = window;
    });
    if (magnitudes >= largest_finite(p_.dtype)) return true;
    const double slack = rounding_bound(magnitudes, terms);
    if (!(value >= least - slack && value <= most + slack)) return false;
    return p_.windows_overlap() || peaks_[last_window].first != input ||
           keeps_gradient(last_window, value, dx);
  }

 private:
  struct Peak {
    double value = -INFINITY;  // of the numbers that are not NaN
    int64_t first = -1;
    int64_t ties = 0;
    bool has_nan = false;
    bool may_be_flushed = false;  // a GPU that takes subnormal numbers for 0 would see other maxima
  };

  Peak find_peak(int64_t window) const {
    const double tiny = smallest_normal(accumulator_of(p_.dtype));
    Peak peak;
    bool has_subnormal = false;
    windows_.for_inputs_of(window, [&](int64_t input) {
      const double value = x_[input];
      if (value > peak.value) std::tie(peak.value, peak.first, peak.ties) = std::tuple(value, input, 0);
      peak.ties += value == peak.value ? 1 : 0;
      peak.has_nan = peak.has_nan || std::isnan(value);
      has_subnormal = has_subnormal || (value != 0 && std::abs(value) < tiny);
    });
    peak.may_be_flushed = has_subnormal && std::abs(peak.value) < tiny;
    return peak;
  }

  // The most that this many roundings to the storage type can do, with a factor of two to spare.
  double rounding_bound(double magnitudes, int64_t terms) const {
    const double tiny = std::max(smallest_step(p_.dtype), smallest_normal(accumulator_of(p_.dtype)));
    return 2 * static_cast<double>(terms) * (unit_roundoff(p_.dtype) * magnitudes + tiny);
  }

  // Between them, a window's maxima get at least its whole gradient. `value` stands for the first one's.
  bool keeps_gradient(int64_t window, double value, const Tensor& dx) const {
    const Peak& peak = peaks_[window];
    double total = value;
    windows_.for_inputs_of(window, [&](int64_t input) {
      if (input != peak.first && x_[input] == peak.value) total += dx.at(input);
    });
    const double whole = std::abs(dy_[window]);
    return !(std::abs(total) < whole - rounding_bound(whole / static_cast<double>(peak.ties), peak.ties));
  }

  PoolParams p_;
  PoolWindows windows_;
  Reals x_;
  Reals dy_;
  std::vector<Peak> peaks_;
};

Reference max_pool_reference(const PoolParams& p, const Tensors& inputs) {
  const auto pooling = std::make_shared<const MaxPooling>(p, inputs);
  Reference reference{
      each_pooled_element("y", p.y, [&](int64_t window, Reals&) { return pooling->output(window); })};
  if (!p.backward) return reference;
  reference.push_back(each_pooled_element(
      "dx", p.x, [&](int64_t input, Reals& terms) { return pooling->gradient(input, terms); }));
  reference.back().holds = [pooling](int64_t input, double value, const Tensors& outputs) {
    return pooling->allows_tied_gradient(input, value, outputs.at("dx"));
  };
  return reference;
}

}  // namespace

Reference PoolOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  const PoolParams p(c);
  return p.takes_maximum() ? max_pool_reference(p, inputs) : average_pool_reference(p, inputs, false);
}

Reference PoolOp::wide_reference(const Case& c, const Tensors& inputs) const {
  const PoolParams p(c);
  return p.takes_maximum() ? Reference() : average_pool_reference(p, inputs, true);
}

ExactData PoolOp::exact_data(const Case& c, const std::string& /*output*/) const {
  const PoolParams p(c);
  return {{{"x", Data::sparse(sparseness_for_exact_sums(PoolWindows(p).volume(), p.dtype))}}};
}

}  // namespace dnnrepro
