#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "ops/softmax/softmax.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// The CUDA guide allows __expf 2 units in the last place, and one more for each unit of its argument.
double exponential_roundings(double argument) { return std::isfinite(argument) ? 2 + std::abs(argument) : 0; }

// One row of a softmax, with buffers that serve row after row.
class SoftmaxRow {
 public:
  SoftmaxRow(const SoftmaxParams& p, bool wide)
      : values(p.length),
        noise(p.length),
        p_(p),
        accumulator_(accumulator_of(p.dtype)),
        roundoff_(unit_roundoff(accumulator_)),
        wide_(wide),
        terms_(p.length) {}

  // Sets `values` and `noise` to those of y.
  void forward(const Reals& x) {
    const double top = *std::max_element(x.begin(), x.end());
    for (size_t i = 0; i < x.size(); ++i) terms_[i] = std::exp(x[i] - top);
    const Sum sum = sum_in_blocks(terms_);
    const double total = sum.value();
    const double shift = p_.is_fast ? 0 : top;
    double total_error = noise_of(sum) / total;  // relative
    for (size_t i = 0; i < x.size(); ++i)
      total_error += roundoff_ * exponential_roundings(x[i] - shift) * terms_[i] / total;
    const double kernels_total = total * std::exp(top - shift);
    const double log_total = std::log(total);
    for (size_t i = 0; i < x.size(); ++i) {
      if (p_.is_log) {
        values[i] = x[i] - top - log_total;
        // A kernel may add the maximum to the logarithm before it subtracts them.
        noise[i] = total_error + roundoff_ * (2 + std::abs(top) + 2 * log_total + std::abs(values[i]));
      } else {
        values[i] = terms_[i] / total;
        noise[i] = values[i] * (total_error + roundoff_ * exponential_roundings(x[i] - shift)) +
                   smallest_normal(accumulator_) / kernels_total;
      }
    }
    // The total is NaN if the row holds a NaN or +inf, or only -inf. No document says what cuDNN gives then.
    knowable_ = std::isfinite(total) && (!p_.is_fast || fits_unshifted(kernels_total));
    if (!knowable_) std::fill(noise.begin(), noise.end(), Expected::kUnknowable);
  }

  // Turns `values` and `noise` from those of y into those of dx. cuDNN starts from the y that it stored.
  void backward(const Reals& dy) {
    const Sum sum = p_.is_log ? log_backward(dy) : plain_backward(dy);
    if (!knowable_ || !std::isfinite(sum.value()) || sum.may_overflow(accumulator_))
      std::fill(noise.begin(), noise.end(), Expected::kUnknowable);
  }

  Reals values;
  Reals noise;

 private:
  // One thread may add up a whole row.
  double noise_of(const Sum& sum) const {
    return sum.noise(accumulator_, static_cast<double>(p_.length)) +
           (wide_ ? sum_without_zeros(terms_).noise_of_parts(p_.dtype) : 0);
  }

  // The fast algorithm may overflow or underflow, and may keep its exponentials in the storage type.
  bool fits_unshifted(double total) const {
    return total < largest_finite(p_.dtype) / 8 &&
           total > static_cast<double>(p_.length) * smallest_normal(p_.dtype);
  }

  double stored_noise(size_t i) const {
    return noise[i] + 0.6 * unit_roundoff(p_.dtype) * std::abs(values[i]) +
           std::max(smallest_step(p_.dtype) / 2, smallest_normal(accumulator_));
  }

