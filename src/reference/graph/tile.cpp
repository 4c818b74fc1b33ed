#include "reference/graph/tile.hpp"

#include <cfloat>
#include <numeric>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kLine = 8;  // doubles in a cache line
constexpr int64_t kLeastReused = 1 << 10;
constexpr int64_t kMostKept = 1 << 23;  // doubles for each thread

struct Spares {
  std::multimap<int64_t, std::unique_ptr<double[]>> by_capacity;  // NOLINT(modernize-avoid-c-arrays)
  int64_t kept = 0;
};

Spares& spares() {
  thread_local Spares own;
  return own;
}

void gather(const double* from, const Ints& shape, const Ints& steps, double* to) {
  const int64_t length = shape.back();
  const int64_t step = steps.back();
  // A transposition takes a cache line's worth of rows at a time.
  if (const size_t rank = shape.size();
      step > 1 && rank > 1 && steps[rank - 2] == 1 && shape[rank - 2] % kLine == 0) {
    Ints bands = shape;
    Ints band_steps = steps;
    bands[rank - 2] /= kLine;
    band_steps[rank - 2] = kLine;
    return each_row(bands, band_steps, [&](int64_t index, int64_t offset) {
      for (int64_t i = 0; i < length; ++i) {
        for (int64_t row = 0; row < kLine; ++row)
          to[index * kLine + row * length + i] = from[offset + i * step + row];
      }
    });
  }
  each_row(shape, steps, [&](int64_t index, int64_t offset) {
    if (step == 0) {
      std::fill_n(to + index, length, from[offset]);
    } else if (step == 1) {
      std::copy_n(from + offset, length, to + index);
    } else {
      for (int64_t i = 0; i < length; ++i) to[index + i] = from[offset + i * step];
    }
  });
}

DNNREPRO_VECTORISED void add_rounding_to(std::span<const double> values, double* variances, double roundoff,
                                         double step, double largest) {
  const double relative = kTypicalRounding * roundoff;
  for (size_t i = 0; i < values.size(); ++i) {
    const double size = std::abs(values[i]);
    const double error = size < step / 3 ? size : std::max(relative * size, step / 3);
    variances[i] += size <= largest ? error * error : size <= DBL_MAX ? INFINITY : 0;
  }
}

}  // namespace

Box Box::within(const Ints& smaller, const Ints& full) const {
  Box part = *this;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t group = full[axis] / smaller[axis];
    part.first[axis] = first[axis] / group;
    part.shape[axis] = (first[axis] + shape[axis] - 1) / group - part.first[axis] + 1;
  }
  return part;
}

Scratch::Scratch(int64_t count) : count_(count), capacity_(count) {
  if (count >= kLeastReused) {
    Spares& own = spares();
    if (const auto spare = own.by_capacity.lower_bound(count);
        spare != own.by_capacity.end() && spare->first <= 2 * count) {
      capacity_ = spare->first;
      memory_ = std::move(spare->second);
      own.kept -= capacity_;
      own.by_capacity.erase(spare);
      return;
    }
  }
  memory_ = std::make_unique_for_overwrite<double[]>(count);  // NOLINT(modernize-avoid-c-arrays)
}

Scratch::Scratch(int64_t count, double value) : Scratch(count) { std::fill_n(data(), count, value); }

Scratch& Scratch::operator=(Scratch&& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(count_, other.count_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Scratch::~Scratch() {
  if (capacity_ < kLeastReused || capacity_ > kMostKept) return;
  Spares& own = spares();
  if (own.kept + capacity_ > kMostKept) own = {};
  own.kept += capacity_;
  own.by_capacity.emplace(capacity_, std::move(memory_));
}

void Tile::allow_variance() {
  if (is_exact()) variances = Scratch(count(), 0);
}

void Tile::add_rounding(DType type) {
  if (!is_real(type)) return;
  add_rounding(unit_roundoff(type), size_of(type) <= 2 ? smallest_step(type) : smallest_normal(type),
               largest_finite(type));
}

void Tile::add_rounding(double roundoff, double smallest_step, double largest) {
  allow_variance();
  add_rounding_to(values.all(), variances.data(), roundoff, smallest_step, largest);
}

Tile read_tile(const Tensor& tensor, const Box& box) {
  Tile tile{box.shape, Scratch(box.count())};
  // Axes that the box holds whole join the one before them in one run.
  Ints shape = box.shape;
  Ints steps = dense_strides(tensor.shape());
  const int64_t start = std::inner_product(steps.begin(), steps.end(), box.first.begin(), int64_t{0});
  while (shape.size() > 1 && shape.back() == steps[shape.size() - 2]) {
    shape[shape.size() - 2] *= shape.back();
    shape.pop_back();
  }
  each_row(shape, steps, [&](int64_t index, int64_t offset) {
    tensor.read(start + offset, tile.values.all().subspan(index, shape.back()));
  });
  return tile;
}

Tile gathered(const Tile& tile, const Ints& shape, const Ints& steps) {
  Tile result{shape, Scratch(element_count(shape))};
  gather(tile.values.data(), shape, steps, result.values.data());
  if (tile.is_exact()) return result;
  result.variances = Scratch(result.count());
  gather(tile.variances.data(), shape, steps, result.variances.data());
  return result;
}

SharedTile broadcast(const SharedTile& tile, const Ints& shape) {
  if (tile->shape == shape) return tile;
  Ints steps = dense_strides(tile->shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) steps[axis] *= tile->shape[axis] == 1 ? 0 : 1;
  return std::make_shared<Tile>(gathered(*tile, shape, steps));
}

Tile copy_of(const Tile& tile) { return gathered(tile, tile.shape, dense_strides(tile.shape)); }

}  // namespace dnnrepro
