#pragma once

#include <atomic>

#include "ops/rnn/rnn.hpp"
#include "ops/rnn/survey.hpp"

namespace dnnrepro {

// Disturbs each value by as much as the case's precision would. The disturbance is a hash of the value, so
// equal values err alike, as they do under real rounding, while each trial gives another sample.
class RoundingArithmetic : public Arithmetic {
 public:
  // With `in_parts`, each sum may be split in any way, and its parts kept in the storage type.
  RoundingArithmetic(const Case& c, const Survey& survey, uint64_t trial, bool repetitive, bool in_parts);

  void product(const Product& p) const override;
  void as_operand(std::span<double> values) const override;
  void store(std::span<double> values) const override;
  void activated(std::span<double> values) const override;
  double dropout_scale(double exact) const override;
  double slope(int64_t place, double distance, double scale) const override;

  // Some value was too large for the storage type.
  bool overflowed() const { return overflowed_; }

 private:
  void disturb_by_parts(const Product& p) const;

  uint64_t key_;
  bool repetitive_;
  bool in_parts_;
  RnnPrecision precision_;
  const Survey& survey_;
  mutable std::atomic<bool> overflowed_{false};
};

}  // namespace dnnrepro
