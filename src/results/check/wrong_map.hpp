#pragma once

#include <bitset>

#include "base/text.hpp"

namespace dnnrepro {

// Where in a tensor the wrong elements lie. The tensor is seen as a matrix, whose rows run over its first
// `row_axes` axes and whose columns run over the rest. Each cell stands for a block of that matrix.
struct WrongMap {
  static constexpr int kMaxRows = 16;
  static constexpr int kMaxColumns = 32;
  static constexpr char kWrong = '#';  // at least one element of the block is wrong
  static constexpr char kRight = '.';
  static constexpr char kNotCompared = ' ';

  Ints shape{};
  int row_axes = 0;
  Strings cells{};  // a string for each row
  Ints lowest{};    // for each axis, the lowest coordinate of any wrong element
  Ints highest{};
  bool operator==(const WrongMap&) const = default;
};

// Collects a map from elements' indices in logical order. Each thread fills its own, and they are then added.
class WrongMapBuilder {
 public:
  explicit WrongMapBuilder(const Ints& shape);

  void mark_wrong(int64_t index);
  void mark_compared(int64_t first, int64_t count);
  void mark_all_compared() { compared_.set(); }
  void add(const WrongMapBuilder& other);
  WrongMap finish() const;

 private:
  using Cells = std::bitset<size_t{WrongMap::kMaxRows} * WrongMap::kMaxColumns>;

  size_t cell_of(int64_t index) const;

  WrongMap map_;
  int64_t matrix_rows_ = 1;
  int64_t matrix_columns_ = 1;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  Cells wrong_;
  Cells compared_;
};

}  // namespace dnnrepro
