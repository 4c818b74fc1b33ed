#pragma once

#include <span>

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// The function behind a pointwise mode. A backward mode takes its x as `a`, and its dy as `b`.
struct PointwiseFunction {
  // An activation's settings.
  struct Shape {
    explicit Shape(const Node& node);

    double lower, upper, slope, elu, softplus, swish;
  };

  // How far a GPU's result is off, beyond what its operands were.
  enum class Error {
    exact,
    rounded,   // once
    quick,     // a few roundings, as the hardware's reciprocals and roots make
    absolute,  // a few roundings of 1 as well
    scaled,    // and of the argument, as where a range is reduced first
    steep,     // the same, times the slope of a tangent
    power,     // an exponential of a logarithm
    tanh,      // the hardware's tanh
    gated,     // the argument times that
    slope,     // dy times that
  };

  void (*apply)(const double* a, const double* b, const Shape& shape, std::span<double> out);
  Error error;

  // The standard deviation of that error.
  double deviation(double a, double b, double result, double roundoff) const;
};

// For every mode but gen_index and select.
const PointwiseFunction& pointwise_function(const std::string& mode);

}  // namespace dnnrepro
