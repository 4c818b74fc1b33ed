#pragma once

#include <span>

#include "reference/numeric/product.hpp"

namespace dnnrepro {

// The places where a GPU's arithmetic departs from float64. Here none does.
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;

  // A matrix product whose result is written to memory. Its operands have been through as_operand().
  virtual void product(const Product& p) const { multiply(p); }
  virtual void as_operand(std::span<double> /*values*/) const {}
  // Values are written to memory in the storage type.
  virtual void store(std::span<double> /*values*/) const {}
  // Values come out of a sigmoid or a tanh.
  virtual void activated(std::span<double> /*values*/) const {}
  // The factor by which dropout multiplies what it keeps.
  virtual double dropout_scale(double exact) const { return exact; }
  // The slope of max(0, distance), where the distance came from numbers of about this scale.
  // `place` numbers this corner among all of the network's.
  virtual double slope(int64_t /*place*/, double distance, double /*scale*/) const {
    return distance > 0 ? 1 : 0;
  }
  // To hear of gates that a GPU's rounding could flip, give the relative error of a gate's terms.
  virtual double gate_roundoff() const { return 0; }
  virtual void gate_may_flip(int64_t /*sequence*/) const {}
};

}  // namespace dnnrepro
