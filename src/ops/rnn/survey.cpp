#include "ops/rnn/survey.hpp"

#include <cmath>

#include "base/hash.hpp"
#include "ops/rnn/cells.hpp"

namespace dnnrepro {
namespace {

// A smaller disturbance would itself be rounded away.
constexpr double kLeastError = 0x1p-52;
// Errors of the sigmoid and tanh, in roundings of the accumulator. The persistent kernels approximate them.
constexpr double kActivationRoundings = 2;
constexpr double kPersistentActivationRoundings = 64;
// A unit's input errs by about one rounding of its terms, so six are out of reach.
constexpr double kCornerReach = 6;

}  // namespace

RnnPrecision::RnnPrecision(const Case& c)
    : storage(c.dtype() == DType::f32 && c.is("math", "allow_conversion") ? DType::f16 : c.dtype()),
      storage_error(std::max(unit_roundoff(storage), kLeastError)),
      accumulator_error(std::max(unit_roundoff(accumulator_of(storage)), kLeastError)),
      activation_error(accumulator_error *
                       (c.is("algo", "standard") ? kActivationRoundings : kPersistentActivationRoundings)) {
  if (c.dtype() == DType::f32 && !c.is("math", "fma")) operand_error = kTf32Roundoff;
}

// Only the last layer's ReLUs show in y.
std::optional<double> Survey::observed_output(int64_t place) const {
  const Ints at =
      coordinates_of(place / kCornersPerUnit, {shape_.runs(), shape_.time * shape_.batch, shape_.hidden});
  const int64_t direction = at[0] - (shape_.runs() - shape_.directions);
  if (y_ == nullptr || shape_.cell != Cell::relu || direction < 0) return std::nullopt;
  return y_->at((at[1] * shape_.directions + direction) * shape_.hidden + at[2]);
}

// What is too small for the storage type becomes 0, whatever its terms.
double Survey::reach(double error, double scale) const {
  const DType type = precision_.storage;
  return kCornerReach *
         (roundings_ * error * scale + (type == DType::f16 ? smallest_step(type) : smallest_normal(type)));
}

double Survey::slope(int64_t place, double distance, double scale) const {
  const double exact = Arithmetic::slope(place, distance, scale);
  if (!(std::abs(distance) < reach(precision_.largest_error(), scale))) return exact;
  const std::optional<double> output = observed_output(place);
  // An input of exactly 0 may take either slope, and gives the same y as one below 0. A sum comes to exactly
  // 0 by its own rounding; that of TF32 operands hardly ever takes it there.
  const bool may_be_zero = output == 0.0 && std::abs(distance) < reach(precision_.sum_error(), scale) / 2;
  const Corner corner{output ? Arithmetic::slope(place, *output, scale) : exact, output && !may_be_zero};
  const std::lock_guard lock(mutex_);
  corners_[place] = corner;
  unsettled_ = unsettled_ || !corner.settled;
  exactly_at_corner_ = exactly_at_corner_ || (distance == 0 && !corner.settled);
  return corner.slope;
}

const Survey::Corner* Survey::near_corner(int64_t place, double distance, double scale) const {
  if (std::abs(distance) > 4 * reach(precision_.largest_error(), scale)) return nullptr;
  const auto found = corners_.find(place);
  return found == corners_.end() ? nullptr : &found->second;
}

double Survey::gate_roundoff() const { return shape_.cell == Cell::relu ? 0 : precision_.largest_error(); }

void Survey::gate_may_flip(int64_t sequence) const {
  const std::lock_guard lock(mutex_);
  flipping_.insert(sequence);
}

double CornerArithmetic::slope(int64_t place, double distance, double scale) const {
  const Survey::Corner* corner = survey_.near_corner(place, distance, scale);
  if (corner == nullptr) return Arithmetic::slope(place, distance, scale);
  // Unequal sizes keep two corners from cancelling exactly.
  const double fraction = 2 * random_fraction(trial_, place) - 1;
  return corner->slope + (corner->settled ? 0 : fraction + std::copysign(0.5, fraction));
}

}  // namespace dnnrepro
