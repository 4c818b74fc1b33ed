#include "reference/graph/shapes.hpp"

#include <numeric>
#include <set>

#include "base/error.hpp"

namespace dnnrepro {
namespace {

std::string described(const GraphTensor& tensor) {
  return fmt::format("{} [{}]", tensor.name, join(tensor.shape));
}

void require_same_rank(const GraphTensor& a, const GraphTensor& b) {
  if (a.shape.size() != b.shape.size())
    reject("{} and {} need the same number of axes", described(a), described(b));
}

Ints broadcast_shape(const Graph& graph, const Strings& names) {
  const GraphTensor& first = graph[names[0]];
  Ints shape = first.shape;
  for (const std::string& name : names) {
    const GraphTensor& tensor = graph[name];
    require_same_rank(first, tensor);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != tensor.shape[axis] && std::min(shape[axis], tensor.shape[axis]) != 1)
        reject("{} does not broadcast with [{}] on axis {}", described(tensor), join(shape), axis);
      shape[axis] = std::max(shape[axis], tensor.shape[axis]);
    }
  }
  return shape;
}

// A leading axis may also divide the other's, as the heads of grouped-query attention do.
Ints product_shape(const GraphTensor& a, const GraphTensor& b) {
  require_same_rank(a, b);
  const size_t rank = a.shape.size();
  if (rank < 2 || a.shape[rank - 1] != b.shape[rank - 2])
    reject("the last axis of {} must match the last but one of {}", described(a), described(b));
  Ints shape = a.shape;
  shape.back() = b.shape.back();
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    shape[axis] = std::max(a.shape[axis], b.shape[axis]);
    if (shape[axis] % std::min(a.shape[axis], b.shape[axis]) != 0)
      reject("{} and {} do not broadcast on axis {}", described(a), described(b), axis);
  }
  return shape;
}

Ints spatial(const Ints& shape) { return {shape.begin() + 2, shape.end()}; }

Ints convolved_shape(const Node& node, const GraphTensor& x, const GraphTensor& weight) {
  require_same_rank(x, weight);
  if (x.shape.size() < 3 || x.shape.size() > 5) reject("{} needs one to three spatial axes", described(x));
  if (x.shape[1] % weight.shape[1] != 0 || weight.shape[0] % (x.shape[1] / weight.shape[1]) != 0)
    reject("the channels of {} and {} make no whole number of groups", described(x), described(weight));
  Ints shape = window_positions(node, x.shape, spatial(weight.shape));
  shape.insert(shape.begin(), {x.shape[0], weight.shape[0]});
  return shape;
}

Ints pooled_shape(const Node& node, const GraphTensor& x) {
  if (x.shape.size() < 3) reject("{} needs a spatial axis", described(x));
  Ints shape = window_positions(node, x.shape, node.per_axis("window", x.shape.size() - 2));
  shape.insert(shape.begin(), {x.shape[0], x.shape[1]});
  return shape;
}

bool pools(const Node& node) { return node.word("mode") != "nearest" && node.word("mode") != "bilinear"; }

// Layer and RMS norm take their statistics over the axes along which the scale varies.
Ints statistics_shape(const Graph& graph, const Node& node) {
  const GraphTensor& scale = graph[node["scale"]];
  Ints shape = broadcast_shape(graph, {node["x"], scale.name});
  const std::string mode = node.word("mode");
  if (mode == "group") return {};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool kept = mode == "batch" ? axis == 1 : mode == "instance" ? axis < 2 : scale.shape[axis] == 1;
    if (!kept) shape[axis] = 1;
  }
  return shape;
}

Ints attended_shape(const Graph& graph, const Node& node) {
  const GraphTensor& q = graph[node["q"]];
  const GraphTensor& k = graph[node["k"]];
  const GraphTensor& v = graph[node["v"]];
  if (q.shape.size() != 4 || k.shape.size() != 4 || v.shape.size() != 4)
    reject("q, k and v need the axes [batch, heads, length, size]");
  const bool paged = node.has("k_pages") || node.has("v_pages");
  if (q.shape[3] != k.shape[3] || q.shape[1] % k.shape[1] != 0 || q.shape[1] % v.shape[1] != 0 ||
      (!paged && (k.shape[2] != v.shape[2] || k.shape[0] != q.shape[0] || v.shape[0] != q.shape[0])))
    reject("{}, {} and {} do not fit together", described(q), described(k), described(v));
  return {q.shape[0], q.shape[1], q.shape[2], v.shape[3]};
}

