#pragma once

#include "case/tensor.hpp"

namespace dnnrepro {

// References work through long tensors in blocks of this many elements.
inline constexpr int64_t kBlock = 1024;
// GPUs split long sums among threads. Unless an op knows better, none adds more terms than this in a row.
inline constexpr double kLongestChain = 4096;

// A sum, and what its rounding error depends on.
struct Sum {
  long double total = 0;
  double magnitudes = 0;
  int64_t terms = 0;

  void add(std::span<const double> values);
  void add(const Sum& other);
  double value() const { return static_cast<double>(total); }

  // The noise of this sum when a GPU adds it up in `accumulator`, in an order that we do not know.
  double noise(DType accumulator, bool repetitive, double longest_chain = kLongestChain) const;
  // Some order of adding finite terms would overflow.
  bool may_overflow(DType accumulator) const;
};

// Whether a tensor holds few distinct values. Their rounding errors then add up instead of cancelling.
bool is_repetitive(const Tensor& tensor);

}  // namespace dnnrepro
