// The graphs that cudnn-frontend builds, without the masks and refusals by which it avoids cuDNN's defects.
#include "ops/attention/attention.hpp"
#include "reference/graph/builder.hpp"

namespace dnnrepro {
namespace {

class AttentionBuilder {
 public:
  explicit AttentionBuilder(const Attention& attention) : a_(attention) {}

  Graph unified_forward() {
    const bool drops = a_.dropout > 0;
    g_.node("attention",
            {{"q", input("q")},
             {"k", input("k")},
             {"v", input("v")},
             {"scale", scale()},
             {"q_lengths", queries()},
             {"kv_lengths", keys()},
             {"scores", changed_scores()},
             {"sink", input_if(a_.sink, "sink")},
             {"block_mask", input_if(a_.block_mask, "block_mask")},
             {"k_pages", input_if(a_.paged(), "k_table")},
             {"v_pages", input_if(a_.paged(), "v_table")},
             {"descale_q", input_if(a_.fp8(), "q_descale")},
             {"descale_k", input_if(a_.fp8(), "k_descale")},
             {"descale_v", input_if(a_.fp8(), "v_descale")},
             {"descale_s", input_if(a_.fp8(), "s_descale")},
             {"scale_s", input_if(a_.fp8(), "s_scale")},
             {"scale_out", input_if(a_.fp8(), "y_scale")},
             {"amax_s", a_.fp8() ? g_.add(held("s_amax")) : ""},
             {"amax_out", a_.fp8() ? g_.add(held("y_amax")) : ""},
             {"seed", drops ? input("dropout_seed") : ""},
             {"offset", drops ? input("dropout_offset") : ""},
             {"out", g_.add(held("y"))},
             {"stats", a_.has_stats ? g_.add(held("stats")) : ""},
             {"kept", drops ? g_.add(held("kept")) : ""}},
            {{"dropout", a_.dropout}, {"softmax_node", a_.softmax_nodes && a_.has_stats}});
    return std::move(g_.graph());
  }

  Graph forward() {
    Name weights = softmax(within_band(scores()));
    if (a_.dropout > 0) weights = mul(mul(weights, store(draws(), "kept")), number(1 / (1 - a_.dropout)));
    const Name narrow = a_.fp8() ? into_fp8(weights, "s", a_.type) : g_.narrow(weights, a_.type);
    const Name y = product(narrow, a_.paged() ? from_pages("v") : input("v"), queries(), keys(), "");
    a_.fp8() ? store_in_fp8(y, "s", "v", "y") : void(store(y, "y"));
    return std::move(g_.graph());
  }

  // It has no scratch, and masks the scores before it subtracts the statistics.
  Graph fp8_backward() {
    const Name dy = input("dy");
    Name row_sums = descaled(g_.reduce_last("sum", dense(mul(dy, input("y")))), "dy", "y");
    if (a_.sink) {
      store_gradient_of_sink(row_sums);
      row_sums = mul(row_sums, number(1));  // cuDNN's pattern for a sink has this node
    }
    const Name weights = g_.pointwise("exp", g_.pointwise("sub", within_band(scores()), input("stats")));
    const Name narrow_weights = g_.narrow(mul(weights, input("s_scale")), a_.type);
    store_in_fp8(product(g_.transpose(narrow_weights), dy, keys(), queries(), ""), "s", "dy", "dv");

    const Name dweights = descaled(product(dy, transposed_input("v"), queries(), "", keys()), "dy", "v");
    const Name dscores =
        into_fp8(mul(mul(g_.pointwise("sub", dweights, row_sums), weights), scale()), "dp", held("dy").type);
    const Name k = g_.narrow(g_.transpose(transposed_input("k")), DType::f32);
    store_in_fp8(product(dscores, k, queries(), keys(), ""), "dp", "k", "dq");
    store_in_fp8(product(g_.transpose(dscores), input("q"), keys(), queries(), ""), "dp", "q", "dk");
    return std::move(g_.graph());
  }