Ints implied_shape(const Graph& graph, const Node& node, const std::string& port) {
  const std::string& kind = node.kind->name;
  if (kind.starts_with("pointwise")) return broadcast_shape(graph, node.inputs());
  if (kind == "matmul") return product_shape(graph[node["a"]], graph[node["b"]]);
  if (kind == "conv") return convolved_shape(node, graph[node["x"]], graph[node["weight"]]);
  if (kind == "resample" && pools(node)) return pooled_shape(node, graph[node["x"]]);
  if (kind == "resample_backward" && node.has("x")) return graph[node["x"]].shape;
  if (kind.starts_with("norm")) {
    const Ints statistics = statistics_shape(graph, node);
    return port == "out"           ? graph[node["x"]].shape
           : port.starts_with('d') ? graph[node["scale"]].shape
                                   : statistics;
  }
  if (kind != "attention") return {};
  Ints shape = attended_shape(graph, node);
  if (port == "stats") shape[3] = 1;
  return shape;
}

DType implied_type(const Graph& graph, const Node& node) {
  if (node.is("reshape")) return graph[node["x"]].type;
  if (node.label().starts_with("cmp_") || node.label().starts_with("logical_")) return DType::boolean;
  if (node.is("gen_index")) return DType::i32;
  return node.compute_type() == DType::f64 || node.compute_type() == DType::i32 ? node.compute_type()
                                                                                : DType::f32;
}

void require_shape(const GraphTensor& tensor, const Ints& shape) {
  if (tensor.shape != shape) reject("{} must have the shape [{}]", described(tensor), join(shape));
}

void require_divisor(const GraphTensor& whole, const GraphTensor& part) {
  require_same_rank(whole, part);
  for (size_t axis = 0; axis < whole.shape.size(); ++axis) {
    if (whole.shape[axis] % part.shape[axis] != 0)
      reject("axis {} of {} must divide that of {}", axis, described(part), described(whole));
  }
}

void require_lengths(const Graph& graph, const Node& node, const Strings& ports) {
  for (const std::string& port : ports) {
    if (!node.has(port)) continue;
    const GraphTensor& lengths = graph[node[port]];
    const Ints& out = graph[node["out"]].shape;
    if (!is_index(lengths.type) || lengths.role != GraphTensor::Role::input || out.size() < 3 ||
        lengths.shape.size() != out.size() || lengths.count() != lengths.shape[0] ||
        (lengths.count() != out[0] && lengths.count() != 1))
      reject("{} must be an i32 input with one number for each sample, and as many axes as {}",
             described(lengths), node["out"]);
  }
}

void check_pointwise(const Graph& graph, const Node& node) {
  const size_t operands = pointwise_operands(node.label());
  if (node.is("pointwise") && (node.has("b") != (operands >= 2) || node.has("condition") != (operands == 3)))
    reject("it takes {}", operands == 1 ? "a" : operands == 2 ? "a and b" : "a, b and condition");
  const int64_t axis = std::get<int64_t>(node.setting("axis"));
  if (node.is("gen_index") && (axis < 0 || axis >= std::ssize(graph[node["out"]].shape)))
    reject("it needs an axis, from 0 to {}", graph[node["out"]].shape.size() - 1);
}

void check_interpolation(const Graph& graph, const Node& node) {
  const GraphTensor& out = graph[node["out"]];
  require_same_rank(graph[node.inputs()[0]], out);
  if (out.shape.size() < 3) reject("{} needs a spatial axis", described(out));
  const size_t axes = out.shape.size() - 2;
  for (const char* name : {"window", "stride", "padding", "post_padding"}) {
    if (node.per_axis(name, axes).size() != axes) reject("{} needs one number, or a list of {}", name, axes);
  }
}

void check_norm(const Graph& graph, const Node& node) {
  const GraphTensor& x = graph[node["x"]];
  if (broadcast_shape(graph, node.inputs()) != x.shape)
    reject("no input may be larger than {}", described(x));
  const Ints statistics = statistics_shape(graph, node);
  for (const char* port : {"mean", "inv_std", "running_mean", "running_var"}) {
    if (node.has(port) && !statistics.empty()) require_shape(graph[node[port]], statistics);
  }
  if (node.has("dy")) require_shape(graph[node["dy"]], x.shape);
  for (const std::string port : {"running_mean", "running_var"}) {
    if (node.has("new_" + port) && !(node.has(port) && node.has("momentum")))
      reject("new_{0} needs {0} and momentum", port);
  }
}

