#pragma once

#include <memory>
#include <utility>

#include "model/case/tensor.hpp"

namespace dnnrepro {

// A range of coordinates on each axis.
struct Box {
  Ints first;
  Ints shape;

  static Box whole(const Ints& shape) { return {Ints(shape.size()), shape}; }
  int64_t count() const { return element_count(shape); }
  auto operator<=>(const Box&) const = default;

  // The part of a tensor of this shape that broadcasts to the box. Each of its sizes divides that of `full`.
  Box within(const Ints& smaller, const Ints& full) const;
};

// Doubles with no initial values. A thread reuses their memory, since a fresh page costs more than the
// arithmetic on it.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(int64_t count);
  Scratch(int64_t count, double value);
  Scratch(Scratch&& other) noexcept { *this = std::move(other); }
  Scratch& operator=(Scratch&& other) noexcept;
  ~Scratch();

  double* data() const { return memory_.get(); }
  double& operator[](int64_t index) const { return memory_[index]; }
  std::span<double> all() const { return {data(), static_cast<size_t>(count_)}; }
  bool empty() const { return count_ == 0; }

 private:
  std::unique_ptr<double[]> memory_;  // NOLINT(modernize-avoid-c-arrays)
  int64_t count_ = 0;
  int64_t capacity_ = 0;
};

// A tensor's float64 values in one box, row-major, with the variance that honest rounding gives each. An axis
// along which nothing changes may have the size 1. A variance that is not finite means that no value can be
// promised.
struct Tile {
  Ints shape;
  Scratch values;
  Scratch variances{};  // empty if the values are exact

  int64_t count() const { return std::ssize(values.all()); }
  bool is_exact() const { return variances.empty(); }
  void allow_variance();  // zeros, unless it has some
  // What keeping the values in this type adds.
  void add_rounding(DType type);
  void add_rounding(double roundoff, double smallest_step, double largest);
};

using SharedTile = std::shared_ptr<const Tile>;

Tile read_tile(const Tensor& tensor, const Box& box);
// Element i of the result is the tile's at the sum of i's coordinates times `steps`.
Tile gathered(const Tile& tile, const Ints& shape, const Ints& steps);
SharedTile broadcast(const SharedTile& tile, const Ints& shape);
Tile copy_of(const Tile& tile);

// Calls visit(index in the box, offset) for the start of each row of the last axis.
template <class Visit>
void each_row(const Ints& shape, const Ints& steps, Visit visit) {
  Ints at(shape.size());
  const int64_t count = element_count(shape);
  for (int64_t index = 0, offset = 0; index < count; index += shape.back()) {
    visit(index, offset);
    for (size_t axis = shape.size() - 1; axis-- > 0;) {
      offset += steps[axis];
      if (++at[axis] < shape[axis]) break;
      offset -= std::exchange(at[axis], 0) * steps[axis];
    }
  }
}

// A rounding errs by about 0.4 of its largest error.
inline constexpr double kTypicalRounding = 0.4;
// How much of a sum's terms' relative error is taken to be the same for all of them, as it is when they are
// equal.
inline constexpr double kSharedError = 0.5;

}  // namespace dnnrepro
