#include "ops/rnn/rounding.hpp"

#include <cmath>
#include <numbers>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// cuBLAS splits a long product into parts, and may keep each in the storage type.
constexpr int64_t kShortestSplitProduct = 512;

DNNREPRO_VECTORISED void disturb(std::span<double> values, uint64_t key, double relative, double absolute) {
  for (double& value : values) {
    const double amount = (2 * random_fraction(key, std::bit_cast<uint64_t>(value)) - 1) *
                          (relative * std::abs(value) + absolute);
    value += value != 0 && std::abs(value) <= DBL_MAX ? amount : 0;
  }
}

double typical_size(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::abs(value) <= DBL_MAX ? std::abs(value) : 0;
  return sum / static_cast<double>(values.size());
}

// The same product, of a function of each factor.
template <class Function>
Reals product_of(const Product& p, Function function) {
  const auto mapped = [&](const MatrixView& view, int64_t rows, int64_t columns, Reals& values) {
    if (view.transposed) std::swap(rows, columns);
    values.resize(rows * columns);
    for (int64_t row = 0; row < rows; ++row) {
      const double* first = view.data + row * view.stride;
      std::transform(first, first + columns, values.begin() + row * columns, function);
    }
    return MatrixView{values.data(), columns, view.transposed};
  };
  Reals left;
  Reals right;
  Reals out(p.rows * p.columns);
  multiply({out.data(), p.columns, mapped(p.left, p.rows, p.depth, left),
            mapped(p.right, p.depth, p.columns, right), p.rows, p.depth, p.columns});
  return out;
}

}  // namespace

RoundingArithmetic::RoundingArithmetic(const Case& c, const Survey& survey, uint64_t trial, bool repetitive,
                                       bool in_parts)
    : key_(random_bits(trial, 0)),
      repetitive_(repetitive),
      in_parts_(in_parts),
      precision_(c),
      survey_(survey) {}

void RoundingArithmetic::disturb_by_parts(const Product& p) const {
  const Reals magnitudes = product_of(p, [](double v) { return std::abs(v); });
  const Reals squares = product_of(p, [](double v) { return v * v; });
  const Reals terms = product_of(p, [](double v) { return v != 0 ? 1.0 : 0.0; });
  parallel_each(p.rows * p.columns, grain_for(64), [&](int64_t i) {
    double& value = p.out[i / p.columns * p.out_stride + i % p.columns];
    if (!std::isfinite(magnitudes[i])) return;
    Sum sum{value, magnitudes[i], squares[i], static_cast<int64_t>(terms[i])};
    if (repetitive_) sum.mark_all_repeated();
    // An even spread reaches this far, if the noise is its standard deviation.
    disturb({&value, 1}, key_ + 5, 0, std::numbers::sqrt3 * sum.noise_of_parts(precision_.storage));
  });
}

void RoundingArithmetic::product(const Product& p) const {
  multiply(p);
  if (in_parts_) disturb_by_parts(p);
  const auto depth = static_cast<double>(p.depth);
  const double error = precision_.accumulator_error * (0.5 + (repetitive_ ? depth : std::sqrt(depth)) / 4);
  const double split_error = p.depth >= kShortestSplitProduct ? precision_.storage_error : 0;
  parallel_each(p.rows, grain_for(4 * static_cast<double>(p.columns)), [&](int64_t row) {
    const std::span<double> values(p.out + row * p.out_stride, p.columns);
    // Partial sums outgrow a small result.
    disturb(values, key_ + 1, error, (error + split_error) * typical_size(values));
    store(values);
  });
}

void RoundingArithmetic::as_operand(std::span<double> values) const {
  if (precision_.operand_error > 0)
    disturb(values, key_ + 2, precision_.operand_error,
            precision_.storage == DType::f16 ? smallest_step(precision_.storage) : 0);
}

void RoundingArithmetic::store(std::span<double> values) const {
  const double largest = largest_finite(precision_.storage) / 2;
  if (std::any_of(values.begin(), values.end(),
                  [&](double v) { return std::abs(v) > largest && !std::isinf(v); }))
    overflowed_ = true;
  disturb(values, key_ + 3, precision_.storage_error,
          precision_.storage == DType::f16 ? smallest_step(precision_.storage)
                                           : smallest_normal(precision_.storage));
}

void RoundingArithmetic::activated(std::span<double> values) const {
  disturb(values, key_ + 4, 0, precision_.activation_error);
}

// It may be worked out in float, with a subtraction and a division, even for f64, and then stored. It is one
// number, so each trial takes its whole error.
double RoundingArithmetic::dropout_scale(double exact) const {
  const double error = 2 * unit_roundoff(DType::f32) + precision_.storage_error;
  return exact * (key_ % 2 == 0 ? 1 + error : 1 - error);
}

// Near a corner it takes the survey's side, since what going over does is measured apart.
double RoundingArithmetic::slope(int64_t place, double distance, double scale) const {
  const Survey::Corner* corner = survey_.near_corner(place, distance, scale);
  return corner != nullptr ? corner->slope : Arithmetic::slope(place, distance, scale);
}

}  // namespace dnnrepro
