#include "reference/graph/shapes.hpp"

#include <set>

#include "base/error.hpp"

namespace dnnrepro {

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

void require_shape(const GraphTensor& tensor, const Ints& shape) {
  if (tensor.shape != shape) reject("{} must have the shape [{}]", described(tensor), join(shape));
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

const GraphTensor& at_port_or_out(const Graph& graph, const Node& node, const std::string& port) {
  return graph[node[node.has(port) ? port : "out"]];
}

double computed_elements(const Graph& graph, const Node& node) {
  double elements = 0;
  for (const std::string& name : node.inputs())
    elements += graph.producer(name) != nullptr ? static_cast<double>(graph[name].count()) : 0;
  return elements;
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
  GraphTensor out{node[port], GraphTensor::Role::passing, node.kind->type(graph, node),
                  node.kind->shape(graph, node, port)};
  if (out.shape.empty()) return out;
  out.strides = dense_strides(out.shape);
  // Channels stay last if they were.
  const GraphTensor& first = graph[node.inputs()[0]];
  const bool follows =
      !node.is("matmul") && !node.is("scores") && port != "stats" && first.shape.size() == out.shape.size();
  if (follows) out.strides = strides_in_order(out.shape, memory_order(first.shape, first.strides));
  return out;
}

void check_node(const Graph& graph, const Node& node) {
  for (const Port& port : node.kind->ports) {
    if (!port.is_output() || !node.has(port.name)) continue;
    if (const Ints shape = node.kind->shape(graph, node, port.name); !shape.empty())
      require_shape(graph[node[port.name]], shape);
  }
  node.kind->check(graph, node);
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
  if (tensor.offset_multiplier < 1 || (tensor.offset_multiplier > 1 && tensor.offsets.empty()))
    reject("an offset_multiplier must be at least 1, and needs offsets");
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

}  // namespace dnnrepro
