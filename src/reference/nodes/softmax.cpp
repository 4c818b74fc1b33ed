// A softmax over the last axis.
#include <numbers>

#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

class SoftmaxKind : public NodeKind {
 public:
  SoftmaxKind()
      : NodeKind(
            {"softmax",
             LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR, 45),
             std::nullopt,
             {{"x", kIn, LATER_ATTR(OPERATION_SOFTMAX_XDESC, 3100), "X", "xDesc"},
              {"sink", kMaybeIn, LATER_ATTR(OPERATION_SOFTMAX_SINK_DESC, 3105), "sinkDesc", "sinkDesc",
               DType::f32},
              {"out", kOut, LATER_ATTR(OPERATION_SOFTMAX_YDESC, 3101), "Y", "yDesc"},
              {"stats", kMaybeOut, LATER_ATTR(OPERATION_SOFTMAX_STATS_DESC, 3102), "statsDesc", "statsDesc",
               DType::f32},
              {"max", kMaybeOut, LATER_ATTR(OPERATION_SOFTMAX_MAX_DESC, 3103), "maxDesc", "maxDesc",
               DType::f32},
              {"sum_exp", kMaybeOut, LATER_ATTR(OPERATION_SOFTMAX_SUM_EXP_DESC, 3104), "sumExpDesc",
               "sumExpDesc", DType::f32}},
             {{"stats_in_log2", Setting::Type::flag, kNode, LATER_ATTR(OPERATION_SOFTMAX_STATS_LOG2, 3106),
               "statsLog2", "statsLog2", false, nullptr, false}},
             {},
             {9, 21, 0}}) {}

  Ints shape(const Graph& graph, const Node& node, const std::string& port) const override {
    Ints sizes = graph[node["x"]].shape;
    if (port != "out") sizes.back() = 1;
    return sizes;
  }

  void check(const Graph& graph, const Node& node) const override {
    const GraphTensor& x = graph[node["x"]];
    if (node.has("sink") &&
        (broadcast_shape(graph, node.inputs()) != x.shape || graph[node["sink"]].shape.back() != 1))
      reject("{} must have at most one number for each row of {}", described(graph[node["sink"]]),
             described(x));
  }

  // A sink is one more score in each row, whose weight goes nowhere.
  bool expand(Expansion& g, const Node& node) const override {
    std::string top = g.reduce_last("max", node["x"]);
    if (node.has("sink")) top = g.pointwise("max", top, node["sink"]);
    const std::string powers = g.pointwise("exp", g.minus(node["x"], top));
    std::string total = g.reduce_last("sum", powers);
    if (node.has("sink")) total = g.plus(total, g.pointwise("exp", g.minus(node["sink"], top)));
    const std::string stats = g.plus(top, g.pointwise("log", total));
    g.give(node, "stats",
           node.flag("stats_in_log2") ? g.mul(stats, g.number(std::numbers::log2e, stats)) : stats);
    g.give(node, "max", top);
    g.give(node, "sum_exp", total);
    g.node("pointwise", {{"a", powers}, {"b", total}, {"out", node["out"]}}, {{"mode", "div"}});
    return true;
  }
};

}  // namespace

Kinds softmax_kinds() { return {std::make_shared<SoftmaxKind>()}; }

}  // namespace dnnrepro
