#include "reference/nodes/pointwise.hpp"

#include <cfloat>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"
#include "reference/nodes/functions.hpp"

namespace dnnrepro {
namespace {

// An operand is moved this many standard deviations each way, so that a step in the function is not missed.
constexpr double kReach = 6;

// How much of each operand's variance reaches the result, for the modes that make up most graphs.
enum class Slopes { unit, product, quotient, exponential, measured };

DNNREPRO_VECTORISED void add_inherited(Slopes slopes, bool of_b, const double* a, const double* b,
                                       const double* inherited, const Tile& out) {
  const double* result = out.values.data();
  double* variances = out.variances.data();
  const int64_t count = out.count();
  // A masked score stays -inf, and its exponential 0, whatever is added to it.
  const auto add = [&](auto slope) {
    for (int64_t i = 0; i < count; ++i)
      variances[i] +=
          inherited[i] == 0 || std::abs(result[i]) > DBL_MAX ? 0 : slope(i) * slope(i) * inherited[i];
  };
  const double* other = of_b ? a : b;
  if (slopes == Slopes::unit) add([](int64_t) { return 1.0; });
  if (slopes == Slopes::product) add([&](int64_t i) { return other[i]; });
  if (slopes == Slopes::exponential) add([&](int64_t i) { return result[i]; });
  if (slopes == Slopes::quotient) add([&](int64_t i) { return (of_b ? result[i] : 1) / b[i]; });
}

// Where a factor is 0, only this term carries the other factor's error.
DNNREPRO_VECTORISED void add_product_of_errors(const double* of_a, const double* of_b, const Tile& out) {
  for (int64_t i = 0; i < out.count(); ++i)
    out.variances[i] +=
        of_a[i] == 0 || of_b[i] == 0 || std::abs(out.values[i]) > DBL_MAX ? 0 : of_a[i] * of_b[i];
}

// The hardware takes a power of 2, so the argument is rounded once more on its way there.
DNNREPRO_VECTORISED void add_exponentials_error(const double* a, double roundoff, const Tile& out) {
  for (int64_t i = 0; i < out.count(); ++i) {
    const double deviation = roundoff * out.values[i] * (1.5 + std::abs(a[i]) / 2);
    out.variances[i] += deviation <= DBL_MAX ? deviation * deviation : 0;
  }
}

DNNREPRO_VECTORISED bool all_below(std::span<const double> values, double bound) {
  int64_t above = 0;
  for (const double value : values) above += value < bound ? 0 : 1;
  return above == 0;
}

SharedTile scaled(const SharedTile& tile, double factor) {
  if (factor == 1) return tile;
  Tile result = copy_of(*tile);
  for (double& value : result.values.all()) value = factor == 0 ? 0 : factor * value;
  for (double& variance : result.variances.all()) variance = factor == 0 ? 0 : factor * factor * variance;
  return std::make_shared<Tile>(std::move(result));
}

class Pointwise : public Computation {
 public:
  explicit Pointwise(const NodeContext& context)
      : mode_(context.node.label()),
        shape_(context.node),
        compute_(context.node.compute_type()),
        full_(context["out"].shape),
        axis_(std::get<int64_t>(context.node.setting("axis"))),
        scales_{context.node.real("a_scale"), context.node.real("b_scale"), 1} {
    // gen_index takes only its operand's shape.
    for (const std::string& name : mode_ == "gen_index" ? Strings() : context.node.inputs())
      operands_.emplace_back(name, context.graph[name].shape);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::vector<Need> all;
    for (const auto& [name, shape] : operands_) all.push_back({name, box.within(shape, full_)});
    return all;
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& given, bool noisy) const override {
    if (mode_ == "gen_index") return indices(box);
    Ints shape(box.shape.size(), 1);
    for (const SharedTile& tile : given)
      std::ranges::transform(shape, tile->shape, shape.begin(), std::ranges::max);
    if (!noisy && is_by_rows(given, shape)) return by_rows(*given[0], *given[1]);
    std::vector<SharedTile> operands;
    for (const SharedTile& tile : given)
      operands.push_back(broadcast(scaled(tile, scales_.at(operands.size())), shape));
    if (mode_ == "select") return selected(*operands[2], *operands[0], *operands[1]);
    Tile out{shape, Scratch(element_count(shape))};
    pointwise_function(mode_).apply(operands.front()->values.data(), operands.back()->values.data(), shape_,
                                    out.values.all());
    for (double& value : compute_ == DType::i32 && mode_ == "div" ? out.values.all() : std::span<double>())
      value = std::trunc(value);
    if (noisy) add_noise(operands, out);
    return out;
  }

 private:
  // Whether b is one number for each row of a, or for all of them, so that it need not be spread over a tile.
  bool is_by_rows(const std::vector<SharedTile>& given, const Ints& shape) const {
    if (given.size() != 2 || given[0]->shape != shape || scales_[0] != 1 || scales_[1] != 1 ||
        !is_real(compute_))
      return false;
    return given[1]->shape.back() == 1 &&
           (given[1]->count() == 1 || given[1]->count() * shape.back() == given[0]->count());
  }

  Tile by_rows(const Tile& a, const Tile& b) const {
    const PointwiseFunction& function = pointwise_function(mode_);
    const int64_t length = a.shape.back();
    Tile out{a.shape, Scratch(a.count())};
    const Scratch row(length, b.values[0]);
    for (int64_t first = 0; first < a.count(); first += length) {
      if (b.count() > 1) std::ranges::fill(row.all(), b.values[first / length]);
      function.apply(&a.values[first], row.data(), shape_, out.values.all().subspan(first, length));
    }
    return out;
  }

