#include "model/case/flow.hpp"
#include "ops/attention/attention.hpp"

#include <numeric>

namespace dnnrepro {
namespace {

Param lengths_param(const std::string& name, const std::string& help, const std::string& cap) {
  return Param::integers(name, help + ": one number, or one for each sample", 0)
      .broadcasting()
      .one_per("batch")
      .at_most(cap)
      .or_words({"none"});
}

Param size_like(const std::string& name, const std::string& help, const std::string& other) {
  return Param::size(name, fmt::format("{}; by default `{}`", help, other))
      .derived_by([other](const Case& c) { return c.value(other); });
}

bool needs_nested_graph(const Case& c) {
  return !c.is("mask", "none") || c.integer("window") > 0 || !c.is("bias", "none") || c.real("dropout") > 0 ||
         c.flag("sink") || size_of(c.dtype()) == 1;
}

int64_t pages_for_all(const Case& c) {
  const int64_t size = c.integer("page_size");
  return size == 0 ? 0 : checked_product(c.integer("batch"), (c.integer("kv_len") - 1) / size + 1);
}

// cuDNN has these in no other graph.
Strings forward_only_keys(const Attention& a) {
  Strings keys;
  if (a.paged()) keys.emplace_back("page_size");
  if (a.block_mask) keys.emplace_back("block_mask");
  if (!a.plan_sizes.empty()) keys.emplace_back("plan_sizes");
  return keys;
}

void check_serving_options(const Attention& a) {
  check_page_tables(a);
  for (const std::string& key : forward_only_keys(a)) {
    if (a.backward) reject_key(key, "needs `pass: forward` or `pass: inference`");
    if (!a.unified && key != "page_size") reject_key(key, "needs `form: unified`");
    if (a.dropout > 0) reject_key(key, "does not go with dropout here; write a `graph`");
  }
  if (a.fp8() && (a.dropout > 0 || a.bias_gradient))
    reject_key("dtype", "fp8 does not go with dropout or bias_gradient here; write a `graph`");
  if (a.e5m2_gradients && (a.type != DType::fp8_e4m3 || !a.backward))
    reject_key("e5m2_gradients", "needs `dtype: fp8_e4m3`, and `pass: backward`");
  if (a.plan_sizes.empty()) return;
  const Ints sizes{a.batch, a.q_len, a.kv_len};
  if (!std::ranges::equal(sizes, a.plan_sizes, std::less_equal()))
    reject_key("plan_sizes", "[{}] must be at least batch, q_len and kv_len, [{}]", join(a.plan_sizes),
               join(sizes));
  if (!a.bias.empty()) reject_key("plan_sizes", "does not go with a bias");
  constexpr int64_t kMostPlannedSamples = 1 << 20;
  if (a.plan_sizes[0] > kMostPlannedSamples)
    reject_key("plan_sizes", "its batch may be {} at most", with_commas(kMostPlannedSamples));
  element_count(
      {a.plan_sizes[0], a.heads, a.plan_sizes[1], a.plan_sizes[2], std::max(a.head_size, a.v_head_size)});
  check_page_tables(a.as_planned());
}

bool has_query_without_keys(const Attention& a) {
  const auto leaves_one = [&](int64_t queries, int64_t keys) {
    return queries > 0 &&
           (keys == 0 || (a.bottom_right ? queries > keys : a.window > 0 && queries >= keys + a.window));
  };
  return a.padded() ? !std::ranges::equal(a.q_lengths, a.kv_lengths, std::not_fn(leaves_one))
                    : leaves_one(a.q_len, a.kv_len);
}

}  // namespace

AttentionOp::AttentionOp()
    : GraphBasedOp(
          "attention", "scaled dot-product attention, as the graphs that cudnn-frontend builds",
          {"backward", "forward", "inference"},
          with_engine_params({
              Param::size("batch", "samples"),
              Param::size("heads", "heads of q"),
              Param::size("q_len", "queries"),
              Param::size("kv_len", "keys"),
              Param::size("head_size", "features of q and k"),
              size_like("kv_heads", "heads of k and v, which divide `heads`", "heads"),
              size_like("v_head_size", "features of v", "head_size"),
              Param::choice("mask",
                            "`causal` lines up the first query and key, and `causal_bottom_right` the last",
                            {"none", "causal", "causal_bottom_right"}),
              Param::integer("window", "a query sees this many keys up to its own; 0 for all", 0, 1 << 24)
                  .defaults_to(int64_t{0}),
              Param::integers(
                  "bias",
                  "the shape of what is added to the scores: [batch, heads, q_len, kv_len], each or 1", 1)
                  .of_length(4, 4)
                  .naming()
                  .or_words({"none"}),
              Param::flag("bias_gradient", "whether the backward pass computes dbias", false),
              lengths_param("q_lengths", "the queries that are not padding", "q_len"),
              lengths_param("kv_lengths", "the keys that are not padding", "kv_len"),
              Param::flag("ragged", "the padding takes no memory; the layout is then bshd", false),
              Param::tree("layout",
                          "the axes' order in memory, or four strides, or a map from tensors to either")
                  .or_words({"bhsd", "bshd"}),
              Param::real("scale", "multiplies the scores; by default 1 / sqrt(head_size)", 1, -FLT_MAX,
                          FLT_MAX)
                  .derived_by([](const Case& c) {
                    return 1 / std::sqrt(static_cast<double>(c.integer("head_size")));
                  }),
              Param::real("dropout", "the chance that a weight is dropped", 0, 0, 0.99),
              Param::choice("form", "the forward graph: ordinary nodes, or cuDNN's one node for attention",
                            {"composite", "unified"}),
              Param::flag("softmax_nodes",
                          "softmaxes and masks are cuDNN's own nodes, as frameworks have them from 9.21; by "
                          "default only if `unified` has a mask, window, bias, dropout, sink or fp8",
                          false)
                  .derived_by([](const Case& c) { return c.is("form", "unified") && needs_nested_graph(c); }),
              Param::flag("sink", "each head has one more score in its softmax, whose weight goes nowhere",
                          false),
              Param::flag("block_mask", "a bit for each 128 by 128 scores says whether they are visible",
                          false),
              Param::integer("page_size", "the keys in each page of k and v; 0 for no pages", 0)
                  .defaults_to(int64_t{0}),
              Param::integer("pages",
                             "the pages that k and v each hold; by default as many as the samples need", 0)
                  .derived_by([](const Case& c) { return pages_for_all(c); }),
              Param::tree("page_table",
                          "a list of pages for each sample, or a map from k and v to such lists")
                  .or_words({"shuffled"}),
              Param::flag("e5m2_gradients", "with `fp8_e4m3`, dy and the other gradients are `fp8_e5m2`",
                          false),
              Param::integers("plan_sizes",
                              "the [batch, q_len, kv_len] that the plan is built for; the case's own "
                              "override them at execution",
                              1)
                  .of_length(3, 3)
                  .or_words({"none"}),
          }),
          {"bf16", "f16", "f32", "f64", "fp8_e4m3", "fp8_e5m2"}) {}

void AttentionOp::validate(const Case& c) const {
  const Attention a(c);
  if (a.heads % a.kv_heads != 0) reject_key("kv_heads", "{} must divide the {} heads", a.kv_heads, a.heads);
  const Ints scores{a.batch, a.heads, a.q_len, a.kv_len};
  element_count(scores);  // refuses sizes that would overflow
  for (size_t axis = 0; axis < a.bias.size(); ++axis) {
    if (a.bias[axis] != 1 && a.bias[axis] != scores[axis])
      reject_key("bias", "[{}] does not broadcast to the scores, [{}]", join(a.bias), join(scores));
  }
  if (a.bias_gradient && (a.bias.empty() || !a.backward))
    reject_key("bias_gradient", "needs a bias, and `pass: backward`");
  check_serving_options(a);
  for (const Strings& names : {a.inputs(), a.outputs()}) {
    for (const std::string& name : names) {
      const GraphTensor tensor = a.tensor(name);
      Ints token = tensor.shape;
      token[0] = token[2] = 1;
      if (!tensor.offsets.empty() && Layout(token, tensor.strides).extent() > tensor.strides[2])
        reject_key("layout", "a ragged {} needs each position's heads to lie together", name);
      if (tensor.role == GraphTensor::Role::output && a.layout_of(name).may_overlap())
        reject_key("layout", "makes two elements of {} share memory", name);
    }
  }
  engine_choice(c);
}

// Only what differs from the layout that a tensor would have anyway is kept.
void AttentionOp::respell(Case& c) const {
  GraphBasedOp::respell(c);
  const Attention given(c);
  if (!given.k_table.empty()) c.params["page_table"] = page_tables_value(given.k_table, given.v_table);
  std::optional<Value> best;
  for (const std::string word : {"bhsd", "bshd"}) {
    Attention a = given;
    a.layouts = {{"q", word}, {"k", word}, {"v", word}};
    Fields fields;
    bool uniform = true;
    for (const std::string& name : split("q k v y dy dq dk dv bias dbias stats", ' ')) {
      if (!contains(given.inputs(), name) && !contains(given.outputs(), name)) continue;
      const Ints strides = given.tensor(name).strides;
      uniform = uniform && a.tensor(name).strides == strides;
      for (const Value& own : {Value("bhsd"), Value("bshd"), Value(strides)}) {
        if (a.tensor(name).strides != strides) a.layouts[name] = own;
      }
      if (a.layouts.contains(name) && (name.size() > 1 || name == "y" || a.layouts[name] != Value("bhsd")))
        fields.emplace_back(name, value_text(a.layouts[name]));
    }
    if (uniform || !best) best = uniform ? Value(word) : Value(Tree::parse(flow_map(fields)));
    if (uniform) break;
  }
  c.params["layout"] = best.value();
}

Work AttentionOp::work(const Case& c) const {
  Work work = GraphBasedOp::work(c);
  const Attention a(c);
  work.compiles = true;
  work.reads_outputs = a.backward || a.dropout > 0;
  if (a.dropout > 0) work.reference_bytes += 4 * static_cast<double>(a.tensor("kept").count());
  // As other benchmarks of attention count, since a causal kernel skips half of the scores.
  if (a.causal && a.q_len == a.kv_len) work.flops /= 2;
  return work;
}

std::vector<Requirement> AttentionOp::requirements(const Case& c) const {
  const Attention a(c);
  std::vector<Requirement> needs{{"attention", 80, {9, 6, 0}}};
  if (a.ragged) needs.push_back({"ragged attention", 90});
  if (a.unified)
    needs.push_back({"attention as one node", 80, a.padded() ? Version{9, 15, 0} : Version{9, 13, 1}});
  if (a.softmax_nodes || (a.unified && needs_nested_graph(c)))
    needs.push_back({"attention with softmax nodes or a subgraph", 80, {9, 21, 0}});
  if (a.sink) needs.push_back({"attention with a sink", 90, {9, 13, 0}});
  // cudnn-frontend refuses these before 9.26, where the backward kernel reads out of bounds.
  if (a.sink && a.ragged && a.backward)
    needs.push_back({"a sink's gradient in ragged attention", 90, {9, 26, 0}});
  if (a.block_mask) needs.push_back({"a block mask", 100, {9, 14, 0}});
  if (a.paged() && a.ragged) needs.push_back({"paged attention with ragged queries", 90, {9, 7, 0}});
  if (a.fp8()) needs.push_back({"fp8 attention", 90, a.unified ? Version{9, 25, 0} : Version{9, 7, 0}});
  // cudnn-frontend refuses it on Hopper, where the kernel does not compile.
  if (a.fp8() && a.ragged && a.backward) needs.push_back({"the backward pass of ragged fp8 attention", 100});
  // Hopper's kernel then never ends; see cudnn-frontend's pull request 1069.
  if (a.fp8() && has_query_without_keys(a))
    needs.push_back({"fp8 attention in which a query sees no key", 100});
  // On Hopper, a call with smaller sizes than its plan's never ended on 9.26 and 9.29. Whose fault that is
  // has not been found, so it is tried only where serving stacks use it.
  if (!a.plan_sizes.empty())
    needs.push_back({"a plan whose shapes are overridden at execution", 100, {9, 21, 0}});
  return needs;
}

// cudnn-frontend's manual lists these under "Scaled Dot Product Attention FP16/BF16".
Misuse AttentionOp::misuse(const Case& c) const {
  const Attention a(c);
  if (size_of(a.type) > 2) return {fmt::format("attention takes f16, bf16 or fp8, not {}", name_of(a.type))};
  const int64_t aligned = 16 / size_of(a.type);  // elements
  for (const std::string& name : split("q k v y dy dq dk dv", ' ')) {
    if (!a.backward && name[0] == 'd') continue;
    const GraphTensor tensor = a.tensor(name);
    if (tensor.strides[3] != 1) return {fmt::format("the last stride of {} must be 1", name)};
    // A head size that is no multiple of that is a limit, which cuDNN reports.
    for (size_t axis = 0; axis < 3 && tensor.shape[3] % aligned == 0; ++axis) {
      if (tensor.shape[axis] > 1 && tensor.strides[axis] % aligned != 0)
        return {fmt::format("each row of {} must be aligned to 16 bytes, and its strides are [{}]", name,
                            join(tensor.strides))};
    }
  }
  if (const Misuse misaligned = GraphBasedOp::misuse(c)) return misaligned;
  if (const Misuse scales = a.fp8() ? misused_scales(c, a) : Misuse()) return scales;
  // TransformerEngine sends cuDNN one bias for all samples, heads and queries.
  const bool is_one_row = a.bias == Ints{1, 1, 1, a.kv_len} && !a.bias_gradient;
  if (a.backward && !a.bias.empty() && !is_one_row && (a.bias[2] != a.q_len || a.bias[3] != a.kv_len))
    return {"a bias is documented to broadcast over samples and heads, and not over queries or keys",
            {"dq", "dk", "dv", "dbias"}};
  // cudnn-frontend's own tests ask for 9.25 before they try a length of 0 (its pull request 944).
  constexpr Version kEmptySequences{9, 25, 0};
  for (size_t sample = 0; sample < a.kv_lengths.size(); ++sample) {
    if (a.kv_lengths[sample] == 0 && a.q_lengths[sample] > 0)
      return {fmt::format("sample {} has queries and no keys, which cuDNN takes only from 9.25 on", sample),
              a.outputs(), kEmptySequences};
    if (a.backward && a.q_lengths[sample] == 0 && a.kv_lengths[sample] > 0)
      return {fmt::format("sample {} has keys and no queries, which cuDNN takes only from 9.25 on", sample),
              {"dk", "dv"},
              kEmptySequences};
  }
  return {};
}

void AttentionOp::repair(Case& c) const {
  if (c.params.contains("kv_heads"))
    c.params["kv_heads"] = std::gcd(c.integer("heads"), std::min(c.integer("kv_heads"), c.integer("heads")));
  if (Ints bias = c.integers("bias"); bias.size() == 4) {
    const Strings axes{"batch", "heads", "q_len", "kv_len"};
    for (size_t axis = 0; axis < 4; ++axis) bias[axis] = bias[axis] == 1 ? 1 : c.integer(axes[axis]);
    c.params["bias"] = bias;
  }
  if (c.is("bias", "none") || !c.is("pass", "backward")) c.params.erase("bias_gradient");
  if (c.dtype() != DType::fp8_e4m3 || !c.is("pass", "backward")) c.params.erase("e5m2_gradients");
  fit_page_tables(c);
  if (c.integers("engine").empty()) c.params.erase("knobs");
}

}  // namespace dnnrepro