  Graph backward() {
    if (a_.fp8()) return fp8_backward();
    const bool drops = a_.dropout > 0;
    const Name dy = input("dy");
    const Name sums = g_.reduce_last("sum", dense(mul(dy, input("y"))));
    if (a_.sink) store_gradient_of_sink(sums);
    const Name row_sums = scratch(mul(sums, number(1 - a_.dropout)), "row_sums");
    const Name weights = g_.pointwise("exp", within_band(g_.pointwise("sub", scores(), input("stats"))));
    const Name kept = drops ? draws() : "";
    // The same seed draws the same mask, so the reference may read the forward graph's.
    if (drops) g_.graph().at(kept).buffer = "kept";
    const Name boost = drops ? number(1 / (1 - a_.dropout)) : "";
    store_for_keys(product(narrow_transpose(drops ? mul(mul(weights, kept), boost) : weights), dy, keys(),
                           queries(), ""),
                   "dv");

    const Name dweights = product(dy, transposed_input("v"), queries(), "", keys());
    Name dscores = mul(g_.pointwise("sub", drops ? mul(dweights, kept) : dweights, row_sums), weights);
    if (drops) dscores = mul(dscores, boost);
    if (a_.bias_gradient) store(g_.reduce("sum", dscores, a_.bias), "dbias");
    dscores = mul(dscores, scale());
    store_for_keys(product(narrow_transpose(dscores), input("q"), keys(), queries(), ""), "dk");

    const Name dq =
        product(dscores, g_.narrow(g_.transpose(transposed_input("k")), DType::f32), queries(), keys(), "");
    store(a_.bias_gradient ? dq : g_.pointwise("identity", scratch(dq, "dq_sums")), "dq");
    return std::move(g_.graph());
  }

 private:
  using Name = GraphBuilder::Name;

  GraphTensor held(const std::string& name) {
    GraphTensor tensor = a_.tensor(name);
    if (!tensor.offsets.empty()) g_.add(a_.tensor(tensor.offsets));
    return tensor;
  }

  Name input(const std::string& name) {
    GraphTensor tensor = held(name);
    tensor.role = GraphTensor::Role::input;
    return g_.add(tensor);
  }

  Name input_if(bool wanted, const std::string& name) { return wanted ? input(name) : ""; }

  // Keys come out transposed, ready to be multiplied.
  Name from_pages(const std::string& name) {
    const Ints shape{a_.batch, a_.kv_heads, a_.kv_len, held(name).shape[3]};
    const GraphTensor loaded{name + "_loaded", GraphTensor::Role::passing, a_.type, shape,
                             dense_strides(shape)};
    return g_.node("paged_load", {{"pages", input(name)},
                                  {"lengths", keys()},
                                  {"table", input(name + "_table")},
                                  {"out", g_.add(name == "k" ? transposed(loaded) : loaded)}});
  }

  // A product of the fp8 tensors `a` and `b`, without their scales.
  Name descaled(const Name& x, const std::string& a, const std::string& b) {
    const Name half_way = mul(x, input(a + "_descale"));
    return mul(half_way, input(b + "_descale"));
  }

  Name into_fp8(const Name& x, const std::string& name, DType type) {
    store(g_.reduce("amax", x, Ints(4, 1)), name + "_amax");
    return g_.narrow(mul(x, input(name + "_scale")), type);
  }

  void store_in_fp8(Name x, const std::string& a, const std::string& b, const std::string& name) {
    const GraphTensor stored = held(name);
    if (g_.graph()[x].shape != stored.shape) {
      x = g_.reduce("sum", x, stored.shape);
      g_.graph().at(x).strides = channels_last_strides(stored.shape);
    }
    store(into_fp8(descaled(x, a, b), name, stored.type), name);
  }

