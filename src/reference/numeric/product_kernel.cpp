// Compiled once for each instruction set, under the names that the build gives.
#include <Eigen/Core>

#include "reference/numeric/product.hpp"

namespace dnnrepro {

void MULTIPLY(const Product& product) {
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Stride = Eigen::OuterStride<>;
  using Plain = Eigen::Map<const Rows, 0, Stride>;
  using Transposed = Eigen::Map<const Eigen::MatrixXd, 0, Stride>;
  const auto& [out, out_stride, left, right, rows, depth, columns] = product;
  Eigen::Map<Rows, 0, Stride> result(out, rows, columns, Stride(out_stride));
  const Plain plain_left(left.data, rows, depth, Stride(left.stride));
  const Plain plain_right(right.data, depth, columns, Stride(right.stride));
  if (left.transposed) {  // never both
    result.noalias() = Transposed(left.data, rows, depth, Stride(left.stride)) * plain_right;
  } else if (right.transposed) {
    result.noalias() = plain_left * Transposed(right.data, depth, columns, Stride(right.stride));
  } else {
    result.noalias() = plain_left * plain_right;
  }
}

void EXPONENTIATE(double* values, int64_t count) {
  // Eigen's exponential never quite reaches 0, and the subnormal numbers that it gives instead are slow.
  constexpr double kLowest = -700;
  constexpr int64_t kPiece = 256;
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kPiece> powers;
  for (int64_t first = 0; first < count; first += kPiece) {
    Eigen::Map<Eigen::ArrayXd> piece(values + first, count - first < kPiece ? count - first : kPiece);
    powers = piece.max(kLowest).min(-kLowest).exp();
    for (int64_t i = 0; i < piece.size(); ++i) {
      const double x = piece[i];
      piece[i] = x < kLowest ? 0 : x <= -kLowest ? powers[i] : x * INFINITY;
    }
  }
}

}  // namespace dnnrepro
