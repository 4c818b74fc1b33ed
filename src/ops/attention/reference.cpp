#include <atomic>

#include "base/parallel.hpp"
#include "ops/attention/attention.hpp"
#include "reference/graph/builder.hpp"

namespace dnnrepro {
namespace {

// cuDNN's dropout rate is exact only for multiples of this.
constexpr double kDropoutStep = 1.0 / 16;

// A kernel need not draw for scores that a mask hides.
Tensor visible_draws(const Attention& a, const Tensor& kept, bool& rate_is_right) {
  Tensor visible(kept.type(), kept.layout());
  std::atomic<int64_t> seen = 0;
  std::atomic<int64_t> dropped = 0;
  parallel_for(kept.count() / a.kv_len, 64, [&](int64_t first, int64_t last) {
    Reals draws(a.kv_len);
    for (int64_t row = first; row < last; ++row) {
      kept.read(row * a.kv_len, draws);
      int64_t hidden = 0;
      for (int64_t key = 0; key < a.kv_len; ++key) {
        if (a.sees(row / a.q_len / a.heads, row % a.q_len, key)) continue;
        draws[key] = 0;
        ++hidden;
      }
      // What is neither 0 nor 1 is wrong by itself, and tells nothing of the rate.
      const int64_t zeros = std::ranges::count(draws, 0) - hidden;
      seen += zeros + std::ranges::count(draws, 1);
      dropped += zeros;
      visible.write(row * a.kv_len, draws);
    }
  });
  const auto draws = static_cast<double>(seen);
  const double rounding = std::fmod(a.dropout, kDropoutStep) == 0 ? 0 : kDropoutStep;
  // Hoeffding's bound, for a chance of 1e-10.
  rate_is_right =
      std::abs(static_cast<double>(dropped) - a.dropout * draws) <= rounding * draws + std::sqrt(12 * draws);
  return visible;
}

// Any draws are right if each is 0 or 1, and they have the rate that was asked for. Before a run they are
// unknown.
void expect_any_draws(Expected& expected, const Attention& a, bool known, bool rate_is_right) {
  const double rule = known && rate_is_right ? Expected::kExact : Expected::kInvariant;
  expected.fill = [a, rule, drawn = expected.fill](int64_t first, std::span<double> values,
                                                   std::span<double> noise) {
    drawn(first, values, noise);
    for (int64_t i = 0; i < std::ssize(noise); ++i) {
      const int64_t row = (first + i) / a.kv_len;
      values[i] = values[i] == 0 ? 0 : 1;
      noise[i] = a.sees(row / a.q_len / a.heads, row % a.q_len, (first + i) % a.kv_len)
                     ? rule
                     : Expected::kUndefined;
    }
  };
  expected.holds = [rate_is_right](int64_t, double, const Tensors&) { return rate_is_right; };
}

// The kernel takes dbias from the scaled gradients that it has narrowed for the tensor cores. In f16, a small
// scale makes those subnormal.
Graph with_dbias_rounded(Graph graph, const Attention& a) {
  Node sum = *graph.producer("dbias");
  std::erase_if(graph.nodes, [](const Node& node) { return node["out"] == "dbias"; });
  GraphBuilder g(std::move(graph));
  sum.ports["x"] = g.pointwise("div", g.narrow(g.pointwise("mul", sum["x"], "scale"), a.type), "scale");
  g.graph().nodes.push_back(sum);
  return std::move(g.graph());
}

}  // namespace

// The backward graph reads y and stats, so its reference starts from cuDNN's own where a run has given them.
Reference AttentionOp::interpret_graphs(const Case& c, const Tensors& inputs,
                                        const Interpret& interpret_one) const {
  const Attention a(c);
  std::vector<GraphCall> calls = graphs(c);
  Tensors tensors = inputs;
  bool rate_is_right = true;
  if (tensors.contains("kept")) tensors.at("kept") = visible_draws(a, inputs.at("kept"), rate_is_right);
  Reference reference = interpret_one(calls[0], tensors);
  for (Expected& expected : reference) {
    if (expected.name == "kept") {
      if (expected.doubt.empty()) expect_any_draws(expected, a, inputs.contains("kept"), rate_is_right);
    } else if (a.backward && !expected.name.ends_with("_amax") && !tensors.contains(expected.name)) {
      const Tensor own(DType::f64, a.layout_of(expected.name));
      const Untouched<double> values = expected.values(own.count());
      const std::span<double> all(values.data(), own.count());
      // cuDNN gives zeros for a query that sees no key, and has no sink.
      for (int64_t row = 0, width = own.shape().back(); row < own.count() / width; ++row) {
        if (!a.sink && !a.sees_any(row / a.q_len / a.heads, row % a.q_len))
          std::ranges::fill(all.subspan(row * width, width), 0);
      }
      own.write(0, all);
      tensors.emplace(expected.name, own);
    }
  }
  if (a.bias_gradient && a.scale != 0) calls[1].graph = with_dbias_rounded(calls[1].graph, a);
  if (a.backward) std::ranges::move(interpret_one(calls[1], tensors), std::back_inserter(reference));
  const Strings order = a.outputs();
  std::ranges::sort(reference, {},
                    [&](const Expected& expected) { return std::ranges::find(order, expected.name); });
  return reference;
}

}  // namespace dnnrepro
