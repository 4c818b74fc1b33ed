#include "case/layout.hpp"

#include <numeric>

#include "base/error.hpp"

namespace dnnrepro {

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > int64_t{1} << 56) {
    reject("the product of the sizes overflows: a tensor may have at most 2^56 elements");
  }
  return product;
}

int64_t element_count(const Ints& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, checked_product);
}

Ints dense_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = checked_product(strides[axis], std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

Ints channels_last_strides(const Ints& shape) {
  Ints moved = shape;
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  Ints strides = dense_strides(moved);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

Ints padded_with_ones(Ints shape, size_t rank) {
  shape.resize(std::max(shape.size(), rank), 1);
  return shape;
}

Ints coordinates_of(int64_t index, const Ints& shape) {
  Ints coordinates(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

Layout::Layout(Ints shape, Ints strides)
    : shape_(std::move(shape)), strides_(std::move(strides)), count_(element_count(shape_)) {
  if (count_ == 0) return;
  extent_ = 1;
  for (auto axis = std::ssize(shape_) - 1; axis >= 0; --axis) {
    if (shape_[axis] == 1) continue;
    extent_ += checked_product(shape_[axis] - 1, strides_[axis]);
    if (!merged_.empty() && merged_.back().size * merged_.back().stride == strides_[axis]) {
      merged_.back().size *= shape_[axis];
    } else {
      merged_.push_back({shape_[axis], strides_[axis]});
    }
  }
  if (merged_.empty()) merged_.push_back({1, 1});
}

Layout Layout::packed(const Ints& shape, const Ints& lengths) {
  Layout layout(shape);
  if (layout.count_ == 0 || lengths.back() == shape[0]) return layout;
  layout.step_starts_ = {0};
  auto running = std::ssize(lengths);
  for (int64_t step = 0; step < shape[0]; ++step) {
    while (running > 0 && lengths[running - 1] <= step) --running;
    layout.step_starts_.push_back(layout.step_starts_.back() + running);
  }
  layout.extent_ = layout.step_starts_.back() * shape[2];
  return layout;
}

bool Layout::is_dense() const {
  return !is_packed() && (count_ == 0 || (merged_.size() == 1 && merged_[0].stride == 1));
}

bool Layout::may_overlap() const {
  std::vector<Axis> axes = merged_;
  std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride < b.stride; });
  int64_t reach = 0;
  for (const Axis& axis : axes) {
    if (axis.stride <= reach) return true;
    reach += (axis.size - 1) * axis.stride;
  }
  return false;
}

Layout::Run Layout::run_at(int64_t index) const {
  if (is_packed()) {
    const int64_t width = shape_[2];
    const int64_t step = index / strides_[0];
    const int64_t within = index % strides_[0];
    const int64_t stored = (step_starts_[step + 1] - step_starts_[step]) * width;
    if (within >= stored) return {kAbsent, 0, strides_[0] - within};
    return {step_starts_[step] * width + within, 1, stored - within};
  }
  Run run{0, merged_[0].stride, merged_[0].size - index % merged_[0].size};
  for (const Axis& axis : merged_) {
    run.offset += index % axis.size * axis.stride;
    index /= axis.size;
  }
  return run;
}

int64_t Layout::index_near(int64_t offset) const {
  if (is_packed()) {
    const auto step = std::upper_bound(step_starts_.begin(), step_starts_.end() - 1, offset / shape_[2]) - 1;
    return std::min(count_ - 1, (step - step_starts_.begin()) * strides_[0] + offset - *step * shape_[2]);
  }
  std::vector<size_t> axes(shape_.size());
  std::iota(axes.begin(), axes.end(), size_t{0});
  std::sort(axes.begin(), axes.end(), [&](size_t a, size_t b) { return strides_[a] > strides_[b]; });
  const Ints logical = dense_strides(shape_);
  int64_t index = 0;
  for (const size_t axis : axes) {
    const int64_t coordinate = std::min(offset / std::max<int64_t>(strides_[axis], 1), shape_[axis] - 1);
    offset -= coordinate * strides_[axis];
    index += coordinate * logical[axis];
  }
  return index;
}

}  // namespace dnnrepro
