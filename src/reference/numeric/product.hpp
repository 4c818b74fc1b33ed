#pragma once

#include <cstdint>
#include <span>

namespace dnnrepro {

// Row-major memory, read as it is or transposed.
struct MatrixView {
  const double* data;
  int64_t stride;  // between rows in memory
  bool transposed = false;
};

// out[rows, columns] = left[rows, depth] * right[depth, columns]
struct Product {
  double* out;
  int64_t out_stride;
  MatrixView left;
  MatrixView right;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// On every core, with the vector code that this processor has.
void multiply(const Product& product);

// On this thread alone.
void multiply_tile(const Product& tile);
// Replaces each value by its exponential.
void exponentiate(std::span<double> values);

void exponentiate_baseline(double* values, int64_t count);
void exponentiate_avx2(double* values, int64_t count);
void exponentiate_avx512(double* values, int64_t count);
void multiply_baseline(const Product& product);
void multiply_avx2(const Product& product);
void multiply_avx512(const Product& product);

}  // namespace dnnrepro
