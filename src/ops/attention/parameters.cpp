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
  return !c.is("mask", "none") || c.integer("window") > 0 || !c.is("bias", "none") || c.real("dropout") > 0;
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
                          "default only if `unified` has a mask, window, bias or dropout",
                          false)
                  .derived_by([](const Case& c) { return c.is("form", "unified") && needs_nested_graph(c); }),
          }),
          {"bf16", "f16", "f32", "f64"}) {}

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
  return needs;
}

// cudnn-frontend's manual lists these under "Scaled Dot Product Attention FP16/BF16".
Misuse AttentionOp::misuse(const Case& c) const {
  const Attention a(c);
  if (size_of(a.type) != 2) return {fmt::format("attention takes f16 or bf16, not {}", name_of(a.type))};
  for (const std::string& name : split("q k v y dy dq dk dv", ' ')) {
    if (!a.backward && name[0] == 'd') continue;
    const GraphTensor tensor = a.tensor(name);
    if (tensor.strides[3] != 1) return {fmt::format("the last stride of {} must be 1", name)};
    // A head size that is no multiple of 8 is a limit, which cuDNN reports.
    for (size_t axis = 0; axis < 3 && tensor.shape[3] % 8 == 0; ++axis) {
      if (tensor.shape[axis] > 1 && tensor.strides[axis] % 8 != 0)
        return {fmt::format("each row of {} must be aligned to 16 bytes, and its strides are [{}]", name,
                            join(tensor.strides))};
    }
  }
  if (const Misuse misaligned = GraphBasedOp::misuse(c)) return misaligned;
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
  if (c.integers("engine").empty()) c.params.erase("knobs");
}

}  // namespace dnnrepro
