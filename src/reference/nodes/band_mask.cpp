// Keeps the scores on one side of a diagonal, and fills the rest. One makes a causal mask, and one a window.
#include "reference/nodes/declare.hpp"
#include "reference/nodes/pointwise.hpp"
#include "reference/nodes/starts.hpp"

namespace dnnrepro {
namespace {

class BandMaskKind : public NodeKind {
 public:
  BandMaskKind()
      : NodeKind(
            {"band_mask",
             LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR, 44),
             std::nullopt,
             {{"x", kIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_XDESC, 3000), "X", "xDesc"},
              {"fill", kIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_BDESC, 3005), "B", "bDesc"},
              {"kv_lengths", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_SEQ_LEN_KVDESC, 3001),
               "seqLenKVDesc", "seqLenKVDesc", DType::i32},
              {"q_lengths", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_SEQ_LEN_QDESC, 3002),
               "seqLenQDesc", "seqLenQDesc", DType::i32},
              {"kv_starts", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_CU_SEQ_LEN_KVDESC, 3008),
               "cuSeqLenKVDesc", "cuSeqLenKVDesc", DType::i32},
              {"q_starts", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_CU_SEQ_LEN_QDESC, 3009),
               "cuSeqLenQDesc", "cuSeqLenQDesc", DType::i32},
              {"left_bound", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_LEFT_BOUND_DESC, 3003),
               "leftBoundDesc", "leftBoundDesc"},
              {"right_shift", kMaybeIn, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC, 3004),
               "shiftRightBoundDesc", "shiftRightBoundDesc", DType::i32},
              {"out", kOut, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_YDESC, 3006), "Y", "yDesc"}},
             {{"comparison", kWord, kNode, LATER_ATTR(OPERATION_DIAGONAL_BAND_MASK_COMPARISON_MODE, 3007),
               "comparisonMode", "comparisonMode", "cmp_ge", &pointwise_modes()}},
             {},
             {9, 21, 0}}) {}

  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    return graph[node["x"]].shape;
  }

  void check(const Graph& graph, const Node& node) const override {
    const GraphTensor& x = graph[node["x"]];
    if (x.shape.size() != 4) reject("{} needs the axes [batch, heads, queries, keys]", described(x));
    check_starts(graph, node, x.shape);
    Node plain = node;
    std::erase_if(plain.ports, [](const auto& port) { return port.first.ends_with("_starts"); });
    if (broadcast_shape(graph, plain.inputs()) != x.shape)
      reject("no input may be larger than {}", described(x));
    if (node.has("left_bound") && node.has("right_shift"))
      reject("it takes left_bound or right_shift, not both");
    if (!node.word("comparison").starts_with("cmp_")) reject("its comparison must be one such as cmp_ge");
  }

  std::optional<int64_t> longest(const Graph& graph, const Node& node,
                                 const std::string& port) const override {
    if (!port.ends_with("_lengths")) return std::nullopt;
    return graph[node["x"]].shape[port == "q_lengths" ? 2 : 3];
  }

  bool expand(Expansion& g, const Node& written) const override {
    const Node node = with_plain_lengths(g, written);
    const auto moved = [&](const std::string& index, const char* mode, const char* port) {
      return node.has(port) ? g.pointwise(mode, index, node[port], DType::i32) : index;
    };
    // The key that is level with each query: its own number, unless lengths line up the last two.
    const std::string level = moved(moved(g.index(node["x"], 2), "add", "kv_lengths"), "sub", "q_lengths");
    const std::string key = g.index(node["x"], 3);
    const std::string visible =
        node.has("left_bound")
            ? g.pointwise(node.word("comparison"), moved(key, "add", "left_bound"), level, DType::boolean)
            : g.pointwise(node.word("comparison"), moved(level, "add", "right_shift"), key, DType::boolean);
    g.node("pointwise", {{"a", node["x"]}, {"b", node["fill"]}, {"condition", visible}, {"out", node["out"]}},
           {{"mode", "select"}});
    return true;
  }
};

}  // namespace

Kinds band_mask_kinds() { return {std::make_shared<BandMaskKind>()}; }

}  // namespace dnnrepro
