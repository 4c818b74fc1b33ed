#include "model/case/layout.hpp"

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

Ints memory_order(const Ints& shape, const Ints& strides) {
  Ints order = counting_up(std::ssize(shape));
  // An axis of size 1 has the stride of the axis outside it in a dense layout, or of none.
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t axis) { return std::pair(strides[axis], shape[axis] > 1); });
  return order;
}

Ints strides_in_order(const Ints& shape, const Ints& order) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride = checked_product(stride, shape[*axis]);
  }
  return strides;
}

bool same_places(const Ints& shape, const Ints& a, const Ints& b) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

Ints without_overlap(const Ints& shape, Ints strides) {
  Ints order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return strides[axis]; });
  int64_t least = 1;
  for (const int64_t axis : order) {
    strides[axis] = std::max(strides[axis], least);
    least = checked_product(strides[axis], shape[axis]);
  }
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
  if (element_count(shape) == 0 || lengths.back() == shape[0]) return Layout(shape);
  Ints starts{0};
  auto running = std::ssize(lengths);
  for (int64_t step = 0; step < shape[0]; ++step) {
    while (running > 0 && lengths[running - 1] <= step) --running;
    starts.push_back(starts.back() + running * shape[2]);
  }
  Layout layout = ragged(shape, dense_strides(shape), std::move(starts));
  layout.packed_ = true;
  return layout;
}

Layout Layout::ragged(Ints shape, Ints strides, Ints starts) {
  // The axes of one sample, so that no run reaches into the next.
  Layout layout(Ints(shape.begin() + 1, shape.end()), Ints(strides.begin() + 1, strides.end()));
  layout.count_ = element_count(shape);
  layout.extent_ = starts.back();
  layout.shape_ = std::move(shape);
  layout.strides_ = std::move(strides);
  layout.starts_ = std::move(starts);
  return layout;
}

bool Layout::is_dense() const {
  return starts_.empty() && (count_ == 0 || (merged_.size() == 1 && merged_[0].stride == 1));
}

bool Layout::may_overlap() const {
  std::vector<Axis> axes = merged_;
  std::ranges::sort(axes, {}, &Axis::stride);
  int64_t reach = 0;
  for (const Axis& axis : axes) {
    if (axis.stride <= reach) return true;
    reach += (axis.size - 1) * axis.stride;
  }
  return false;
}

Layout Layout::without_broadcast() const {
  Ints shape = shape_;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides_[axis] == 0) shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return shape == shape_ ? *this : Layout(shape, strides_);
}

Layout::Run Layout::run_at(int64_t index) const {
  if (starts_.empty()) return strided_run_at(index);
  const int64_t per_sample = count_ / shape_[0];
  const int64_t start = starts_[index / per_sample];
  const Run run = strided_run_at(index % per_sample);
  const int64_t room = starts_[index / per_sample + 1] - start - run.offset;
  if (room <= 0) return {kAbsent, 0, run.length};
  return {start + run.offset, run.stride,
          run.stride == 0 ? run.length : std::min(run.length, (room - 1) / run.stride + 1)};
}

Layout::Run Layout::strided_run_at(int64_t index) const {
  Run run{0, merged_[0].stride, merged_[0].size - index % merged_[0].size};
  for (const Axis& axis : merged_) {
    run.offset += index % axis.size * axis.stride;
    index /= axis.size;
  }
  return run;
}

int64_t Layout::index_near(int64_t offset) const {
  Ints axes = counting_up(std::ssize(shape_));
  std::ranges::sort(axes, std::greater(), [&](int64_t axis) { return strides_[axis]; });
  const Ints logical = dense_strides(shape_);
  int64_t index = 0;
  if (!starts_.empty()) {
    const auto start = std::upper_bound(starts_.begin(), starts_.end() - 1, offset) - 1;
    index = (start - starts_.begin()) * logical[0];
    offset -= *start;
    std::erase(axes, 0);
  }
  for (const int64_t axis : axes) {
    const int64_t coordinate = std::min(offset / std::max<int64_t>(strides_[axis], 1), shape_[axis] - 1);
    offset -= coordinate * strides_[axis];
    index += coordinate * logical[axis];
  }
  return index;
}

}  // namespace dnnrepro
