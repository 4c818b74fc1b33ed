#pragma once

#include "case/tensor.hpp"

namespace dnnrepro {

// References work through long tensors in blocks of this many elements.
inline constexpr int64_t kBlock = 1024;

// A sum, and what its rounding error depends on.
struct Sum {
  long double total = 0;
  double magnitudes = 0;
  int64_t terms = 0;

  void add(std::span<const double> values);
  void add(const Sum& other);
  double value() const { return static_cast<double>(total); }

  // The noise of this sum when a GPU adds it up in `accumulator`, in an order that we do not know.
  double noise(DType accumulator, bool repetitive) const;
  // Some order of adding finite terms would overflow.
  bool may_overflow(DType accumulator) const;
};

// Whether a tensor holds few distinct values. Their rounding errors then add up instead of cancelling.
bool is_repetitive(const Tensor& tensor);

}  // namespace dnnrepro
