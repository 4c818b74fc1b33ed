#pragma once

#include <array>

#include "reference/numeric/sums.hpp"

namespace dnnrepro {

// The products of two tensors' elements, over up to four evenly spaced ranges. Places count elements.
struct Terms {
  struct Range {
    int64_t count = 1;
    int64_t left_step = 0;
    int64_t right_step = 0;
  };

  int64_t left = 0;
  int64_t right = 0;
  std::array<Range, 4> ranges{};
};

// Both tensors have one type. It is quickest for f32 terms that lie side by side in both.
Sum dot_product(const Tensor& left, const Tensor& right, Terms terms);

inline constexpr int64_t kMostRepackedElements = 1 << 22;

// A copy in f32, with the first or the second axis innermost and the other of the two outermost.
Tensor repacked(const Tensor& tensor, int64_t innermost);

}  // namespace dnnrepro
