#include "reference/numeric/product.hpp"

#include <gtest/gtest.h>

#include "base/memory.hpp"

namespace dnnrepro::test {
namespace {

using Multiply = void (*)(const Product&);

// The references use only the best of these, so the others are tested nowhere else.
std::vector<Multiply> products_that_run_here() {
  std::vector<Multiply> products{multiply, multiply_baseline};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) products.push_back(multiply_avx2);
#endif
  return products;
}

// Small integers keep every sum exact, in any order.
std::vector<double> small_integers(int64_t count, int64_t period) {
  std::vector<double> values = zeros(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<double>(i % period - 3);
  return values;
}

double entry(const MatrixView& view, int64_t row, int64_t column) {
  return view.data[view.transposed ? column * view.stride + row : row * view.stride + column];
}

TEST(Product, EveryInstructionSetAndTilingGivesThePlainSums) {
  constexpr int64_t kDepth = 53;
  constexpr int64_t kColumns = 1031;
  for (const int64_t rows : {29, 203}) {
    const std::vector<double> a = small_integers(rows * kDepth, 7);
    const std::vector<double> b = small_integers(kDepth * kColumns, 11);
    const MatrixView left{a.data(), kDepth};
    const MatrixView right{b.data(), kColumns};
    for (const auto& [l, r] : {std::pair(left, right), std::pair(MatrixView{a.data(), rows, true}, right),
                               std::pair(left, MatrixView{b.data(), kDepth, true})}) {
      std::vector<double> expected(rows * kColumns);
      for (int64_t i = 0; i < rows * kColumns; ++i) {
        for (int64_t k = 0; k < kDepth; ++k)
          expected[i] += entry(l, i / kColumns, k) * entry(r, k, i % kColumns);
      }
      for (const Multiply product : products_that_run_here()) {
        std::vector<double> out(expected.size(), -1);
        product({out.data(), kColumns, l, r, rows, kDepth, kColumns});
        EXPECT_EQ(out, expected);
      }
    }
  }
}

}  // namespace
}  // namespace dnnrepro::test
