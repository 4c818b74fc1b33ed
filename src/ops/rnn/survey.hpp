#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "ops/rnn/arithmetic.hpp"
#include "ops/rnn/rnn.hpp"

namespace dnnrepro {

// The relative errors of a case's arithmetic on a GPU.
struct RnnPrecision {
  explicit RnnPrecision(const Case& c);

  DType storage;
  double storage_error;
  double operand_error = 0;
  double accumulator_error;
  double activation_error;

  double sum_error() const { return std::max(storage_error, 16 * accumulator_error); }
  double largest_error() const { return std::max(sum_error(), operand_error); }
};

// Exact arithmetic that notes where a GPU's rounding could make the network take another path. Few units are
// that near a corner or a gate's middle, so a simulation of rounding would miss the one that goes over.
class Survey : public Arithmetic {
 public:
  struct Corner {
    double slope;
    bool settled;  // cuDNN's own output shows which side it took
  };

  // `y` is what cuDNN computed. It may be null. A unit's input errs by about `roundings` of its terms.
  Survey(const Case& c, const Tensor* y, double roundings)
      : shape_(c), precision_(c), y_(y), roundings_(roundings) {}

  double slope(int64_t place, double distance, double scale) const override;
  double gate_roundoff() const override;
  void gate_may_flip(int64_t sequence) const override;

  // After the run:
  const Corner* near_corner(int64_t place, double distance, double scale) const;  // null if it is not near
  bool has_unsettled_corners() const { return unsettled_; }
  bool has_exact_corners() const { return exactly_at_corner_; }
  const std::set<int64_t>& flipping_sequences() const { return flipping_; }

 private:
  std::optional<double> observed_output(int64_t place) const;
  double reach(double error, double scale) const;

  RnnShape shape_;
  RnnPrecision precision_;
  const Tensor* y_;
  double roundings_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<int64_t, Corner> corners_;
  mutable bool unsettled_ = false;
  mutable bool exactly_at_corner_ = false;
  mutable std::set<int64_t> flipping_;
};

// Exact arithmetic in which every unsettled corner's slope is off by about 1, with a random sign. Each
// gradient then moves by about as much as it would if any of them went over.
class CornerArithmetic : public Arithmetic {
 public:
  CornerArithmetic(const Survey& survey, uint64_t trial) : survey_(survey), trial_(trial) {}

  double slope(int64_t place, double distance, double scale) const override;

 private:
  const Survey& survey_;
  uint64_t trial_;
};

// Exact arithmetic with the other choice of slope exactly at a corner: 1. A library makes the same choice for
// every unit, so the effects may add up where random signs would cancel.
class UpperSlopeArithmetic : public Arithmetic {
 public:
  double slope(int64_t /*place*/, double distance, double /*scale*/) const override {
    return distance >= 0 ? 1 : 0;
  }
};

}  // namespace dnnrepro