  // The minus sign is the kernel's to add.
  void store_gradient_of_sink(const Name& row_sums) {
    const Name sink = input("sink");
    const Name weight = dense(g_.pointwise("exp", dense(g_.pointwise("sub", sink, input("stats")))));
    store(g_.reduce("sum", mul(weight, row_sums), held("dsink").shape), "dsink");
  }

  Name transposed_input(const std::string& name) {
    GraphTensor tensor = transposed(held(name));
    tensor.buffer = std::exchange(tensor.name, name + "t");
    return g_.add(tensor);
  }

  Name store(const Name& x, const std::string& name) { return g_.store(x, held(name)); }

  // Each head of k and v collects the gradients of the heads that share it.
  void store_for_keys(const Name& x, const std::string& name) {
    store(a_.heads == a_.kv_heads ? x : g_.reduce("sum", g_.narrow(x, a_.type), a_.tensor(name).shape), name);
  }

  Name scratch(const Name& x, const std::string& name) {
    const Ints shape = g_.graph()[x].shape;
    return g_.store(x, {name, GraphTensor::Role::scratch, DType::f32, shape, dense_strides(shape)});
  }

  Name dense(const Name& x) {
    g_.graph().at(x).strides = dense_strides(g_.graph()[x].shape);
    return x;
  }

  Name queries() { return a_.padded() ? input("q_lengths") : ""; }
  Name keys() { return a_.padded() ? input("kv_lengths") : ""; }
  Name number(double value) { return g_.constant(value, 4, accumulator_of(a_.type)); }
  Name whole_number(int64_t value) { return g_.constant(static_cast<double>(value), 4, DType::i32); }
  Name scale() {
    return g_.add(
        {"scale", GraphTensor::Role::constant, accumulator_of(a_.type), Ints(4, 1), Ints(4, 1), {a_.scale}});
  }
  Name mul(const Name& a, const Name& b) { return g_.pointwise("mul", a, b); }
  Name test(const std::string& mode, const Name& a, const Name& b) {
    return g_.pointwise(mode, a, b, DType::boolean);
  }
  Name only_where(const Name& visible, const Name& x) { return g_.select(visible, x, number(-INFINITY)); }
  Name narrow_transpose(const Name& x) { return g_.narrow(g_.transpose(x), a_.type); }

  Name product(const Name& a, const Name& b, const Name& rows, const Name& depth, const Name& columns) {
    return g_.node("matmul", {{"a", a}, {"b", b}, {"rows", rows}, {"depth", depth}, {"columns", columns}});
  }

  Name draws() {
    return g_.node("random", {{"seed", input("dropout_seed")}, {"offset", input("dropout_offset")}},
                   {{"probability", 1 - a_.dropout}}, {a_.batch, a_.heads, a_.q_len, a_.kv_len});
  }

  Name scores() {
    Name s =
        mul(product(input("q"), a_.paged() ? from_pages("k") : transposed_input("k"), queries(), "", keys()),
            scale());
    if (a_.fp8()) s = descaled(s, "q", "k");
    if (!a_.bias.empty()) s = g_.pointwise("add", s, input("bias"));
    if (!a_.padded()) return s;
    const Name rows = test("cmp_lt", g_.index(s, 2, DType::i32), queries());
    const Name columns = test("cmp_lt", g_.index(s, 3, DType::i32), keys());
    return only_where(test("logical_and", rows, columns), s);
  }

  // The subgraph of the one node, which itself scales the scores and masks the padding. Empty if it needs
  // none.
  Name changed_scores() {
    if (a_.bias.empty() && !a_.causal && a_.window == 0) return "";
    const Ints shape{a_.batch, a_.heads, a_.q_len, a_.kv_len};
    const Name out = g_.add({"scores", GraphTensor::Role::passing, DType::f32, shape, dense_strides(shape)});
    g_.node("scores", {{"q", input("q")}, {"k", input("k")}, {"out", out}});
    return within_band(a_.bias.empty() ? out : g_.pointwise("add", out, input("bias")));
  }

