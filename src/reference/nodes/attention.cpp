// cuDNN's one node for attention's forward pass. From 9.21 it may hold a subgraph that changes the scores, as
// a mask or a bias does. Here the graph stays flat: a `scores` node, which cuDNN never sees, gives the scaled
// scores to ordinary nodes, and the last of those feeds the attention's `scores` port.
#include <algorithm>

#include "reference/graph/lower.hpp"
#include "reference/nodes/block_mask.hpp"
#include "reference/nodes/declare.hpp"
#include "reference/nodes/starts.hpp"

namespace dnnrepro {
namespace {

// In place of an attribute, for what belongs to a descriptor inside the node.
Backend::Attribute nested() { return Backend::Attribute(Operand{"nested", 0}); }

const Node* attention_after(const Graph& graph, const Node& scores) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return std::ranges::any_of(graph.subgraph_of(node),
                               [&](const Node* part) { return (*part)["out"] == scores["out"]; });
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

// Of k or v, whether it is in pages or not.
std::string in_order(Expansion& g, const Node& attention, const std::string& port) {
  if (!attention.has(port + "_pages")) return attention[port];
  const Ints scores = attention.kind->shape(g.graph(), attention, "kept");
  const Ints pages = g.shape_of(attention[port]);
  return g.node("paged_load",
                {{"pages", attention[port]},
                 {"lengths", attention["kv_lengths"]},
                 {"table", attention[port + "_pages"]}},
                {}, {scores[0], pages[1], scores[3], pages[3]});
}

// Times the tensors at those of the ports that the node has.
std::string scaled_by(Expansion& g, std::string x, const Node& attention, const Strings& ports) {
  for (const std::string& port : ports) x = attention.has(port) ? g.mul(x, attention[port]) : x;
  return x;
}

void give_amax(Expansion& g, const Node& attention, const std::string& port, const std::string& x) {
  if (attention.has(port)) g.give(attention, port, g.reduce("amax", x, Ints(4, 1)));
}

// The last page need not be full, and then only a subgraph's tensors show how many keys there are.
int64_t keys_of(const Graph& graph, const Node& attention) {
  if (!attention.has("k_pages")) return graph[attention["k"]].shape[2];
  const Ints& table = graph[attention["k_pages"]].shape;
  if (!attention.has("v_pages") || table.size() != 4) return graph[attention["v"]].shape[2];
  const int64_t room = checked_product(table[2], graph[attention["k"]].shape[2]);
  return attention.has("scores") ? std::min(room, graph[attention["scores"]].shape.back()) : room;
}

std::string scaled_scores(Expansion& g, const Node& attention) {
  const std::string scores = g.node("matmul",
                                    {{"a", attention["q"]},
                                     {"b", g.transpose(in_order(g, attention, "k"))},
                                     {"rows", attention.at_or_none("q_lengths")},
                                     {"columns", attention.at_or_none("kv_lengths")}},
                                    {{"compute", attention.word("compute")}});
  return scaled_by(g, scores, attention, {"scale", "descale_q", "descale_k"});
}

// The softmax inside an attention, with these two tensors of its own.
Node inner_softmax(const Node& attention, const std::string& x, const std::string& out) {
  Node softmax{&node_kind("softmax"), {{"x", x}, {"out", out}}};
  for (const std::string port : {"sink", "stats", "max", "sum_exp"}) {
    if (attention.has(port)) softmax.ports[port] = attention[port];
  }
  softmax.set("stats_in_log2", attention.setting("stats_in_log2"));
  return softmax;
}

GraphTensor like_scores(const Graph& graph, const Node& attention, const std::string& name) {
  const Ints shape = attention.kind->shape(graph, attention, "kept");
  return {name, GraphTensor::Role::passing, DType::f32, shape, dense_strides(shape)};
}

class ScoresKind : public NodeKind {
 public:
  ScoresKind()
      : NodeKind(
            {"scores",
             Backend::Kind(Operand{"none", 0xffff}),
             std::nullopt,
             {{"q", kIn, nested(), "Q", ""}, {"k", kIn, nested(), "K", ""}, {"out", kOut, nested(), "Y", ""}},
             {},
             {},
             {9, 21, 0}}) {}

  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    const Node* attention = attention_after(graph, node);
    if (attention == nullptr || (*attention)["q"] != node["q"] || (*attention)["k"] != node["k"])
      reject("it must lead to the `scores` of an attention with the same q and k");
    const Ints& q = graph[node["q"]].shape;
    const Ints& k = graph[node["k"]].shape;
    if (q.size() != 4 || k.size() != 4) reject("q and k need the axes [batch, heads, length, size]");
    return attention->has("k_pages") ? Ints() : Ints{q[0], q[1], q[2], k[2]};
  }

