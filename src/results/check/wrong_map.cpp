#include "results/check/wrong_map.hpp"

#include "model/case/layout.hpp"

namespace dnnrepro {

WrongMapBuilder::WrongMapBuilder(const Ints& shape)
    : map_{.shape = shape, .lowest = shape, .highest = Ints(shape.size(), 0)},
      matrix_columns_(element_count(shape)) {
  // An axis joins the rows while that brings the matrix nearer to a square. The last axis always runs across.
  while (map_.row_axes + 1 < std::ssize(shape) && matrix_rows_ < matrix_columns_ / shape[map_.row_axes]) {
    matrix_rows_ *= shape[map_.row_axes];
    matrix_columns_ /= shape[map_.row_axes];
    ++map_.row_axes;
  }
  rows_ = std::min<int64_t>(matrix_rows_, WrongMap::kMaxRows);
  columns_ = std::min<int64_t>(matrix_columns_, WrongMap::kMaxColumns);
}

size_t WrongMapBuilder::cell_of(int64_t index) const {
  const int64_t row = index / matrix_columns_ * rows_ / matrix_rows_;
  const int64_t column = index % matrix_columns_ * columns_ / matrix_columns_;
  return row * columns_ + column;
}

void WrongMapBuilder::mark_wrong(int64_t index) {
  wrong_.set(cell_of(index));
  for (size_t axis = map_.shape.size(); axis-- > 0; index /= map_.shape[axis]) {
    const int64_t coordinate = index % map_.shape[axis];
    map_.lowest[axis] = std::min(map_.lowest[axis], coordinate);
    map_.highest[axis] = std::max(map_.highest[axis], coordinate);
  }
}

void WrongMapBuilder::mark_compared(int64_t first, int64_t count) {
  for (int64_t index = first; index < first + count; ++index) compared_.set(cell_of(index));
}

void WrongMapBuilder::add(const WrongMapBuilder& other) {
  wrong_ |= other.wrong_;
  compared_ |= other.compared_;
  for (size_t axis = 0; axis < map_.shape.size(); ++axis) {
    map_.lowest[axis] = std::min(map_.lowest[axis], other.map_.lowest[axis]);
    map_.highest[axis] = std::max(map_.highest[axis], other.map_.highest[axis]);
  }
}

WrongMap WrongMapBuilder::finish() const {
  WrongMap map = map_;
  map.cells.resize(rows_);
  for (int64_t cell = 0; cell < rows_ * columns_; ++cell) {
    const char otherwise = compared_[cell] ? WrongMap::kRight : WrongMap::kNotCompared;
    map.cells[cell / columns_] += wrong_[cell] ? WrongMap::kWrong : otherwise;
  }
  return map;
}

}  // namespace dnnrepro
