
#include <numeric>

#include "base/parallel.hpp"
#include "reference/graph/evaluator.hpp"
#include "reference/nodes/declare.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

struct Reduced {
  double value;
  double variance = 0;
};

// In independent lanes, which the compiler turns into vectors.
template <class Take, class Join>
DNNREPRO_VECTORISED double fold(std::span<const double> values, double start, Take take, Join join) {
  std::array<double, 16> lanes{};
  lanes.fill(start);
  size_t i = 0;
  for (; i + lanes.size() <= values.size(); i += lanes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = take(lanes[lane], values[i + lane]);
  }
  for (; i < values.size(); ++i) lanes[0] = take(lanes[0], values[i]);
  return std::accumulate(lanes.begin(), lanes.end(), start, join);
}

class Reduction : public Computation {
 public:
  explicit Reduction(const NodeContext& context)
      : x_(context["x"]),
        mode_(context.node.word("mode")),
        compute_(context.node.compute_type()),
        groups_(x_.shape) {
    std::ranges::transform(x_.shape, context["out"].shape, groups_.begin(), std::divides());
    // A warp shares a row. Other axes may be added up by one thread, or by atomics, one term after another.
    const auto terms = static_cast<double>(element_count(groups_));
    chain_ = groups_.back() > 1 ? std::max(16.0, terms / 32) : terms;
    const GraphTensor& out = context["out"];
    if (!x_.in_memory() && out.in_memory() && is_real(out.type) &&
        unit_roundoff(out.type) > unit_roundoff(x_.type) && terms > 1)
      atomic_type_ = out.type;
    parts_ = context.type_of_parts({out.type});
  }

  std::vector<Need> needs(const Box& box) const override {
    Box part = box;
    std::ranges::transform(box.first, groups_, part.first.begin(), std::multiplies());
    std::ranges::transform(box.shape, groups_, part.shape.begin(), std::multiplies());
    return {{x_.name, part}};
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& operands, bool noisy) const override {
    const SharedTile x = terms_last(broadcast(operands[0], needs(box)[0].box.shape), box.shape);
    const int64_t terms = element_count(groups_);
    Tile out{box.shape, Scratch(box.count()), noisy ? Scratch(box.count()) : Scratch()};
    for (int64_t i = 0; i < out.count(); ++i) {
      const Reduced reduced =
          reduce(x->values.all().subspan(i * terms, terms),
                 x->is_exact() ? std::span<double>() : x->variances.all().subspan(i * terms, terms), noisy);
      out.values[i] = reduced.value;
      if (noisy) out.variances[i] = reduced.variance;
    }
    return out;
  }

 private:
  SharedTile terms_last(const SharedTile& x, const Ints& kept) const {
    if (element_count(groups_) == groups_.back()) return x;
    Ints shape = kept;
    Ints steps = dense_strides(x->shape);
    for (size_t axis = 0; axis < kept.size(); ++axis) {
      if (groups_[axis] == 1) continue;
      shape.push_back(groups_[axis]);
      steps.push_back(steps[axis]);
      steps[axis] *= groups_[axis];
    }
    return std::make_shared<Tile>(gathered(*x, shape, steps));
  }

  Reduced reduce(std::span<const double> values, std::span<const double> variances, bool noisy) const {
    if (mode_ == "sum" && !noisy) return {fold(values, 0, std::plus(), std::plus())};
    if (mode_ == "max") return extreme(values, variances, 1, [](double v) { return v; });
    if (mode_ == "min") return extreme(values, variances, -1, [](double v) { return -v; });
    if (mode_ == "amax") return extreme(values, variances, 1, [](double v) { return std::abs(v); });
    return mode_.starts_with("prod") ? product(values, variances) : sum(values, variances, noisy);
  }

