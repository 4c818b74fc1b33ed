#include "ops/rnn/rounding.hpp"

#include <cmath>

#include "base/hash.hpp"
#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

// A smaller disturbance would itself be rounded away.
constexpr double kLeastError = 0x1p-51;
// Errors of the sigmoid and tanh, in roundings of the accumulator. The persistent kernels approximate them.
constexpr double kActivationRoundings = 2;
constexpr double kPersistentActivationRoundings = 64;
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

}  // namespace

RoundingArithmetic::RoundingArithmetic(const Case& c, uint64_t trial, bool repetitive)
    : key_(random_bits(trial, 0)), repetitive_(repetitive), storage_(c.dtype()) {
  if (storage_ == DType::f32 && c.is("math", "allow_conversion")) storage_ = DType::f16;
  if (storage_ == DType::f32 ? !c.is("math", "fma") : storage_ != c.dtype()) operand_error_ = kTf32Roundoff;
  storage_error_ = std::max(unit_roundoff(storage_), kLeastError);
  accumulator_error_ = std::max(unit_roundoff(accumulator_of(storage_)), kLeastError);
  activation_error_ =
      accumulator_error_ * (c.is("algo", "standard") ? kActivationRoundings : kPersistentActivationRoundings);
}

void RoundingArithmetic::product(const Product& p) const {
  multiply(p);
  const auto depth = static_cast<double>(p.depth);
  const double error = accumulator_error_ * (1 + (repetitive_ ? depth / 4 : std::sqrt(depth) / 2));
  const double split_error = p.depth >= kShortestSplitProduct ? storage_error_ : 0;
  parallel_for(p.rows, grain_for(4 * static_cast<double>(p.columns)), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const std::span<double> values(p.out + row * p.out_stride, p.columns);
      disturb(values, key_ + 1, error,
              (error + split_error) * typical_size(values));  // partial sums outgrow a small result
      store(values);
    }
  });
}

void RoundingArithmetic::as_operand(std::span<double> values) const {
  if (operand_error_ > 0)
    disturb(values, key_ + 2, operand_error_, storage_ == DType::f16 ? smallest_step(storage_) : 0);
}

void RoundingArithmetic::store(std::span<double> values) const {
  const double largest = largest_finite(storage_) / 2;
  if (std::any_of(values.begin(), values.end(),
                  [&](double v) { return std::abs(v) > largest && !std::isinf(v); }))
    overflowed_ = true;
  disturb(values, key_ + 3, storage_error_,
          storage_ == DType::f16 ? smallest_step(storage_) : smallest_normal(storage_));
}

void RoundingArithmetic::activated(std::span<double> values) const {
  disturb(values, key_ + 4, 0, activation_error_);
}

double RoundingArithmetic::slope(double distance, double scale) const {
  // This near the corner the GPU may be on either side, so every such unit is disturbed,
  // not only a chance few.
  const double reach = 6 * std::max({storage_error_, operand_error_, 16 * accumulator_error_}) * scale;
  return std::abs(distance) < reach ? 0.5 : Arithmetic::slope(distance, scale);
}

}  // namespace dnnrepro