  // dx = y (dy - sum(y dy))
  Sum plain_backward(const Reals& dy) {
    double squared_errors = 0;
    double storing_error = 0;  // equal elements of y round alike, so these need not cancel
    double least_share = 1;    // the relative error that all of y may have in common
    for (size_t i = 0; i < dy.size(); ++i) {
      terms_[i] = values[i] * dy[i];
      squared_errors += std::pow(stored_noise(i) * dy[i], 2);
      storing_error += (round_to(p_.dtype, values[i]) - values[i]) * dy[i];
      if (values[i] > 0) least_share = std::min(least_share, noise[i] / values[i]);
    }
    const Sum sum = sum_in_blocks(terms_);
    const double mean = sum.value();
    const double mean_noise =
        noise_of(sum) + std::sqrt(squared_errors) + std::abs(storing_error) + least_share * std::abs(mean);
    for (size_t i = 0; i < dy.size(); ++i) {
      noise[i] = stored_noise(i) * std::abs(dy[i] - mean) +
                 values[i] * (mean_noise + roundoff_ * (std::abs(dy[i]) + std::abs(mean)));
      values[i] *= dy[i] - mean;
    }
    return sum;
  }

  // dx = dy - exp(y) sum(dy)
  Sum log_backward(const Reals& dy) {
    terms_ = dy;
    const Sum sum = sum_in_blocks(terms_);
    const double total = sum.value();
    const double total_noise = noise_of(sum);
    for (size_t i = 0; i < dy.size(); ++i) {
      const double share = std::exp(values[i]);
      const double error = stored_noise(i) + roundoff_ * exponential_roundings(values[i]);
      const double share_noise =
          std::isinf(values[i]) ? 0 : std::exp(std::min(values[i] + error, 1.0)) - share;
      noise[i] = (share_noise + roundoff_ * share) * std::abs(total) + share * total_noise +
                 roundoff_ * std::abs(dy[i]);
      values[i] = dy[i] - share * total;
    }
    return sum;
  }

  const SoftmaxParams& p_;
  DType accumulator_;
  double roundoff_;
  bool wide_;
  Reals terms_;
  bool knowable_ = true;
};

Reference softmax_reference(const Case& c, const Tensors& inputs, bool wide) {
  const SoftmaxParams p(c);
  const Reals x = inputs.at("x").values();
  const Reals dy = p.backward ? inputs.at("dy").values() : Reals();
  Reals y(x.size());
  Reals y_noise(x.size());
  Reals dx(dy.size());
  Reals dx_noise(dy.size());
  parallel_for(p.rows(), grain_for(100 * static_cast<double>(p.length)), [&](int64_t first, int64_t last) {
    SoftmaxRow row(p, wide);
    Reals gathered(p.length);
    for (int64_t number = first; number < last; ++number) {
      const int64_t start = number / p.positions * p.positions * p.length + number % p.positions;
      const auto gather = [&](const Reals& tensor) -> const Reals& {
        for (int64_t i = 0; i < p.length; ++i) gathered[i] = tensor[start + i * p.positions];
        return gathered;
      };
      const auto scatter = [&](Reals& values, Reals& noise) {
        for (int64_t i = 0; i < p.length; ++i) {
          values[start + i * p.positions] = row.values[i];
          noise[start + i * p.positions] = row.noise[i];
        }
      };
      row.forward(gather(x));
      scatter(y, y_noise);
      if (!p.backward) continue;
      row.backward(gather(dy));
      scatter(dx, dx_noise);
    }
  });
  Reference reference{Expected::stored("y", std::move(y), std::move(y_noise))};
  if (p.backward) reference.push_back(Expected::stored("dx", std::move(dx), std::move(dx_noise)));
  return reference;
}

}  // namespace

Reference SoftmaxOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  return softmax_reference(c, inputs, false);
}

Reference SoftmaxOp::wide_reference(const Case& c, const Tensors& inputs) const {
  return softmax_reference(c, inputs, true);
}

ExactData SoftmaxOp::exact_data(const Case& c, const std::string& output) const {
  constexpr double kWeighsNothing = -1000;  // its exponential is 0 even in f64
  const int64_t one_in = sparseness_for_short_sums(static_cast<double>(SoftmaxParams(c).length));
  ExactData exact{{{"x", Data::sparse(one_in, kWeighsNothing)}}};
  if (output == "dx") exact.data["dy"] = Data::sparse(c.is("algo", "log") ? one_in : 1);
  return exact;
}

}  // namespace dnnrepro
