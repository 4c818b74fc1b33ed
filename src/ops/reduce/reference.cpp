#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "ops/reduce/reduce.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// In the order of kReductions.
enum class Reduction { sum, mean, min, max, amax, prod, prod_nonzero, norm1, norm2 };

constexpr int64_t kTermsPerPiece = 256 * kBlock;

// cuDNN adds in a tree, whose leaves are short until there are more terms than threads.
double longest_chain(int64_t terms) { return std::max(16.0, static_cast<double>(terms) / 4096); }

// Some of one output's terms.
struct Partial {
  Sum sum;
  long double product = 1;
  double growth = 0;  // log2 of the product of the terms above 1
  double decay = 0;   // and of those below
  double best = 0;    // negated for min
  int64_t best_at = -1;
  int64_t nan_at = -1;

  void offer(double candidate, int64_t at) {
    if (at >= 0 && (best_at < 0 || candidate > best)) std::tie(best, best_at) = std::pair(candidate, at);
  }
  void add(const Partial& later) {
    sum.add(later.sum);
    product *= later.product;
    growth += later.growth;
    decay += later.decay;
    offer(later.best, later.best_at);
    if (nan_at < 0) nan_at = later.nan_at;
  }
};

class Reducer {
 public:
  Reducer(const Case& c, const Tensor& x, bool wide)
      : shape_(c),
        x_(terms_last(x, shape_)),
        accumulator_(accumulator_of(c.dtype())),
        parts_(wide ? std::optional(c.dtype()) : std::nullopt),
        repetitive_(Texture(x_).repetitive),
        propagates_(c.is("nan", "propagate")),
        function_(static_cast<Reduction>(position_of(words_of(kReductions), c.word("function")))) {}

  bool picks() const {
    return function_ == Reduction::min || function_ == Reduction::max || function_ == Reduction::amax;
  }
  double rank(double value) const {
    return function_ == Reduction::min ? -value : function_ == Reduction::amax ? std::abs(value) : value;
  }

  Partial reduce(int64_t output) const {
    if (shape_.terms <= kTermsPerPiece) return piece(output, 0, shape_.terms);
    std::vector<Partial> pieces((shape_.terms - 1) / kTermsPerPiece + 1);
    parallel_for(shape_.terms, kTermsPerPiece, [&](int64_t first, int64_t last) {
      pieces[first / kTermsPerPiece] = piece(output, first, last);
    });
    Partial whole;
    for (const Partial& part : pieces) whole.add(part);
    return whole;
  }

  int64_t chosen_index(const Partial& p) const { return p.nan_at >= 0 && propagates_ ? p.nan_at : p.best_at; }

  bool holds_the_extreme(int64_t output, const Partial& p, double index) const {
    if (index < 0 || index >= static_cast<double>(shape_.terms)) return false;
    const double value = x_.at(output * shape_.terms + static_cast<int64_t>(index));
    return p.nan_at >= 0 && propagates_ ? std::isnan(value) : rank(value) == p.best;
  }

  // The value and its noise.
  std::pair<double, double> finish(const Partial& p) const {
    if (picks()) {
      if (p.nan_at >= 0 && propagates_) return {NAN, 0};
      if (p.best_at < 0) return {NAN, Expected::kUndefined};
      return {function_ == Reduction::min ? -p.best : p.best, Expected::kExact};
    }
    if (function_ == Reduction::prod || function_ == Reduction::prod_nonzero) return finish_product(p);
    const double noise =
        p.sum.noise(accumulator_, longest_chain(shape_.terms)) + (parts_ ? p.sum.noise_of_parts(*parts_) : 0);
    const auto terms = static_cast<double>(shape_.terms);
    std::pair result(p.sum.value(), noise);
    if (function_ == Reduction::mean) result = {result.first / terms, noise / terms};
    if (function_ == Reduction::norm2)
      result = {std::sqrt(result.first), noise / std::sqrt(4 * result.first + noise)};
    if (p.sum.may_overflow(accumulator_)) result.second = Expected::kUnknowable;
    return result;
  }

 private:
  static Tensor terms_last(const Tensor& x, const ReduceShape& s) {
    Ints order;
    for (int64_t axis = 0; axis < std::ssize(s.input); ++axis) {
      if (!contains(s.axes, axis)) order.push_back(axis);
    }
    order.insert(order.end(), s.axes.begin(), s.axes.end());
    return x.permuted(order);
  }

