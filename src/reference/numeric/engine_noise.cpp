#include "reference/numeric/engine_noise.hpp"

#include <cmath>

namespace dnnrepro {
namespace {

// The constants of a Winograd transform, and so its errors, grow fast with its tile. 5x5 filters get the
// largest tile whatever the note says. These are 1.5 times the measured root mean squares.
double winograd_growth(int tile, const Ints& kernel) {
  return tile > 6 || kernel == Ints{5, 5} ? 260 : tile > 4 ? 3 : 0.7;
}

}  // namespace

ProductNoise::ProductNoise(Problem problem, const EngineNotes& notes, const Texture& left,
                           const Texture& right)
    : problem_(std::move(problem)),
      notes_(notes),
      held_in_(narrows_to_f16(notes, problem_.storage) ? DType::f16 : problem_.storage),
      narrows_(problem_.storage == DType::f32 && (notes.tensor_cores || notes.converts_inputs)),
      repetitive_(left.repetitive && right.repetitive),
      // A few values' rounding errors cancel where the other tensor's signs are random, and add up elsewhere.
      coherent_(repetitive_ || (left.repetitive && right.lopsided) || (right.repetitive && left.lopsided)),
      typical_norm_(left.typical * right.typical * std::sqrt(problem_.terms)) {
  if (held_in_ != problem_.storage) underflow_ = smallest_step(held_in_) / 4 * (left.typical + right.typical);
}

double ProductNoise::operator()(Sum products) const {
  if (repetitive_) products.mark_all_repeated();
  const DType accumulator = problem_.accumulator;
  const double storing = unit_roundoff(problem_.storage);
  const auto terms = static_cast<double>(products.terms);
  const double size = coherent_ ? products.magnitudes : products.norm() + std::abs(products.value());
  // One thread may add all the terms in a row, and the worst of those walks strays twice as far as most.
  const bool transforms = notes_.fft != (notes_.winograd_tile > 0);  // both stand for "any engine"
  double noise =
      transforms ? products.noise(accumulator, problem_.images) : 2 * products.noise(accumulator, terms);
  // Where two tiles overlap, one's part may already have been stored.
  if (problem_.tiles_overlap && !transforms) noise += storing * size / 5;
  if (narrows_) noise += kTf32Roundoff * size;  // both operands are rounded, or cut off
  noise += underflow_ * (coherent_ ? terms : std::sqrt(terms));
  if (held_in_ != problem_.storage) noise += smallest_step(held_in_) / 2;
  // Tensor cores cut each term off instead of rounding it, so the sum shrinks in step with their number: by
  // up to a 30th of a rounding for each where signs are random, and a 9th where they agree.
  if (notes_.tensor_cores)
    noise += unit_roundoff(accumulator) * terms * (products.norm() / 32 + std::abs(products.value()) / 12);
  if (notes_.reduces_in_storage_type) {
    const auto parts = static_cast<double>(std::max<int64_t>(problem_.partial_sums, 2));
    noise += storing * size * std::max(std::sqrt(parts) / 6, repetitive_ ? parts / 8 : 0);
  }
  if (problem_.parts) {
    // Any transform may have been used, and may keep its results in that type too.
    const bool is_narrow = unit_roundoff(*problem_.parts) > unit_roundoff(accumulator);
    return noise + products.noise_of_parts(*problem_.parts) + of_fft(products) +
           (problem_.suits_winograd ? of_winograd(products, 6) : 0) +
           (is_narrow ? unit_roundoff(*problem_.parts) * transform_scale(products) : 0);
  }
  return noise + (notes_.winograd_tile > 0 ? of_winograd(products, notes_.winograd_tile)
                  : notes_.fft             ? of_fft(products)
                                           : 0);
}

bool ProductNoise::may_overflow(const Sum& products) const {
  if (products.may_overflow(problem_.accumulator)) return true;
  if (held_in_ == problem_.storage && !notes_.reduces_in_storage_type) return false;
  // Partial sums wander as far as a few times the terms' norm from the straight way to their total.
  const double furthest = std::min(products.magnitudes, std::abs(products.value()) + 3 * products.norm());
  return is_real(held_in_) && furthest > largest_finite(held_in_);
}

// A transform mixes neighbours, so an element's error follows the tensors' scale, not its own terms.
double ProductNoise::transform_scale(const Sum& products) const {
  return std::max(1.5 * products.norm(), typical_norm_);
}

double ProductNoise::of_fft(const Sum& products) const {
  return unit_roundoff(problem_.accumulator) * std::max(3.0, std::log2(problem_.positions) / 2.5) *
         std::max(transform_scale(products), std::abs(products.value()));
}

double ProductNoise::of_winograd(const Sum& products, int tile) const {
  const double rounding = unit_roundoff(problem_.accumulator);
  const double growth = winograd_growth(tile, problem_.kernel);
  // Tensor cores take the transformed operands in a narrow type. Hopper has no such engine, so this is an
  // estimate.
  const double operands = narrows_              ? kTf32Roundoff
                          : notes_.tensor_cores ? unit_roundoff(problem_.storage)
                                                : 0;
  return (growth * rounding * std::sqrt(600 + problem_.terms) + std::clamp(growth, 1.5, 5.0) * operands) *
         transform_scale(products);
}

}  // namespace dnnrepro
