#include "model/case/scalars.hpp"
#include "ops/attention/attention.hpp"
#include "reference/nodes/block_mask.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostPaddedSamples = 1 << 20;
constexpr std::string_view kOffsetsSuffix = "_offsets";

Value read_attention_layout(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::scalar) return read_choice(node, {"bhsd", "bshd"});
  const Ints strides = read_list(node, read_integer);
  if (strides.size() != 4 || std::ranges::min(strides) < 0)
    reject("strides are four numbers, each at least 0");
  return strides;
}

std::map<std::string, Value> read_attention_layouts(const Case& c) {
  const YamlNode* tree = c.tree("layout");
  std::map<std::string, Value> layouts;
  try {
    if (tree == nullptr || tree->kind == YamlNode::Kind::list) {
      const Value all = tree == nullptr ? c.value("layout") : read_attention_layout(*tree);
      return {{"q", all}, {"k", all}, {"v", all}};
    }
    const Strings names = split("q k v y dy dq dk dv bias dbias stats", ' ');
    for (const YamlNode::Entry& entry : tree->entries) {
      if (!contains(names, entry.key))
        reject("'{}' is not a tensor; {}", printable(entry.key), suggest(entry.key, names));
      layouts[entry.key] = read_attention_layout(*entry.value);
    }
  } catch (const InputError& error) {
    throw KeyError("layout", error.what());
  }
  return layouts;
}

bool follows_keys(const std::string& name) { return name.ends_with('k') || name.ends_with('v'); }

// Every row of blocks sees its first, so that no query is left without keys.
Data usual_block_mask() { return {Data::Kind::cycle, {0b101, 0b11, 0b1, -0b1010101, 0b1001, -1, 0b1101}}; }

Data usual_data(const GraphTensor& input) {
  if (is_index(input.type)) return listed_values(input);
  if (is_scale(input.name)) return {Data::Kind::constant, {usual_scale(input.name)}};
  return input.name == "block_mask" ? usual_block_mask() : Data();
}

}  // namespace

Attention::Attention(const Case& c)
    : batch(c.integer("batch")),
      heads(c.integer("heads")),
      kv_heads(c.integer("kv_heads")),
      q_len(c.integer("q_len")),
      kv_len(c.integer("kv_len")),
      head_size(c.integer("head_size")),
      v_head_size(c.integer("v_head_size")),
      type(c.dtype()),
      causal(!c.is("mask", "none")),
      bottom_right(c.is("mask", "causal_bottom_right")),
      window(c.integer("window")),
      bias(c.integers("bias")),
      bias_gradient(c.flag("bias_gradient")),
      ragged(c.flag("ragged")),
      scale(c.real("scale")),
      dropout(c.real("dropout")),
      unified(c.is("form", "unified")),
      softmax_nodes(c.flag("softmax_nodes")),
      has_stats(!c.is("pass", "inference")),
      backward(c.is("pass", "backward")),
      layouts(read_attention_layouts(c)),
      sink(c.flag("sink")),
      block_mask(c.flag("block_mask")),
      e5m2_gradients(c.flag("e5m2_gradients")),
      page_size(c.integer("page_size")),
      pages(c.integer("pages")),
      plan_sizes(c.integers("plan_sizes")) {
  read_page_tables(c, *this);
  if (!ragged && !paged() && c.is("q_lengths", "none") && c.is("kv_lengths", "none")) return;
  if (batch > kMostPaddedSamples)
    reject_key("batch", "with lengths, it may be {} at most", with_commas(kMostPaddedSamples));
  q_lengths = c.integers("q_lengths", batch);
  kv_lengths = c.integers("kv_lengths", batch);
  q_lengths.resize(batch, q_len);
  kv_lengths.resize(batch, kv_len);
}

Attention Attention::as_planned() const {
  Attention planned = *this;
  std::tie(planned.batch, planned.q_len, planned.kv_len) =
      std::tuple(plan_sizes[0], plan_sizes[1], plan_sizes[2]);
  // Only the shapes of the lists count. Empty samples leave the offsets in the type that they had.
  for (Ints* lengths : {&planned.q_lengths, &planned.kv_lengths})
    lengths->resize(padded() ? planned.batch : 0);
  planned.k_table = planned.v_table = {};
  return planned;
}

Strings Attention::inputs() const {
  Strings names{"q", "k", "v"};
  if (!bias.empty()) names.emplace_back("bias");
  if (backward) names.emplace_back("dy");
  if (padded()) names.insert(names.end(), {"q_lengths", "kv_lengths"});
  if (dropout > 0) names.insert(names.end(), {"dropout_seed", "dropout_offset"});
  if (sink) names.emplace_back("sink");
  if (block_mask) names.emplace_back("block_mask");
  if (paged()) names.insert(names.end(), {"k_table", "v_table"});
  if (fp8()) std::ranges::move(fp8_scales(backward), std::back_inserter(names));
  for (const Strings& owners : ragged ? std::vector{names, outputs()} : std::vector<Strings>()) {
    for (const std::string& name : owners) {
      if (const std::string offsets = tensor(name).offsets; !offsets.empty()) names.push_back(offsets);
    }
  }
  return names;
}

Strings Attention::outputs() const {
  Strings names{"y"};
  if (has_stats) names.emplace_back("stats");
  if (dropout > 0) names.emplace_back("kept");
  if (fp8()) names.insert(names.end(), {"s_amax", "y_amax"});
  if (backward) names.insert(names.end(), {"dq", "dk", "dv"});
  if (backward && bias_gradient) names.emplace_back("dbias");
  if (backward && sink) names.emplace_back("dsink");
  if (backward && fp8()) names.insert(names.end(), {"dp_amax", "dq_amax", "dk_amax", "dv_amax"});
  return names;
}

