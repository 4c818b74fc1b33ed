#pragma once

#include <algorithm>
#include <cmath>

#include "reference/numeric/expected.hpp"

namespace dnnrepro {

// How far an output may be from the reference. These numbers are the same for every op and case.
class Limits {
 public:
  static constexpr double kElementGate = 8;  // floors, for any one element
  static constexpr double kSpreadGate = 3;   // floors, for the root mean square of a large tensor
  static constexpr double kSpikeGate = 4;

  Limits(const Expected& expected, DType storage)
      : spike_(expected.spike),
        tail_(expected.tail),
        ceiling_(expected.ceiling),
        roundoff_(0.6 * unit_roundoff(storage)),
        largest_(largest_finite(storage)),
        tiniest_(storage != DType::bf16 && size_of(storage) <= 2 && is_real(storage)
                     ? smallest_step(storage)
                     : smallest_normal(accumulator_of(storage))) {}

  // What rounding alone does to an element: the op's noise, and then storing it.
  double floor(double value, double noise) const { return noise + roundoff_ * std::abs(value) + tiniest_; }
  double element(double value, double noise) const {
    return std::min(kElementGate * floor(value, tail_ * noise) + kSpikeGate * spike_, ceiling_);
  }
  // The limit on the root mean square of error / floor. It is wider for few elements, whose errors average
  // out less. For one element it is about that element's own limit.
  double spread(double count, double mean_floor) const {
    return kSpreadGate +
           (tail_ * kElementGate - kSpreadGate + kSpikeGate * spike_ / mean_floor) / std::sqrt(count);
  }
  // Whether a value within the limit is too large to store, so that infinity is right.
  bool may_overflow(double value, double limit) const { return std::abs(value) + limit >= largest_; }

 private:
  double spike_;
  double tail_;
  double ceiling_;
  double roundoff_;
  double largest_;
  double tiniest_;
};

}  // namespace dnnrepro