  // It is as uncertain as the most uncertain term that could be the extreme.
  template <class Rank>
  static Reduced extreme(std::span<const double> values, std::span<const double> variances, double sign,
                         Rank rank) {
    const double best = fold(
        values, -INFINITY,
        [&](double most, double v) { return rank(v) > most || std::isnan(v) ? rank(v) : most; },
        [](double a, double b) { return b > a || std::isnan(b) ? b : a; });
    if (std::isnan(best)) return {NAN, INFINITY};
    Reduced reduced{sign * best};
    for (size_t i = 0; i < variances.size(); ++i) {
      const double gap = best - rank(values[i]);
      if (!(gap * gap > 36 * variances[i]))
        reduced.variance = std::isnan(variances[i]) ? INFINITY : std::max(reduced.variance, variances[i]);
    }
    return reduced;
  }

  Reduced product(std::span<const double> values, std::span<const double> variances) const {
    double total = 1;
    double relative = 0;
    double binades = 0;  // that some order of multiplying could pass through
    for (size_t i = 0; i < values.size(); ++i) {
      const double variance = variances.empty() ? 0 : variances[i];
      if (values[i] == 0 && variance == 0 && mode_ == "prod_nonzero") continue;
      total *= values[i];
      relative +=
          std::pow(unit_roundoff(compute_), 2) + (variance == 0 ? 0 : variance / (values[i] * values[i]));
      binades += values[i] == 0 ? 0 : std::abs(std::log2(std::abs(values[i])));
    }
    return {total, binades < std::log2(largest_finite(compute_)) - 2 ? total * total * relative : INFINITY};
  }

  Reduced sum(std::span<const double> values, std::span<const double> variances, bool noisy) const {
    const bool plain = mode_ == "sum" || mode_ == "mean";
    const bool squared = mode_ == "norm2";
    const Scratch changed(plain ? 0 : std::ssize(values));
    if (!plain)
      std::ranges::transform(values, changed.data(), [&](double v) { return squared ? v * v : std::abs(v); });
    const std::span<const double> terms = plain ? values : changed.all();
    const Sum total = sum_in_blocks(terms);
    Reduced reduced{total.value()};
    if (noisy) {
      const double inherited =
          squared ? 4 * std::transform_reduce(variances.begin(), variances.end(), terms.begin(), 0.0)
                  : std::reduce(variances.begin(), variances.end());
      const double shared = total.norm() > 0 ? kSharedError * total.value() / total.norm() : 0;
      const double own = !is_real(compute_)             ? 0
                         : total.may_overflow(compute_) ? INFINITY
                                                        : total.noise(compute_, chain_);
      reduced.variance = inherited * (1 + shared * shared) + own * own + variance_of_atomics(total);
      if (parts_) reduced.variance += std::pow(sum_without_zeros(terms).noise_of_parts(*parts_), 2);
    }
    const double count = mode_ == "mean" ? static_cast<double>(values.size()) : 1;
    if (!squared) return {reduced.value / count, reduced.variance / count / count};
    return {std::sqrt(reduced.value),
            reduced.variance == 0 ? 0 : reduced.variance / (4 * reduced.value + std::sqrt(reduced.variance))};
  }

  // A fused kernel adds each term straight into the output, so the term and the sum so far are both rounded
  // to its type. Attention's dbias shows this on Hopper.
  double variance_of_atomics(const Sum& total) const {
    if (!atomic_type_) return 0;
    const auto terms = static_cast<double>(total.terms);
    return std::pow(kTypicalRounding * unit_roundoff(*atomic_type_), 2) *
               (total.squares * (1 + terms / 2) + total.value() * total.value() * terms / 3) +
           terms * std::pow(smallest_step(*atomic_type_), 2) / 6;
  }

  GraphTensor x_;
  std::optional<DType> atomic_type_;
  std::optional<DType> parts_;
  std::string mode_;
  DType compute_;
  Ints groups_;  // on each axis, the terms that make one result
  double chain_ = 0;
};

void require_divisor(const GraphTensor& whole, const GraphTensor& part) {
  require_same_rank(whole, part);
  for (size_t axis = 0; axis < whole.shape.size(); ++axis) {
    if (whole.shape[axis] % part.shape[axis] != 0)
      reject("axis {} of {} must divide that of {}", axis, described(part), described(whole));
  }
}

