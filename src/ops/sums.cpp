#include "ops/sums.hpp"

#include <array>
#include <cmath>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

DNNREPRO_VECTORISED std::pair<double, double> sum_and_magnitudes(std::span<const double> values) {
  constexpr size_t kLanes = 16;
  std::array<double, kLanes> sums{};
  std::array<double, kLanes> magnitudes{};
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += values[i + lane];
      magnitudes[lane] += std::abs(values[i + lane]);
    }
  }
  std::pair<double, double> result;
  for (; i < values.size(); ++i) result = {result.first + values[i], result.second + std::abs(values[i])};
  for (size_t lane = 0; lane < kLanes; ++lane)
    result = {result.first + sums[lane], result.second + magnitudes[lane]};
  return result;
}

}  // namespace

void Sum::add(std::span<const double> values) {
  const auto [sum, sizes] = sum_and_magnitudes(values);
  add({sum, sizes, std::ssize(values)});
}

void Sum::add(const Sum& other) {
  total += other.total;
  magnitudes += other.magnitudes;
  terms += other.terms;
}

double Sum::noise(DType accumulator, bool repetitive, double longest_chain) const {
  const double chain = std::min(static_cast<double>(terms), longest_chain);
  // Terms of mixed sign keep the partial sums small; terms of one sign let them grow along the chain.
  const double growth = repetitive ? magnitudes * chain / 8 : std::abs(value()) * std::sqrt(chain) / 4;
  // Late in a long chain the smallest terms vanish altogether, and always in the same direction.
  const double vanished = std::abs(value()) * std::pow(unit_roundoff(accumulator) * chain, 1.5) / 32;
  return unit_roundoff(accumulator) * (magnitudes / 2 + growth) + vanished +
         static_cast<double>(terms) * smallest_normal(accumulator);
}

bool Sum::may_overflow(DType accumulator) const {
  return std::isfinite(total) && magnitudes > largest_finite(accumulator) / 2;
}

bool is_repetitive(const Tensor& tensor) {
  Reals sample(std::min<int64_t>(tensor.count(), 256));
  tensor.read(0, sample);
  std::erase_if(sample, [](double value) { return std::isnan(value); });
  std::sort(sample.begin(), sample.end());
  const auto distinct = std::unique(sample.begin(), sample.end()) - sample.begin();
  return 4 * distinct <= std::ssize(sample);
}

}  // namespace dnnrepro