bool Attention::is_ragged(const std::string& name) const {
  return ragged && name != "kept" && !name.ends_with("bias") && !(paged() && follows_keys(name));
}

Ints Attention::shape_of(const std::string& name) const {
  if (name.ends_with("bias")) return bias;
  if (name == "kept") return {batch, heads, q_len, kv_len};
  const int64_t size = name == "stats"                              ? 1
                       : name.ends_with('q') || name.ends_with('k') ? head_size
                                                                    : v_head_size;
  if (paged() && follows_keys(name)) return {pages, kv_heads, page_size, size};
  return follows_keys(name) ? Ints{batch, kv_heads, kv_len, size} : Ints{batch, heads, q_len, size};
}

// A tensor with no layout of its own is dense, with its axes in the order of the tensor that it belongs to.
Ints Attention::strides_of(const std::string& name) const {
  const Ints shape = shape_of(name);
  const auto own = layouts.find(name);
  if (own != layouts.end() && std::holds_alternative<Ints>(own->second)) return std::get<Ints>(own->second);
  if (is_ragged(name)) return strides_in_order(shape, {0, 2, 1, 3});
  if (own != layouts.end())
    return own->second == Value("bshd") ? strides_in_order(shape, {0, 2, 1, 3}) : dense_strides(shape);
  const std::string owner = name == "y" ? "q" : name[0] == 'd' ? name.substr(1) : "";
  if (owner.empty()) return dense_strides(shape);
  const Ints strides = strides_of(owner);
  if (strides == dense_strides(shape_of(owner))) return dense_strides(shape);
  // An axis of size 1 may have any stride, and cuDNN needs the last to be the innermost.
  Ints order = memory_order(shape_of(owner), strides);
  std::ranges::stable_partition(order, [](int64_t axis) { return axis != 3; });
  return strides_in_order(shape, order);
}

GraphTensor Attention::tensor(const std::string& name) const {
  const auto indices = [&](DType index_type, const Ints& values) {
    return GraphTensor{name,       GraphTensor::Role::input,
                       index_type, {std::ssize(values), 1, 1, 1},
                       Ints(4, 1), Reals(values.begin(), values.end())};
  };
  if (name.ends_with("_lengths")) return indices(DType::i32, name[0] == 'q' ? q_lengths : kv_lengths);
  if (name.starts_with("dropout_")) return indices(DType::i64, {name == "dropout_seed" ? 1234 : 0});
  if (name.ends_with(kOffsetsSuffix)) {
    const std::string owner = name.substr(0, name.size() - kOffsetsSuffix.size());
    const int64_t step = strides_of(owner)[2];
    Ints starts{0};
    for (const int64_t length : follows_keys(owner) ? kv_lengths : q_lengths)
      starts.push_back(checked_product(starts.back() + checked_product(length, step), 1));
    return indices(starts.back() > INT32_MAX ? DType::i64 : DType::i32, starts);
  }
  const auto role = contains(outputs(), name) ? GraphTensor::Role::output : GraphTensor::Role::input;
  const auto dense = [&](DType own, const Ints& shape) {
    return GraphTensor{name, role, own, shape, dense_strides(shape)};
  };
  if (is_scale(name) || name.ends_with("_amax")) return dense(DType::f32, Ints(4, 1));
  if (name.ends_with("sink")) return dense(DType::f32, {1, heads, 1, 1});
  if (name == "block_mask") return dense(DType::i8, block_mask_shape(shape_of("kept")));
  if (name.ends_with("_table")) {
    GraphTensor table = dense(DType::i32, {batch, 1, pages_of_a_sample(), 1});
    const Ints numbers = page_numbers(*this, name.substr(0, 1));
    table.values.assign(numbers.begin(), numbers.end());
    return table;
  }
  const DType own = name == "stats" || name == "kept"  ? DType::f32
                    : e5m2_gradients && name[0] == 'd' ? DType::fp8_e5m2
                                                       : type;
  GraphTensor made{name, role, own, shape_of(name), strides_of(name)};
  if (is_ragged(name)) made.offsets = name + std::string(kOffsetsSuffix);
  return made;
}

Layout Attention::layout_of(const std::string& name) const {
  Graph graph{{tensor(name)}};
  if (!graph.tensors[0].offsets.empty()) graph.tensors.push_back(tensor(graph.tensors[0].offsets));
  return graph.layout_of(graph.tensors[0]);
}

bool Attention::sees(int64_t sample, int64_t query, int64_t key) const {
  const int64_t queries = padded() ? q_lengths[sample] : q_len;
  const int64_t keys = padded() ? kv_lengths[sample] : kv_len;
  const int64_t level = query + (bottom_right ? keys - queries : 0);
  return query < queries && key < keys && (!causal || key <= level) && (window == 0 || key + window > level);
}

bool Attention::sees_any(int64_t sample, int64_t query) const {
  for (int64_t key = 0; key < kv_len; ++key) {
    if (sees(sample, query, key)) return true;
  }
  return false;
}

std::vector<TensorSpec> AttentionOp::tensors(const Case& c) const {
  const Attention a(c);
  std::vector<TensorSpec> specs;
  for (const std::string& name : a.inputs()) {
    const GraphTensor tensor = a.tensor(name);
    specs.push_back(input_spec(name, tensor.type, a.layout_of(name), usual_data(tensor)));
  }
  for (const std::string& name : a.outputs())
    specs.push_back(output_spec(name, a.tensor(name).type, a.layout_of(name)));
  return specs;
}

}  // namespace dnnrepro
