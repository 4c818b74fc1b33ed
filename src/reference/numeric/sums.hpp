#pragma once

#include "model/case/tensor.hpp"

namespace dnnrepro {

// References work through long tensors in blocks of this many elements.
inline constexpr int64_t kBlock = 1024;

// A sum, and what its rounding error depends on.
struct Sum {
  long double total = 0;
  double magnitudes = 0;
  double squares = 0;
  int64_t terms = 0;
  // The part made of terms that come again and again. Their rounding errors add up instead of cancelling.
  double repeated_magnitudes = 0;
  int64_t repeated_terms = 0;

  void add(std::span<const double> values);
  void add(const Sum& other);
  void mark_all_repeated() { std::tie(repeated_magnitudes, repeated_terms) = std::pair(magnitudes, terms); }
  double value() const { return static_cast<double>(total); }
  // The noise of this sum when a GPU splits it among threads, each of which adds `longest_chain` terms in a
  // row at most, in an order that we do not know.
  double noise(DType accumulator, double longest_chain) const;
  // What is added to that if the sum is split in any way, down to single terms, and each part is kept in
  // this type.
  double noise_of_parts(DType storage) const;
  // The root of the sum of squares: how large the sum is if its terms' signs are random.
  double norm() const;
  // Some order of adding finite terms would overflow.
  bool may_overflow(DType accumulator) const;
};

// Of any number of terms. Repeated ones are looked for within each block.
Sum sum_in_blocks(std::span<const double> values);
// Zeros add no rounding, so they are not counted among the terms.
Sum sum_without_zeros(std::span<const double> values);

// For data on which sums are exact: one in how many of this many terms may be 1 or -1, if the rest are 0.
int64_t sparseness_for_exact_sums(double terms, DType storage);
// Where the terms cannot be whole numbers: one in how many leaves so few that their order hardly matters.
inline int64_t sparseness_for_short_sums(double terms) { return static_cast<int64_t>(terms / 4); }

// What a tensor's values are like, from a seeded sample of all its parts.
struct Texture {
  explicit Texture(const Tensor& tensor);

  double typical = 0;       // the root mean square of the finite values
  bool repetitive = false;  // few distinct values, zeros aside: those add no error
  bool lopsided = false;    // the mean is a large part of the typical value
};

}  // namespace dnnrepro