const Enumeration kReductionModes{NAMED(CUDNN_TYPE_REDUCTION_OPERATOR_TYPE),
                                  {kReductions.begin(), kReductions.end()}};
const Enumeration kStatisticsModes{NAMED(CUDNN_TYPE_GENSTATS_MODE),
                                   {{"sum_and_squares", NAMED(CUDNN_GENSTATS_SUM_SQSUM)}}};

class ReduceKind : public NodeKind {
 public:
  ReduceKind()
      : NodeKind({"reduce",
                  NAMED(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR),
                  NodeKind::Part{NAMED(CUDNN_BACKEND_REDUCTION_DESCRIPTOR), ATTR(OPERATION_REDUCTION_DESC)},
                  {{"x", kIn, ATTR(OPERATION_REDUCTION_XDESC), "X", "xDesc"},
                   {"out", kOut, ATTR(OPERATION_REDUCTION_YDESC), "Y", "yDesc"}},
                  {{"mode", kWord, kPart, ATTR(REDUCTION_OPERATOR), "reductionOp", "reduceOp", "sum",
                    &kReductionModes},
                   compute(ATTR(REDUCTION_COMP_TYPE))},
                  {{"isDeterministic", ""}}}) {}

  void check(const Graph& graph, const Node& node) const override {
    require_divisor(graph[node["x"]], graph[node["out"]]);
  }

  // Rows are reduced first, so that no tile has to hold all of a large tensor.
  bool expand(Expansion& g, const Node& node) const override {
    Ints rows = g.shape_of(node["x"]);
    const Ints wanted = g.shape_of(node["out"]);
    if (std::exchange(rows.back(), wanted.back()) == wanted.back() || rows == wanted) return false;
    g.node("reduce", {{"x", g.node("reduce", {{"x", node["x"]}}, node.settings, rows)}, {"out", node["out"]}},
           node.settings);
    return true;
  }

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<Reduction>(context);
  }

  // A sum is never split between tiles, so a long one makes its tile large.
  Cost cost(const Graph& graph, const Node& node) const override {
    const auto all = static_cast<double>(graph[node["x"]].count());
    const auto results = static_cast<double>(graph[node["out"]].count());
    return {.terms = all / results,
            .kept_elements = is_worth_keeping(graph, node) ? results : 0,
            .tile_elements = std::min(all, 2 * all / results)};
  }
};

class StatisticsKind : public NodeKind {
 public:
  StatisticsKind()
      : NodeKind({"statistics",
                  NAMED(CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR),
                  std::nullopt,
                  {{"x", kIn, ATTR(OPERATION_GENSTATS_XDESC), "X", "xDesc"},
                   {"out", kOut, ATTR(OPERATION_GENSTATS_SUMDESC), "Sum", "sumDesc"},
                   {"squares", kOut, ATTR(OPERATION_GENSTATS_SQSUMDESC), "SqSum", "sqSumDesc"}},
                  {{"mode", kWord, kNode, ATTR(OPERATION_GENSTATS_MODE), "", "mode", "sum_and_squares",
                    &kStatisticsModes},
                   {"compute", kWord, kNode, ATTR(OPERATION_GENSTATS_MATH_PREC), "mathPrec", "prec", "f32",
                    &data_types()}}}) {}

  void check(const Graph& graph, const Node& node) const override {
    for (const std::string& output : node.outputs()) require_divisor(graph[node["x"]], graph[output]);
  }

  bool expand(Expansion& g, const Node& node) const override {
    g.give(node, "out", g.reduce("sum", node["x"], g.shape_of(node["out"])));
    g.give(node, "squares", g.reduce("sum", g.mul(node["x"], node["x"]), g.shape_of(node["squares"])));
    return true;
  }
};

}  // namespace

Kinds reduce_kinds() { return {std::make_shared<ReduceKind>(), std::make_shared<StatisticsKind>()}; }

}  // namespace dnnrepro