// A virtual tensor is in no memory, so the order of its leading axes means nothing. cudnn-frontend copies its
// strides from an operand, such as a bias that is broadcast with strides of 0, and cuDNN transposes it all
// the same.
bool transposes_virtual(const GraphTensor& from, const GraphTensor& to) {
  const size_t rank = from.shape.size();
  if (from.role != GraphTensor::Role::passing || rank < 2 || to.shape.size() != rank) return false;
  Ints swapped = from.shape;
  std::swap(swapped[rank - 1], swapped[rank - 2]);
  if (to.shape != swapped) return false;
  if (swapped[rank - 1] == 1 || swapped[rank - 2] == 1) return true;
  const bool from_rows = from.strides[rank - 2] > from.strides[rank - 1] || from.strides[rank - 2] == 0;
  return from_rows && to.strides[rank - 2] < to.strides[rank - 1];
}

}  // namespace

size_t pointwise_operands(const std::string& mode) {
  static const Strings binary =
      split("add add_square sub mul div mod pow min max atan2 logical_and logical_or", ' ');
  return mode == "select"                                                                    ? 3
         : contains(binary, mode) || mode.starts_with("cmp_") || mode.ends_with("_backward") ? 2
                                                                                             : 1;
}

Ints window_positions(const Node& node, const Ints& input, const Ints& window) {
  const size_t axes = input.size() - 2;
  const auto numbers = [&](const char* name, int64_t least) {
    const Ints values = node.kind->find_setting(name) != nullptr ? node.per_axis(name, axes) : Ints(axes, 1);
    if (values.size() != axes || std::ranges::min(values) < least || std::ranges::max(values) > 1 << 24)
      reject("{} needs one number from {} to 2^24, or a list of {}", name, least, axes);
    return values;
  };
  numbers("window", 1);
  const Ints before = numbers("padding", 0);
  const Ints after = numbers("post_padding", 0);
  const Ints dilation = numbers("dilation", 1);
  Ints positions = numbers("stride", 1);
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t slack =
        input[2 + axis] + before[axis] + after[axis] - checked_product(dilation[axis], window[axis] - 1) - 1;
    if (slack < 0) reject("the window is larger than the padded input");
    positions[axis] = slack / positions[axis] + 1;
  }
  return positions;
}

GraphTensor implied_output(const Graph& graph, const Node& node, const std::string& port) {
  GraphTensor out{node[port], GraphTensor::Role::passing, implied_type(graph, node),
                  implied_shape(graph, node, port)};
  if (out.shape.empty()) return out;
  out.strides = dense_strides(out.shape);
  // Channels stay last if they were.
  const GraphTensor& first = graph[node.inputs()[0]];
  const bool follows = !node.is("matmul") && port != "stats" && first.shape.size() == out.shape.size();
  if (follows) out.strides = strides_in_order(out.shape, memory_order(first.shape, first.strides));
  return out;
}

void check_node(const Graph& graph, const Node& node) {
  for (const Port& port : node.kind->ports) {
    if (!port.is_output() || !node.has(port.name)) continue;
    if (const Ints shape = implied_shape(graph, node, port.name); !shape.empty())
      require_shape(graph[node[port.name]], shape);
  }
  const GraphTensor& out = graph[node["out"]];
  const std::string& kind = node.kind->name;
  if (kind.starts_with("pointwise")) check_pointwise(graph, node);
  if (kind.starts_with("norm")) check_norm(graph, node);
  if (kind.starts_with("resample") && !pools(node)) check_interpolation(graph, node);
  if (kind == "matmul") require_lengths(graph, node, {"rows", "columns", "depth"});
  if (kind == "attention") require_lengths(graph, node, {"q_lengths", "kv_lengths"});
  if (kind == "attention" && node.has("scale")) require_shape(graph[node["scale"]], {1, 1, 1, 1});
  if (kind == "reduce" || kind == "statistics") {
    for (const std::string& name : node.outputs()) require_divisor(graph[node["x"]], graph[name]);
  }
  if (kind == "conv_dx") require_shape(graph[node["dy"]], convolved_shape(node, out, graph[node["weight"]]));
  if (kind == "conv_dweight") require_shape(graph[node["dy"]], convolved_shape(node, graph[node["x"]], out));
  if (kind == "resample_backward" && pools(node)) require_shape(graph[node["dy"]], pooled_shape(node, out));
  if (kind == "reshape" && out.count() != graph[node["x"]].count())
    reject("{} and {} differ in their number of elements", described(graph[node["x"]]), described(out));
}

