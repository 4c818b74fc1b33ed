#include "reference/numeric/product.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

struct Kernels {
  void (*multiply)(const Product&);
  void (*exponentiate)(double*, int64_t);
};

Kernels best_kernels() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    return {multiply_avx512, exponentiate_avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {multiply_avx2, exponentiate_avx2};
#endif
  return {multiply_baseline, exponentiate_baseline};
}

}  // namespace

void multiply_tile(const Product& tile) { best_kernels().multiply(tile); }

void exponentiate(std::span<double> values) {
  best_kernels().exponentiate(values.data(), std::ssize(values));
}

// Not OpenBLAS, which adds 24 MB and whose threads change the result's bits .
void multiply(const Product& product) {
  if (product.rows * product.depth * product.columns < 1 << 20) return multiply_tile(product);
  // Tiles depend on the sizes alone, so that the result does not depend on the number of cores.
  const int64_t height = std::min<int64_t>(product.rows, 192);
  const int64_t width = product.rows > 192 ? 192 : product.columns > 1024 ? 64 : 32;
  const int64_t across = (product.columns - 1) / width + 1;
  parallel_for(((product.rows - 1) / height + 1) * across, 1, [&](int64_t number, int64_t) {
    const int64_t row = number / across * height;
    const int64_t column = number % across * width;
    Product tile = product;
    tile.out += row * product.out_stride + column;
    tile.left.data += product.left.transposed ? row : row * product.left.stride;
    tile.right.data += product.right.transposed ? column * product.right.stride : column;
    tile.rows = std::min(height, product.rows - row);
    tile.columns = std::min(width, product.columns - column);
    multiply_tile(tile);
  });
}

}  // namespace dnnrepro