  std::pair<double, double> finish_product(const Partial& p) const {
    const auto value = static_cast<double>(p.product);
    const bool may_underflow = p.decay < std::log2(smallest_normal(accumulator_));
    if (p.growth > std::log2(largest_finite(accumulator_)) - 1 || (may_underflow && std::isinf(value)))
      return {value, Expected::kUnknowable};
    const auto terms = static_cast<double>(shape_.terms);
    const double rounding = unit_roundoff(accumulator_) * (repetitive_ ? terms / 2 : std::sqrt(terms));
    return {value, std::abs(value) * (may_underflow ? 1 : rounding)};
  }

  Partial piece(int64_t output, int64_t first, int64_t last) const {
    Partial p;
    std::array<double, kBlock> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (; first < last; first += kBlock) {
      const std::span<double> values(block.data(), std::min(kBlock, last - first));
      x_.read(output * shape_.terms + first, values);
      if (picks()) {
        for (int64_t k = 0; k < std::ssize(values); ++k) {
          if (!std::isnan(values[k])) p.offer(rank(values[k]), first + k);
          if (std::isnan(values[k]) && p.nan_at < 0) p.nan_at = first + k;
        }
      } else if (function_ == Reduction::prod || function_ == Reduction::prod_nonzero) {
        for (const double value : values) {
          if (value != 0 || function_ == Reduction::prod) p.product *= value;
          if (value != 0 && std::isfinite(value))
            (std::abs(value) > 1 ? p.growth : p.decay) += std::log2(std::abs(value));
        }
      } else {
        if (function_ == Reduction::norm1 || function_ == Reduction::norm2) {
          for (double& value : values)
            value = function_ == Reduction::norm1 ? std::abs(value) : value * value;
        }
        p.sum.add(values);
      }
    }
    return p;
  }

  ReduceShape shape_;
  Tensor x_;
  DType accumulator_;
  std::optional<DType> parts_;  // for the wide limit
  bool repetitive_;
  bool propagates_;
  Reduction function_;
};

Reference reduce_reference(const Case& c, const Tensors& inputs, bool wide) {
  const ReduceShape s(c);
  const Reducer reducer(c, inputs.at("x"), wide);
  const DType accumulator = accumulator_of(c.dtype());
  const double alpha = round_to(accumulator, c.real("alpha"));
  const double beta = round_to(accumulator, c.real("beta"));
  const int64_t count = element_count(s.output);
  const Reals earlier = inputs.contains("y0") ? inputs.at("y0").values() : Reals(count);

  const auto partials = std::make_shared<std::vector<Partial>>(count);
  Reals values(count);
  Reals noise(count);
  parallel_each(count, grain_for(s.terms + 32), [&](int64_t i) {
    std::tie(values[i], noise[i]) = reducer.finish((*partials)[i] = reducer.reduce(i));
    if (alpha == 1 && beta == 0) return;
    const double rounding =
        unit_roundoff(accumulator) * (std::abs(alpha * values[i]) + std::abs(beta * earlier[i]));
    values[i] = alpha * values[i] + beta * earlier[i];
    if (noise[i] >= 0 || noise[i] == Expected::kExact)
      noise[i] = std::abs(alpha) * std::max(noise[i], 0.0) + rounding;
  });
  Reference reference{Expected::stored("y", values, noise)};
  if (!c.flag("indices")) return reference;

  for (int64_t i = 0; i < count; ++i) {
    values[i] = static_cast<double>(reducer.chosen_index((*partials)[i]));
    noise[i] = values[i] < 0 ? Expected::kUndefined : Expected::kInvariant;
  }
  reference.push_back(Expected::stored("indices", std::move(values), std::move(noise)));
  reference.back().holds = [reducer, partials](int64_t i, double index, const Tensors&) {
    return reducer.holds_the_extreme(i, (*partials)[i], index);
  };
  return reference;
}

}  // namespace

Reference ReduceOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  return reduce_reference(c, inputs, false);
}

Reference ReduceOp::wide_reference(const Case& c, const Tensors& inputs) const {
  return reduce_reference(c, inputs, true);
}

ExactData ReduceOp::exact_data(const Case& c, const std::string& /*output*/) const {
  const auto terms = static_cast<double>(ReduceShape(c).terms);
  const bool is_whole =
      (c.is("function", "sum") || c.is("function", "norm1")) && c.real("alpha") == 1 && c.real("beta") == 0;
  return {{{"x", Data::sparse(sparseness_for_exact_sums(terms, c.dtype()))}}, is_whole ? 0.5 : INFINITY};
}

}  // namespace dnnrepro