  std::string lack(const Graph& graph, const Node& node) const override {
    const Node& attention = *attention_after(graph, node);
    return attention.kind->lack(graph, attention);
  }

  bool expand(Expansion& g, const Node& node) const override {
    g.give(node, "out", scaled_scores(g, with_plain_lengths(g, *attention_after(g.original, node))));
    return true;
  }

  int64_t axis_meaning(const Graph& /*graph*/, const Node& /*node*/, const std::string& port,
                       int64_t axis) const override {
    if (axis == (port == "out" ? 3 : 2) && port != "q") return kOtherAxis;
    return axis == 3 ? kSummedAxis : axis;
  }
};

class AttentionKind : public NodeKind {
 public:
  AttentionKind()
      : NodeKind({"attention",
                  LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 41),
                  std::nullopt,
                  {{"q", kIn, LATER_ATTR(OPERATION_SDPA_FWD_QDESC, 2800), "Q", "qDesc"},
                   {"k", kIn, LATER_ATTR(OPERATION_SDPA_FWD_KDESC, 2801), "K", "kDesc"},
                   {"v", kIn, LATER_ATTR(OPERATION_SDPA_FWD_VDESC, 2802), "V", "vDesc"},
                   {"scale", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SCALEDESC, 2805), "scale", "scaleDesc"},
                   {"q_lengths", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SEQ_LEN_QDESC, 2809), "seqLenQ",
                    "seqLenQDesc", DType::i32},
                   {"kv_lengths", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, 2810), "seqLenKV",
                    "seqLenKVDesc", DType::i32},
                   {"q_starts", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_CU_SEQ_LEN_QDESC, 2820), "cuSeqLenQ",
                    "cuSeqLenQDesc", DType::i32},
                   {"kv_starts", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_CU_SEQ_LEN_KVDESC, 2821),
                    "cuSeqLenKV", "cuSeqLenKVDesc", DType::i32},
                   {"block_mask", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_BLOCK_MASK_DESC, 2806), "blockMask",
                    "blockMaskDesc", DType::i8},
                   {"k_pages", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_PAGE_TABLE_KDESC, 2807), "pageTableK",
                    "pageTableKDesc", DType::i32},
                   {"v_pages", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, 2808), "pageTableV",
                    "pageTableVDesc", DType::i32},
                   {"scores", kMaybeIn, nested(), "subgraphOutput", ""},
                   {"sink", kMaybeIn, nested(), "sinkDesc", "", DType::f32},
                   {"seed", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DROPOUT_SEED_DESC, 2815), "dropoutSeed",
                    "dropoutSeedDesc", DType::i64},
                   {"offset", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DROPOUT_OFFSET_DESC, 2816),
                    "dropoutOffset", "dropoutOffsetDesc", DType::i64},
                   {"descale_q", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DESCALE_QDESC, 2822), "descaleQ",
                    "descaleQDesc", DType::f32},
                   {"descale_k", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DESCALE_KDESC, 2823), "descaleK",
                    "descaleKDesc", DType::f32},
                   {"descale_v", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DESCALE_VDESC, 2824), "descaleV",
                    "descaleVDesc", DType::f32},
                   {"descale_s", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_DESCALE_SDESC, 2825), "descaleS",
                    "descaleSDesc", DType::f32},
                   {"scale_s", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SCALE_SDESC, 2826), "scaleS",
                    "scaleSDesc", DType::f32},
                   {"scale_out", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SCALE_ODESC, 2827), "scaleO",
                    "scaleODesc", DType::f32},
                   {"out", kOut, LATER_ATTR(OPERATION_SDPA_FWD_ODESC, 2803), "O", "oDesc"},
                   {"stats", kMaybeOut, LATER_ATTR(OPERATION_SDPA_FWD_STATSDESC, 2804), "stats", "statsDesc",
                    DType::f32},
                   {"max", kMaybeOut, nested(), "maxDesc", "", DType::f32},
                   {"sum_exp", kMaybeOut, nested(), "sumExpDesc", "", DType::f32},
                   {"amax_s", kMaybeOut, LATER_ATTR(OPERATION_SDPA_FWD_AMAX_SDESC, 2828), "amaxS",
                    "amaxSDesc", DType::f32},
                   {"amax_out", kMaybeOut, LATER_ATTR(OPERATION_SDPA_FWD_AMAX_ODESC, 2829), "amaxO",
                    "amaxODesc", DType::f32},
                   {"kept", kMaybeOut, LATER_ATTR(OPERATION_SDPA_FWD_DROPOUT_RNG_DUMP_DESC, 2817),
                    "dropoutRngDump", "dropoutRngDumpDesc", DType::f32}},
                  {{"compute", kWord, kNode, LATER_ATTR(OPERATION_SDPA_FWD_COMP_TYPE, 2830), "computeType",
                    "computeType", "f32", &data_types(), false},
                   {"dropout", Setting::Type::scaling, kNode,
                    LATER_ATTR(OPERATION_SDPA_FWD_DROPOUT_PROBABILITY, 2818), "dropoutProbability",
                    "dropoutProbability", 0.0, nullptr, false},
                   {"unfuse_fma", Setting::Type::flag, kNode, LATER_ATTR(OPERATION_SDPA_FWD_UNFUSE_FMA, 2819),
                    "unfuseFma", "unfuseFma", false, nullptr, false},
                   {"softmax_node", Setting::Type::flag, Setting::Home::nested, nested(), "hasSoftmax", "",
                    false, nullptr, false},
                   {"stats_in_log2", Setting::Type::flag, Setting::Home::nested, nested(), "statsLog2", "",
                    false, nullptr, false}},
                  {},
                  {9, 13, 1}}) {}

  Ints shape(const Graph& graph, const Node& node, const std::string& port) const override {
    const GraphTensor& q = graph[node["q"]];
    const GraphTensor& k = graph[node["k"]];
    const GraphTensor& v = graph[node["v"]];
    if (q.shape.size() != 4 || k.shape.size() != 4 || v.shape.size() != 4)
      reject("q, k and v need the axes [batch, heads, length, size]");
    const bool paged = node.has("k_pages") || node.has("v_pages");
    if (q.shape[3] != k.shape[3] || q.shape[1] % k.shape[1] != 0 || q.shape[1] % v.shape[1] != 0 ||
        (!paged && (k.shape[2] != v.shape[2] || k.shape[0] != q.shape[0] || v.shape[0] != q.shape[0])))
      reject("{}, {} and {} do not fit together", described(q), described(k), described(v));
    if (port.starts_with("amax_")) return Ints(4, 1);
    return {q.shape[0], q.shape[1], q.shape[2],
            port == "out"    ? v.shape[3]
            : port == "kept" ? keys_of(graph, node)
                             : 1};
  }

  void check(const Graph& graph, const Node& node) const override {
    require_lengths(graph, node, {"q_lengths", "kv_lengths"});
    check_starts(graph, node, shape(graph, node, "kept"));
    for (const auto& [port, tensor] : node.ports) {
      if (has_text(port, "scale")) require_shape(graph[tensor], {1, 1, 1, 1});
    }
    if (node.has("block_mask") && graph[node["block_mask"]].type != DType::i8)
      reject("its block_mask must be i8, with a bit for each block");
    if (node.has("sink")) require_shape(graph[node["sink"]], {1, graph[node["q"]].shape[1], 1, 1});
    const bool drops = node.real("dropout") != 0;
    if (node.real("dropout") < 0 || node.real("dropout") >= 1)
      reject("its dropout must be at least 0, and below 1");
    if (drops ? !node.has("seed") || !node.has("offset") : node.has("kept"))
      reject("dropout, seed and offset go together, and kept needs them");
    if (!node.has("scores")) return;
    require_shape(graph[node["scores"]], shape(graph, node, "kept"));
    const std::vector<const Node*> inside = graph.subgraph_of(node);
    if (std::ranges::count(inside, "scores", &Node::label) != 1)
      reject("its scores must come from one `scores` node");
    for (const Node* inner : inside) {
      const auto is_inside = [&](const Node* user) {
        return (*user)["out"] == node["out"] || contains(inside, user);
      };
      for (const std::string& output : inner->outputs()) {
        if (graph[output].role != GraphTensor::Role::passing ||
            !std::ranges::all_of(graph.consumers(output), is_inside))
          reject("{} is computed inside it, so nothing else can have that", output);
      }
    }
  }

  std::optional<int64_t> longest(const Graph& graph, const Node& node,
                                 const std::string& port) const override {
    if (!port.ends_with("_lengths") || node.has("k_pages")) return std::nullopt;
    return shape(graph, node, "kept")[port == "q_lengths" ? 2 : 3];
  }

  std::string lack(const Graph& graph, const Node& node) const override {
    const Ints scores = shape(graph, node, "kept");
    if (node.has("block_mask") && graph[node["block_mask"]].shape != block_mask_shape(scores))
      return "with a block mask of another shape than cudnn-frontend's";
    if (!node.has("k_pages") && !node.has("v_pages")) return "";
    if (!node.has("kv_lengths") && !node.has("kv_starts")) return "with pages and no lengths";
    const auto is_too_long = [&](double length) { return length > static_cast<double>(scores[3]); };
    return std::ranges::any_of(lengths_at(graph, node, "kv"), is_too_long) ? "with lengths past its keys"
                                                                           : "";
  }

  bool expand(Expansion& g, const Node& written) const override {
    const Node node = with_plain_lengths(g, written);
    const std::string keys = node.at_or_none("kv_lengths");
    std::string scores = node.has("scores") ? node["scores"] : scaled_scores(g, node);
    if (node.has("block_mask")) scores = within_blocks(g, scores, node["block_mask"]);
    if (!keys.empty())
      scores = g.select(g.pointwise("cmp_lt", g.index(scores, 3), keys), scores, g.number(-INFINITY, scores));
    std::string weights = g.add(like_scores(g.graph(), node, g.fresh_name()));
    g.graph().nodes.push_back(inner_softmax(node, scores, weights));
    if (const double keeps = 1 - node.real("dropout"); keeps < 1) {
      GraphBuilder::Ports seeds{{"seed", node["seed"]}, {"offset", node["offset"]}};
      if (node.has("kept")) seeds["out"] = node["kept"];
      const std::string kept = g.node("random", seeds, {{"probability", keeps}}, g.shape_of(weights));
      weights = g.mul(g.mul(weights, kept), g.number(1 / keeps, weights));
    }
    give_amax(g, node, "amax_s", weights);
    if (node.has("scale_s")) weights = g.narrow(g.mul(weights, node["scale_s"]), g.original[node["q"]].type);
    const std::string sums = g.node("matmul",
                                    {{"a", weights},
                                     {"b", in_order(g, node, "v")},
                                     {"rows", node.at_or_none("q_lengths")},
                                     {"depth", keys}},
                                    {{"compute", node.word("compute")}});
    const std::string out = scaled_by(g, sums, node, {"descale_s", "descale_v"});
    give_amax(g, node, "amax_out", out);
    g.give(node, "out", scaled_by(g, out, node, {"scale_out"}));
    return true;
  }

  Cost cost(const Graph& graph, const Node& node) const override {
    return {.products = static_cast<double>(graph[node["q"]].count() + graph[node["out"]].count()) *
                        static_cast<double>(shape(graph, node, "kept")[3])};
  }

  int64_t axis_meaning(const Graph& /*graph*/, const Node& /*node*/, const std::string& port,
                       int64_t axis) const override {
    if (axis == 2 ? port == "k" || port == "v" : axis == 3 && (port == "scores" || port == "kept"))
      return kOtherAxis;
    return axis == 3 && (port == "q" || port == "k") ? kSummedAxis : axis;
  }

  void lower_nested(GraphLowering& lowering, const Node& node, const Backend& outer) const override {
    const Graph& graph = lowering.graph();
    if (node.has("scores")) {
      std::vector<Backend> operations;
      for (const Node* inner : graph.subgraph_of(node)) {
        if (!inner->is("scores")) operations.push_back(lowering.node(*inner));
        if (inner->is("scores"))
          outer.set(LATER_ATTR(OPERATION_SDPA_FWD_SUBGRAPH_INPUT_UID, 2812),
                    Ints{lowering.id_of((*inner)["out"])});
      }
      outer.set(LATER_ATTR(OPERATION_SDPA_FWD_SUBGRAPH, 2811), lowering.subgraph(operations))
          .set(LATER_ATTR(OPERATION_SDPA_FWD_SUBGRAPH_OUTPUT_UID, 2813),
               Ints{lowering.id_of(node["scores"])});
    }
    if (!has_inner_softmax(node)) return;
    const std::string x = lowering.add(like_scores(graph, node, node["out"] + "_Scores"));
    const std::string weights = lowering.add(like_scores(graph, node, node["out"] + "_Weights"));
    outer.set(LATER_ATTR(OPERATION_SDPA_FWD_SOFTMAX_DESC, 2814),
              lowering.node(inner_softmax(node, x, weights)));
  }

  bool is_nested(const Node& node, const Port& port) const override {
    return port.attribute.text == nested().text || (port.name == "stats" && has_inner_softmax(node));
  }

 private:
  static bool has_inner_softmax(const Node& node) {
    return node.flag("softmax_node") || node.flag("stats_in_log2") || node.has("sink") || node.has("max") ||
           node.has("sum_exp");
  }
};

}  // namespace

Kinds attention_kinds() { return {std::make_shared<AttentionKind>(), std::make_shared<ScoresKind>()}; }

}  // namespace dnnrepro
