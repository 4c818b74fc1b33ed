#include "model/case/tensor.hpp"

#include <array>
#include <atomic>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

template <class From, class To>
DNNREPRO_VECTORISED void convert(const From* from, int64_t from_stride, To* to, int64_t to_stride,
                                 int64_t count) {
  if (from_stride == 1 && to_stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_stride] = static_cast<To>(from[i * from_stride]);
  }
}

DNNREPRO_VECTORISED int64_t count_within(std::span<const double> values, double largest) {
  int64_t count = 0;
  for (const double value : values) count += std::abs(value) <= largest ? 1 : 0;
  return count;
}

}  // namespace

Tensor::Tensor(DType type, Layout layout)
    : type_(type),
      layout_(std::move(layout)),
      owned_(std::make_shared<Untouched<std::byte>>(layout_.extent() * size_of(type))),
      memory_(owned_->data()) {
  parallel_for(std::ssize(owned_->all()), kHugePage, [&](int64_t first, int64_t last) {
    std::fill(memory_ + first, memory_ + last, std::byte{0});
  });
}

Tensor::Tensor(DType type, Layout layout, void* memory)
    : type_(type), layout_(std::move(layout)), memory_(static_cast<std::byte*>(memory)) {}

void Tensor::read(int64_t first, std::span<double> values) const {
  with_storage_type(type_, [&]<class T>(T) {
    layout_.each_run(first, std::ssize(values), [&](const Layout::Run& run, int64_t done) {
      if (run.offset == Layout::kAbsent) return std::fill(&values[done], &values[done] + run.length, 0.0);
      convert(reinterpret_cast<const T*>(memory_) + run.offset, run.stride, &values[done], 1, run.length);
    });
  });
}

void Tensor::write(int64_t first, std::span<const double> values) const {
  with_storage_type(type_, [&]<class T>(T) {
    layout_.each_run(first, std::ssize(values), [&](const Layout::Run& run, int64_t done) {
      if (run.offset == Layout::kAbsent) return;
      convert(&values[done], 1, reinterpret_cast<T*>(memory_) + run.offset, run.stride, run.length);
    });
  });
}

double Tensor::at(int64_t index) const {
  double value = 0;
  read(index, {&value, 1});
  return value;
}

Reals Tensor::values() const {
  Reals all = zeros(count());
  parallel_for(count(), grain_for(0), [&](int64_t first, int64_t last) {
    read(first, std::span(all).subspan(first, last - first));
  });
  return all;
}

Tensor Tensor::permuted(const Ints& axes) const {
  return viewed_as({map_each(axes, [&](int64_t axis) { return shape()[axis]; }),
                    map_each(axes, [&](int64_t axis) { return layout_.strides()[axis]; })});
}

bool Tensor::holds_poison(int64_t index) const {
  const int64_t offset = layout_.offset_of(index);
  if (offset == Layout::kAbsent) return false;
  const std::byte* element = memory_ + offset * size_of(type_);
  return std::all_of(element, element + size_of(type_), [](std::byte b) { return b == std::byte{kPoison}; });
}

bool is_all_within(const Tensor& tensor, double largest) {
  constexpr int64_t kPiece = 1024;
  const Layout& layout = tensor.layout();
  // The order does not matter here, and that of memory is the quickest.
  const bool fills_its_memory =
      layout.extent() == layout.count() && layout.starts().empty() && !layout.may_overlap();
  const Tensor view = fills_its_memory ? tensor.viewed_as(Layout({layout.count()})) : tensor;
  std::atomic<bool> all = true;
  parallel_for(view.count(), grain_for(0), [&](int64_t first, int64_t last) {
    std::array<double, kPiece> block{};
    for (; first < last && all; first += kPiece) {
      const std::span<double> values(block.data(), std::min(kPiece, last - first));
      view.read(first, values);
      if (count_within(values, largest) < std::ssize(values)) all = false;
    }
  });
  return all;
}

}  // namespace dnnrepro
