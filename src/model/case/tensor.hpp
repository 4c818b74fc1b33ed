#pragma once

#include <map>
#include <memory>
#include <span>

#include "base/memory.hpp"
#include "model/case/dtype.hpp"
#include "model/case/layout.hpp"

namespace dnnrepro {

// Memory that cuDNN should write starts out as this byte: a NaN that no arithmetic makes, or the integer -1.
inline constexpr unsigned char kPoison = 0xff;

// Elements in their storage type and layout, read and written as doubles in logical order.
// Copies share memory.
class Tensor {
 public:
  Tensor(DType type, Layout layout);                // owns zeroed memory
  Tensor(DType type, Layout layout, void* memory);  // borrows it

  DType type() const { return type_; }
  const Layout& layout() const { return layout_; }
  const Ints& shape() const { return layout_.shape(); }
  int64_t count() const { return layout_.count(); }
  std::byte* memory() const { return memory_; }

  // Absent elements read as 0, and writes to them are dropped.
  void read(int64_t first, std::span<double> values) const;
  void write(int64_t first, std::span<const double> values) const;
  double at(int64_t index) const;
  void set(int64_t index, double value) const { write(index, {&value, 1}); }
  Reals values() const;
  bool holds_poison(int64_t index) const;
  // The same memory, read in another way.
  Tensor viewed_as(Layout layout) const {
    Tensor view = *this;
    view.layout_ = std::move(layout);
    return view;
  }
  // The same memory with its axes in another order.
  Tensor permuted(const Ints& axes) const;

 private:
  DType type_;
  Layout layout_;
  std::shared_ptr<Untouched<std::byte>> owned_;
  std::byte* memory_;
};

using Tensors = std::map<std::string, Tensor>;

bool is_all_within(const Tensor& tensor, double largest);  // a NaN is not
inline bool is_all_finite(const Tensor& tensor) { return is_all_within(tensor, largest_finite(DType::f64)); }

}  // namespace dnnrepro
