#include "reference/nodes/dot_product.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

using Range = Terms::Range;

constexpr int64_t kLanes = 8;

template <class Visit>
[[gnu::always_inline]] inline void each_run(const Terms& terms, Visit visit) {
  const auto& [a, b, c, inner] = terms.ranges;
  for (int64_t i = 0; i < a.count; ++i) {
    for (int64_t j = 0; j < b.count; ++j) {
      for (int64_t k = 0; k < c.count; ++k) {
        visit(terms.left + i * a.left_step + j * b.left_step + k * c.left_step,
              terms.right + i * a.right_step + j * b.right_step + k * c.right_step);
      }
    }
  }
}

template <class T>
Sum one_by_one(const T* left, const T* right, Terms terms) {
  std::iter_swap(std::ranges::max_element(terms.ranges, {}, &Range::count), &terms.ranges[3]);
  const Range inner = terms.ranges[3];
  Sum dot;
  each_run(terms, [&](int64_t left_start, int64_t right_start) {
    double sum = 0;
    for (int64_t m = 0; m < inner.count; ++m) {
      const double term = static_cast<double>(left[left_start + m * inner.left_step]) *
                          static_cast<double>(right[right_start + m * inner.right_step]);
      sum += term;
      dot.magnitudes += std::abs(term);
      dot.squares += term * term;
    }
    dot.total += sum;
    dot.terms += inner.count;
  });
  return dot;
}

// The same terms, with all that lie side by side joined in the last range.
Terms joined(Terms terms) {
  Range run{1, 1, 1};
  const auto continues_run = [&](const Range& range) {
    return range.count > 1 && range.left_step == run.count && range.right_step == run.count;
  };
  for (Range* next = nullptr;
       (next = std::ranges::find_if(terms.ranges, continues_run)) != terms.ranges.end();)
    run.count *= std::exchange(*next, {}).count;
  if (run.count > 1) *std::ranges::find(terms.ranges, 1, &Range::count) = terms.ranges[3];
  if (run.count > 1) terms.ranges[3] = run;
  return terms;
}

DNNREPRO_VECTORISED Sum side_by_side(const float* left, const float* right, const Terms& terms) {
  const int64_t length = terms.ranges[3].count;
  std::array<double, kLanes> sums{};
  std::array<double, kLanes> magnitudes{};
  std::array<double, kLanes> squares{};
  int64_t count = 0;
  const auto add = [&](const float* lefts, const float* rights, int64_t first_lane)
      __attribute__((always_inline)) {
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const double product = static_cast<double>(lefts[lane]) * static_cast<double>(rights[lane]);
      const double term = lane >= first_lane ? product : 0;
      sums[lane] += term;
      magnitudes[lane] += std::abs(term);
      squares[lane] += term * term;
    }
  };
  each_run(
      terms, [&](int64_t left_start, int64_t right_start) __attribute__((always_inline)) {
        int64_t done = 0;
        for (; done + kLanes <= length; done += kLanes)
          add(left + left_start + done, right + right_start + done, 0);
        // The last lanes reach back over terms that are already in, so that nothing past the run is read.
        const int64_t last = length - kLanes;
        if (done < length) add(left + left_start + last, right + right_start + last, done - last);
        count += length;
      });
  const auto total = [](const auto& lanes) { return std::reduce(lanes.begin(), lanes.end()); };
  return {total(sums), total(magnitudes), total(squares), count};
}

}  // namespace

Sum dot_product(const Tensor& left, const Tensor& right, Terms terms) {
  if (left.type() == DType::f32) {
    terms = joined(terms);
    if (const Range& run = terms.ranges[3]; run.count >= kLanes && run.left_step == 1 && run.right_step == 1)
      return side_by_side(reinterpret_cast<const float*>(left.memory()),
                          reinterpret_cast<const float*>(right.memory()), terms);
  }
  Sum dot;
  with_storage_type(left.type(), [&]<class T>(T) {
    dot = one_by_one(reinterpret_cast<const T*>(left.memory()), reinterpret_cast<const T*>(right.memory()),
                     terms);
  });
  return dot;
}

Tensor repacked(const Tensor& tensor, int64_t innermost) {
  Ints order = counting_up(std::ssize(tensor.shape()), 1);
  order.front() = 1 - innermost;
  order.back() = innermost;
  const Tensor source = tensor.permuted(order);
  const Tensor dense(DType::f32, Layout(source.shape()));
  parallel_for(source.count(), grain_for(4), [&](int64_t first, int64_t last) {
    Reals values(last - first);
    source.read(first, values);
    dense.write(first, values);
  });
  return dense.viewed_as(Layout(tensor.shape(), strides_in_order(tensor.shape(), order)));
}

}  // namespace dnnrepro