void check_tensor(const Graph& graph, const GraphTensor& tensor) {
  if (tensor.shape.empty() || tensor.shape.size() > kMaxGraphRank || std::ranges::min(tensor.shape) < 1)
    reject("its shape needs 1 to {} sizes, each at least 1", kMaxGraphRank);
  if (tensor.strides.size() != tensor.shape.size() || std::ranges::min(tensor.strides) < 0)
    reject("it needs a stride, at least 0, for each of its {} axes", tensor.shape.size());
  if (tensor.role == GraphTensor::Role::constant && tensor.count() != 1)
    reject("a value stands for one element, and its shape has {}", tensor.count());
  if (!tensor.values.empty() && tensor.values.size() != 1 && std::ssize(tensor.values) != tensor.count())
    reject("it has {}, and its shape holds {}", counted(std::ssize(tensor.values), "value"), tensor.count());
  const auto fits = [&](double value) {
    return value == std::floor(value) && std::abs(value) < largest_finite(tensor.type);
  };
  if (is_index(tensor.type) && !std::ranges::all_of(tensor.values, fits))
    reject("its values must be whole numbers that {} holds", name_of(tensor.type));
  if (tensor.alignment < 1 || (tensor.alignment & (tensor.alignment - 1)) != 0)
    reject("its alignment must be a power of 2");
  if (!tensor.offsets.empty()) {
    const GraphTensor* offsets = graph.find(tensor.offsets);
    if (offsets == nullptr || !is_index(offsets->type) || offsets->role != GraphTensor::Role::input ||
        tensor.shape.size() < 2 || std::ssize(offsets->values) != tensor.shape[0] + 1 ||
        offsets->values[0] < 0 || !std::ranges::is_sorted(offsets->values) || offsets->values.back() > 0x1p53)
      reject("its offsets, '{}', must be an i32 or i64 input whose {} values rise from 0 or more",
             printable(tensor.offsets), tensor.shape[0] + 1);
  }
  const Layout layout = graph.layout_of(tensor);
  if (tensor.role == GraphTensor::Role::output && layout.may_overlap())
    reject("its strides make two of its elements share memory");
}

std::vector<size_t> running_order(const std::vector<Node>& nodes) {
  std::set<std::string> pending;
  for (const Node& node : nodes) {
    for (const std::string& name : node.outputs()) pending.insert(name);
  }
  std::vector<size_t> order;
  std::vector<bool> placed(nodes.size());
  for (size_t i = 0; i < nodes.size();) {
    if (placed[i] || std::ranges::any_of(nodes[i].inputs(),
                                         [&](const std::string& name) { return pending.contains(name); })) {
      ++i;
      continue;
    }
    placed[i] = true;
    order.push_back(i);
    for (const std::string& name : nodes[i].outputs()) pending.erase(name);
    i = 0;
  }
  return order;
}

std::optional<Ints> reordered_axes(const GraphTensor& from, const GraphTensor& to) {
  if (transposes_virtual(from, to)) {
    Ints axes(from.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.back(), axes[axes.size() - 2]);
    for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = from.shape[axis] == 1 ? -1 : axes[axis];
    return axes;
  }
  const auto long_axes = [](const GraphTensor& tensor) {
    Ints order = memory_order(tensor.shape, tensor.strides);
    std::erase_if(order, [&](int64_t axis) { return tensor.shape[axis] == 1; });
    return order;
  };
  const Ints ours = long_axes(from);
  const Ints theirs = long_axes(to);
  if (!std::ranges::equal(ours, theirs, [&](int64_t a, int64_t b) { return from.shape[a] == to.shape[b]; }))
    return std::nullopt;
  Ints axes(from.shape.size(), -1);
  for (size_t i = 0; i < ours.size(); ++i) axes[ours[i]] = theirs[i];
  return axes;
}

}  // namespace dnnrepro