  Tile indices(const Box& box) const {
    Tile out{Ints(box.shape.size(), 1), Scratch(box.shape[axis_])};
    out.shape[axis_] = box.shape[axis_];
    std::iota(out.values.data(), out.values.data() + out.count(), static_cast<double>(box.first[axis_]));
    return out;
  }

  static Tile selected(const Tile& condition, const Tile& a, const Tile& b) {
    Tile out{a.shape, Scratch(a.count())};
    for (int64_t i = 0; i < out.count(); ++i)
      out.values[i] = condition.values[i] != 0 ? a.values[i] : b.values[i];
    if (a.is_exact() && b.is_exact() && condition.is_exact()) return out;
    out.variances = Scratch(out.count());
    for (int64_t i = 0; i < out.count(); ++i) {
      const Tile& chosen = condition.values[i] != 0 ? a : b;
      out.variances[i] = chosen.is_exact() ? 0 : chosen.variances[i];
      if (!condition.is_exact() && condition.variances[i] != 0)
        out.variances[i] += condition.variances[i] * std::pow(a.values[i] - b.values[i], 2);
    }
    return out;
  }

  Slopes slopes_for(const Tile& operand) const {
    if (mode_ == "add" || mode_ == "sub" || mode_ == "identity" || mode_ == "neg") return Slopes::unit;
    if (mode_ == "mul") return Slopes::product;
    if (mode_ == "div") return Slopes::quotient;
    // Further out, an exponential is no longer nearly straight.
    return mode_ == "exp" && all_below(operand.variances.all(), 1e-3) ? Slopes::exponential
                                                                      : Slopes::measured;
  }

  void add_measured(const Tile& a, const Tile& b, bool of_b, const Tile& out) const {
    const Tile& operand = of_b ? b : a;
    const bool is_mod = mode_.ends_with("mod");
    const bool repeats = is_mod || mode_ == "sin" || mode_ == "cos" || mode_ == "tan";
    const Scratch moved(out.count());
    const Scratch results(out.count());
    const Scratch farthest(out.count(), 0);
    for (const double reach : {kReach, -kReach}) {
      for (int64_t i = 0; i < out.count(); ++i)
        moved[i] = operand.values[i] + reach * std::sqrt(operand.variances[i]);
      pointwise_function(mode_).apply(of_b ? a.values.data() : moved.data(),
                                      of_b ? moved.data() : b.values.data(), shape_, results.all());
      for (int64_t i = 0; i < out.count(); ++i) {
        const double distance = results[i] == out.values[i] ? 0 : std::abs(results[i] - out.values[i]);
        // Two points say nothing of a function that repeats between them.
        if (repeats &&
            std::abs(moved[i] - operand.values[i]) > (is_mod ? std::abs(b.values[i]) : std::numbers::pi) / 2)
          farthest[i] = INFINITY;
        farthest[i] =
            std::isnan(distance) || std::isnan(moved[i]) ? INFINITY : std::max(farthest[i], distance);
      }
    }
    for (int64_t i = 0; i < out.count(); ++i) out.variances[i] += std::pow(farthest[i] / kReach, 2);
  }

  void add_noise(const std::vector<SharedTile>& operands, Tile& out) const {
    const Tile& a = *operands.front();
    const Tile& b = *operands.back();
    const PointwiseFunction& function = pointwise_function(mode_);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]->is_exact()) continue;
      out.allow_variance();
      const Slopes slopes = slopes_for(*operands[i]);
      slopes == Slopes::measured ? add_measured(a, b, i == 1, out)
                                 : add_inherited(slopes, i == 1, a.values.data(), b.values.data(),
                                                 operands[i]->variances.data(), out);
    }
    if (mode_ == "mul" && !a.is_exact() && !b.is_exact())
      add_product_of_errors(a.variances.data(), b.variances.data(), out);
    for (int64_t i = 0; mode_ == "relu_backward" && i < out.count(); ++i) {
      // At a corner, any slope between those of its two sides is right.
      if (a.values[i] != shape_.lower && a.values[i] != shape_.upper) continue;
      out.allow_variance();
      out.variances[i] += std::pow(b.values[i] * (1 + std::abs(shape_.slope)) / 2, 2);
    }
    if (function.error == PointwiseFunction::Error::exact || !is_real(compute_)) return;
    // Indices stay exact through sums, so a mask that compares them has a sharp edge.
    const bool rounds_once = function.error == PointwiseFunction::Error::rounded;
    if (rounds_once && out.is_exact() &&
        std::ranges::all_of(out.values.all(), [&](double v) { return v == round_to(compute_, v); }))
      return;
    out.add_rounding(compute_);
    if (mode_ == "exp") return add_exponentials_error(a.values.data(), unit_roundoff(compute_), out);
    const double roundoff = unit_roundoff(compute_);
    for (int64_t i = 0; !rounds_once && i < out.count(); ++i) {
      const double deviation = function.deviation(a.values[i], b.values[i], out.values[i], roundoff);
      out.variances[i] += std::isfinite(out.values[i]) ? deviation * deviation : 0;
    }
  }

  std::string mode_;
  PointwiseFunction::Shape shape_;
  DType compute_;
  Ints full_;
  int64_t axis_;
  std::array<double, 3> scales_;
  std::vector<std::pair<std::string, Ints>> operands_;
};

}  // namespace

MadeComputation pointwise_computation(const NodeContext& context) {
  return std::make_unique<Pointwise>(context);
}

}  // namespace dnnrepro
