#include "reference/graph/computation.hpp"

#include <numeric>

#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

// Max and average pooling, forward and backward.
class Pooling : public Computation {
 public:
  explicit Pooling(const NodeContext& context)
      : backward_(context.node.has("dy")),
        takes_max_(context.node.word("mode") == "max"),
        counts_padding_(context.node.word("mode") == "average"),
        fill_(context.node.word("fill")),
        roundoff_(unit_roundoff(context.node.compute_type())),
        input_(context[backward_ ? "out" : "x"].shape),
        pooled_(context[backward_ ? "dy" : "out"].shape),
        window_(context.node.per_axis("window", input_.size() - 2)),
        stride_(context.node.per_axis("stride", window_.size())),
        padding_(context.node.per_axis("padding", window_.size())) {
    if (context.node.has("x")) x_ = context.whole(context.node["x"]);
    if (backward_) dy_ = context.whole(context.node["dy"]);
  }

  std::vector<Need> needs(const Box& /*box*/) const override { return {}; }

  double cost(const Box& box) const override {
    return 400.0 * static_cast<double>(box.count()) *
           std::pow(static_cast<double>(element_count(window_)), backward_ ? 2 : 1);
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool noisy) const override {
    Tile out{box.shape, Scratch(box.count()), noisy ? Scratch(box.count()) : Scratch()};
    for (int64_t i = 0; i < out.count(); ++i) {
      Ints at = coordinates_of(i, box.shape);
      std::ranges::transform(at, box.first, at.begin(), std::plus());
      const Noisy element = backward_ ? gradient(at) : pooled(members(at));
      out.values[i] = element.value;
      if (noisy) out.variances[i] = element.variance;
    }
    return out;
  }

 private:
  struct Noisy {
    double value = 0;
    double variance = 0;
  };

  static Noisy element_of(const WholeTensor& tensor, int64_t index) {
    return {tensor.values.at(index), tensor.variances ? tensor.variances->at(index) : 0};
  }

  static int64_t index_of(const Ints& at, const Ints& shape) {
    return std::inner_product(at.begin(), at.end(), dense_strides(shape).begin(), int64_t{0});
  }

  // The input's elements under the window at one position.
  Ints members(const Ints& position) const {
    Ints indices;
    for (int64_t tap = 0; tap < element_count(window_); ++tap) {
      const Ints taps = coordinates_of(tap, window_);
      Ints at = position;
      bool inside = true;
      for (size_t axis = 0; axis < taps.size(); ++axis) {
        const int64_t place = position[2 + axis] * stride_[axis] - padding_[axis] + taps[axis];
        at[2 + axis] = std::clamp<int64_t>(place, 0, input_[2 + axis] - 1);
        inside = inside && at[2 + axis] == place;
      }
      if (inside || fill_ == "edge") indices.push_back(index_of(at, input_));
    }
    return indices;
  }

  double divisor(const Ints& indices) const {
    return static_cast<double>(counts_padding_ ? element_count(window_) : std::ssize(indices));
  }

  Noisy pooled(const Ints& indices) const {
    const bool padded = std::ssize(indices) < element_count(window_);
    Noisy result{takes_max_ && !(padded && fill_ == "zero") ? -std::numeric_limits<double>::infinity() : 0};
    double magnitudes = 0;
    for (const int64_t index : indices) {
      const Noisy x = element_of(x_.value(), index);
      if (std::isnan(x.value)) return {NAN, INFINITY};
      result = takes_max_ ? Noisy{std::max(result.value, x.value), std::max(result.variance, x.variance)}
                          : Noisy{result.value + x.value, result.variance + x.variance};
      magnitudes += std::abs(x.value);
    }
    if (indices.empty()) return {0, INFINITY};
    if (takes_max_) return result;
    const double count = divisor(indices);
    return {result.value / count,
            (result.variance + std::pow(roundoff_ * magnitudes, 2) * count / 4) / count / count};
  }

  // The share of one window's gradient that goes to an element. Which of two equal maxima gets it is not
  // promised.
  std::optional<double> share_of(int64_t index, const Ints& indices) const {
    if (!takes_max_) return static_cast<double>(std::ranges::count(indices, index)) / divisor(indices);
    const Noisy best = pooled(indices);
    const auto may_be_best = [&](int64_t other) {
      return !(element_of(x_.value(), other).value < best.value - 6 * std::sqrt(best.variance));
    };
    if (!may_be_best(index)) return 0;
    return std::ranges::count_if(indices, may_be_best) == 1 ? std::optional(1.0) : std::nullopt;
  }

  Noisy gradient(const Ints& at) const {
    Noisy result;
    const int64_t index = index_of(at, input_);
    for (int64_t tap = 0; tap < element_count(window_); ++tap) {
      const Ints taps = coordinates_of(tap, window_);
      Ints position = at;
      bool covers = true;
      for (size_t axis = 0; axis < taps.size(); ++axis) {
        const int64_t start = at[2 + axis] + padding_[axis] - taps[axis];
        position[2 + axis] = start / stride_[axis];
        covers = covers && start >= 0 && start % stride_[axis] == 0 && position[2 + axis] < pooled_[2 + axis];
      }
      if (!covers) continue;
      const std::optional<double> share = share_of(index, members(position));
      if (!share) return {0, INFINITY};
      const Noisy dy = element_of(dy_.value(), index_of(position, pooled_));
      result.value += *share * dy.value;
      result.variance +=
          *share * *share * dy.variance +
          std::pow(roundoff_, 2) * (std::pow(*share * dy.value, 2) + std::pow(result.value, 2));
    }
    return result;
  }

  bool backward_;
  bool takes_max_;
  bool counts_padding_;
  std::string fill_;
  double roundoff_;
  Ints input_;
  Ints pooled_;
  Ints window_;
  Ints stride_;
  Ints padding_;
  std::optional<WholeTensor> x_;
  std::optional<WholeTensor> dy_;
};

}  // namespace

MadeComputation pooling_computation(const NodeContext& context) { return std::make_unique<Pooling>(context); }

}  // namespace dnnrepro
