#pragma once

#include <cmath>
#include <functional>

#include "base/memory.hpp"
#include "model/case/tensor.hpp"

namespace dnnrepro {

// What a reference says of one output: each element's float64 value, and its noise, which is the standard
// deviation that honest arithmetic in the case's precision has there before the value is stored.
struct Expected {
  // In place of a noise:
  static constexpr double kUndefined = -1;  // cuDNN promises nothing
  static constexpr double kUntouched = -2;  // cuDNN must not write it
  static constexpr double kInvariant = -3;  // no single value is right; `holds` decides
  static constexpr double kExact = -4;      // no rounding is involved
  // cuDNN must write it, but rounding or overflow could give any value.
  static constexpr double kUnknowable = -5;

  using Fill = std::function<void(int64_t first, std::span<double> values, std::span<double> noise)>;

  std::string name;
  // Gives the elements from `first` on. It is called from many threads, and may compute them on demand.
  Fill fill;
  double operations_per_element = 1;  // the checker samples an output that would take too long in full
  double spike = 0;                   // where noise is uneven: the most that it moved any one element
  std::function<bool(int64_t index, double value, const Tensors& outputs)> holds{};
  int64_t sample_run = 1;  // neighbours that cost little more than one, and so are sampled together
  // Where a few places err far more than the rest: how many times the usual gate one may take.
  double tail = 1;
  double ceiling = INFINITY;  // no element may err by more, whatever its noise
  std::string doubt{};        // why passing would prove little, if the op knows that it would

  static Expected stored(std::string name, Reals values, Reals noise);
  Untouched<double> values(int64_t count) const;
};

// Expected values may borrow the inputs that they were made from.
using Reference = std::vector<Expected>;

const Expected& find_expected(const Reference& reference, std::string_view name);

}  // namespace dnnrepro
