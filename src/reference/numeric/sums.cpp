#include "reference/numeric/sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/hash.hpp"
#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

DNNREPRO_VECTORISED Sum sum_of(std::span<const double> values) {
  constexpr size_t kLanes = 16;
  std::array<double, kLanes> sums{};
  std::array<double, kLanes> magnitudes{};
  std::array<double, kLanes> squares{};
  const auto add = [&](size_t lane, double value) {
    sums[lane] += value;
    magnitudes[lane] += std::abs(value);
    squares[lane] += value * value;
  };
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) add(lane, values[i + lane]);
  }
  for (; i < values.size(); ++i) add(i % kLanes, values[i]);
  const auto total = [](const auto& lanes) { return std::reduce(lanes.begin(), lanes.end()); };
  return {total(sums), total(magnitudes), total(squares), std::ssize(values)};
}

// Whether one of three values, taken from across the block, makes up a 64th of it. In a block of random bf16
// numbers, the commonest makes up a 128th at most.
DNNREPRO_VECTORISED bool repeats_a_term(std::span<const double> values) {
  const size_t size = values.size();
  const std::array probes{values[size / 4], values[size / 2], values[size - 1 - size / 4]};
  std::array<size_t, 3> counts{};
  for (const double value : values) {
    for (size_t i = 0; i < probes.size(); ++i) counts[i] += value == probes[i] && value != 0 ? 1 : 0;
  }
  return std::max({counts[0], counts[1], counts[2]}) > std::max<size_t>(2, size / 64);
}

}  // namespace

void Sum::add(std::span<const double> values) {
  Sum block = sum_of(values);
  if (!values.empty() && repeats_a_term(values)) block.mark_all_repeated();
  add(block);
}

void Sum::add(const Sum& other) {
  total += other.total;
  magnitudes += other.magnitudes;
  squares += other.squares;
  terms += other.terms;
  repeated_magnitudes += other.repeated_magnitudes;
  repeated_terms += other.repeated_terms;
}

double Sum::norm() const {
  // The bounds hold for any terms, and matter where their squares leave the range of a double.
  return terms == 0 ? 0
                    : std::min(magnitudes, std::max(std::sqrt(squares),
                                                    magnitudes / std::sqrt(static_cast<double>(terms))));
}

double Sum::noise(DType accumulator, double longest_chain) const {
  // In float64 the reference's own chains count too.
  const double chain = std::min(static_cast<double>(terms),
                                std::max(longest_chain, accumulator == DType::f64 ? kBlock / 16.0 : 0));
  // Each addition errs by 0.4 roundings of its partial sum. With random signs, those wander as the chain
  // grows.
  const double wandering = norm() * (0.6 + 0.3 * std::sqrt(chain));
  // With one sign they grow steadily, and if the terms repeat, so do the errors.
  const double growing =
      std::max(std::abs(value()) * std::sqrt(chain) / 4,
               repeated_magnitudes * std::min(static_cast<double>(repeated_terms), chain) / 8);
  // Threads may each see one sign, though their sums then cancel.
  const double cancelling = magnitudes / 32;
  // Late in a long chain the smallest terms vanish altogether, and always in the same direction.
  const double vanished = std::abs(value()) * std::pow(unit_roundoff(accumulator) * chain, 1.5) / 32;
  return unit_roundoff(accumulator) * (std::max(wandering, growing) + cancelling) + vanished +
         static_cast<double>(terms) * smallest_normal(accumulator);
}

double Sum::noise_of_parts(DType storage) const {
  const double roundoff = unit_roundoff(storage);
  // Squaring leaves only 0 and 1 as they are, and the type holds every whole number up to 1 / roundoff.
  if (magnitudes == 0 || (magnitudes == squares && magnitudes * roundoff <= 1)) return 0;
  const auto count = static_cast<double>(terms);
  const double size = std::abs(value());
  // Each addition errs by 0.4 roundings of the sum so far, and an unlucky walk is half as far out again.
  const double wandering = 0.6 * std::sqrt(count) * std::hypot(norm() / std::sqrt(2), size / std::sqrt(3));
  const double repeating = repeated_magnitudes * static_cast<double>(repeated_terms) / 8;
  // Terms of one sign are lost altogether once the sum has outgrown them.
  const double lost = size * size / magnitudes * std::pow(roundoff * count, 1.5) / 16;
  return roundoff * wandering + std::min(roundoff * repeating + lost, magnitudes / 2) +
         std::sqrt(count) * smallest_step(storage);
}

Sum sum_in_blocks(std::span<const double> values) {
  Sum sum;
  for (size_t first = 0; first < values.size(); first += kBlock)
    sum.add(values.subspan(first, std::min<size_t>(kBlock, values.size() - first)));
  return sum;
}

Sum sum_without_zeros(std::span<const double> values) {
  Sum sum = sum_in_blocks(values);
  sum.terms -= std::ranges::count(values, 0);
  return sum;
}

// Half of the type's whole numbers are left to chance.
int64_t sparseness_for_exact_sums(double terms, DType storage) {
  return static_cast<int64_t>(std::ceil(2 * terms * unit_roundoff(storage)));
}

bool Sum::may_overflow(DType accumulator) const {
  return std::isfinite(total) && magnitudes > largest_finite(accumulator) / 2;
}

Texture::Texture(const Tensor& tensor) {
  constexpr int64_t kSampled = 1024;
  const bool whole = tensor.count() <= kSampled;
  Reals sample(std::min(tensor.count(), kSampled));
  if (whole) tensor.read(0, sample);
  Random random(0);
  for (int64_t i = 0; !whole && i < kSampled; ++i) {
    const int64_t stretch = tensor.count() / kSampled;
    sample[i] =
        tensor.at(i * stretch + i * (tensor.count() % kSampled) / kSampled + random.between(0, stretch - 1));
  }
  const auto count = static_cast<double>(sample.size());
  std::erase_if(sample, [](double value) { return value == 0 || !std::isfinite(value); });
  if (sample.empty()) return;
  typical = std::sqrt(std::inner_product(sample.begin(), sample.end(), sample.begin(), 0.0) / count);
  lopsided = std::abs(std::reduce(sample.begin(), sample.end())) / count > typical / 4;
  std::sort(sample.begin(), sample.end());
  const auto distinct = std::unique(sample.begin(), sample.end()) - sample.begin();
  // More than 64 values spread their errors as random data does.
  repetitive = distinct <= std::min<int64_t>(std::ssize(sample) / 4, 64);
}

}  // namespace dnnrepro