  Name softmax(const Name& x) {
    if (a_.softmax_nodes)
      return g_.node("softmax", {{"x", x},
                                 {"sink", input_if(a_.sink, "sink")},
                                 {"stats", a_.has_stats ? g_.add(held("stats")) : ""}});
    Name top = g_.reduce_last("max", x);
    if (a_.sink) top = g_.pointwise("max", top, input("sink"));
    const Name powers = g_.pointwise("exp", g_.pointwise("sub", x, top));
    Name total = g_.reduce_last("sum", powers);
    if (a_.sink)
      total = g_.pointwise("add", total, g_.pointwise("exp", g_.pointwise("sub", input("sink"), top)));
    // cuDNN's pattern has these two nodes in inference too, where they lead nowhere.
    const Name stats = g_.pointwise("add", top, g_.pointwise("log", total));
    if (a_.has_stats) store(stats, "stats");
    return g_.pointwise("div", powers, total);
  }

  Name band_masks(Name s) {
    if (a_.causal) {
      s = g_.node("band_mask", {{"x", s},
                                {"fill", number(-INFINITY)},
                                {"kv_lengths", !a_.bottom_right ? ""
                                               : a_.padded()    ? keys()
                                                                : whole_number(a_.kv_len)},
                                {"q_lengths", !a_.bottom_right ? ""
                                              : a_.padded()    ? queries()
                                                               : whole_number(a_.q_len)}});
    }
    if (a_.window == 0) return s;
    const bool by_lengths = a_.bottom_right && a_.padded();
    return g_.node("band_mask",
                   {{"x", s},
                    {"fill", number(-INFINITY)},
                    {"kv_lengths", by_lengths ? keys() : ""},
                    {"q_lengths", by_lengths ? queries() : ""},
                    {"left_bound", by_lengths ? whole_number(a_.window) : fixed_window()}},
                   {{"comparison", "cmp_gt"}});
  }

  Name fixed_window() {
    return number(static_cast<double>(a_.window + (a_.bottom_right ? a_.q_len - a_.kv_len : 0)));
  }

  Name shifted(const std::string& mode, const Name& index, const Name& by) {
    const DType compute = g_.graph()[by].type == DType::i32 ? DType::i32 : DType::f32;
    return g_.pointwise(mode, index, by, compute);
  }

  Name within_band(Name s) {
    if (a_.softmax_nodes) return band_masks(s);
    if (a_.causal) {
      Name row = g_.index(s, 2);
      const Name column = g_.index(s, 3);
      if (a_.bottom_right) {
        row = shifted("add", row, a_.padded() ? keys() : whole_number(a_.kv_len));
        row = shifted("sub", row, a_.padded() ? queries() : whole_number(a_.q_len));
      }
      s = only_where(test("cmp_ge", row, column), s);
    }
    if (a_.window == 0) return s;
    const Name row = g_.index(s, 2);
    Name reach = g_.index(s, 3);
    if (a_.bottom_right && a_.padded()) {
      reach =
          shifted("add", shifted("sub", shifted("add", reach, whole_number(a_.window)), keys()), queries());
    } else {
      reach = shifted("add", reach, fixed_window());
    }
    return only_where(test("cmp_gt", reach, row), s);
  }

  const Attention& a_;
  GraphBuilder g_;
};

}  // namespace

std::vector<GraphCall> AttentionOp::graphs(const Case& c) const {
  const Attention a(c);
  std::vector<GraphCall> calls{
      {"forward", a.unified ? AttentionBuilder(a).unified_forward() : AttentionBuilder(a).forward()}};
  if (!a.plan_sizes.empty()) {
    const Attention planned = a.as_planned();
    calls[0].planned = AttentionBuilder(planned).unified_forward();
  }
  if (a.backward) calls.push_back({"backward", AttentionBuilder(a).backward(), {}, Phase::backward});
  calls.back().engine = engine_choice(c);
  return calls;
}

}  // namespace dnnrepro
