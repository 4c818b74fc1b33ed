#include "reference/graph/edits.hpp"

#include <ranges>

#include "reference/graph/graph_yaml.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

using Axis = std::pair<std::string, size_t>;

void put_in_memory(GraphTensor& tensor, GraphTensor::Role role, DType usual_type) {
  if (tensor.role == GraphTensor::Role::passing && is_real(tensor.type)) tensor.type = usual_type;
  tensor.role = role;
  tensor.strides = without_overlap(tensor.shape, tensor.strides);
}

// Pruning may leave a tensor that a node of several outputs makes and nothing reads.
Graph pruned(Graph graph) {
  graph.prune();
  for (GraphTensor& tensor : graph.tensors) {
    if (tensor.role == GraphTensor::Role::scratch && graph.consumers(tensor.name).empty())
      tensor.role = GraphTensor::Role::output;
  }
  return graph;
}

// The new output takes an old one's name, so that a failure there counts as the same failure.
Graph ending_at(Graph graph, const std::string& name, const std::string& output, DType usual_type) {
  for (GraphTensor& tensor : graph.tensors) {
    if (tensor.role == GraphTensor::Role::output) tensor.role = GraphTensor::Role::passing;
  }
  put_in_memory(graph.at(name), GraphTensor::Role::output, usual_type);
  graph.prune();
  if (graph.find(output) == nullptr) graph.rename(name, output);
  return graph;
}

Graph starting_at(Graph graph, const Node& node, DType usual_type) {
  std::erase_if(graph.nodes, [&](const Node& other) { return other["out"] == node["out"]; });
  for (const std::string& name : node.outputs())
    put_in_memory(graph.at(name), GraphTensor::Role::input, usual_type);
  return pruned(std::move(graph));
}

Graph bypassing(Graph graph, const Node& node, const std::string& input) {
  std::erase_if(graph.nodes, [&](const Node& other) { return other["out"] == node["out"]; });
  for (Node& other : graph.nodes) {
    for (auto& [port, name] : other.ports) name = name == node["out"] ? input : name;
  }
  return pruned(std::move(graph));
}

void set_shape(GraphTensor& tensor, const Ints& shape) {
  if (shape == tensor.shape) return;
  const Ints order = memory_order(tensor.shape, tensor.strides);
  tensor.shape = shape;
  tensor.strides = strides_in_order(shape, order);
  if (std::ssize(tensor.values) > tensor.count()) tensor.values.resize(tensor.count());
}

}  // namespace

std::vector<Graph> with_fewer_nodes(const Graph& graph, DType usual_type) {
  Strings outputs;
  for (const GraphTensor& tensor : graph.tensors) {
    if (tensor.role == GraphTensor::Role::output) outputs.push_back(tensor.name);
  }
  std::vector<Graph> fewer;
  for (const std::string& name : outputs.size() > 1 ? outputs : Strings()) {
    Graph without = graph;
    without.at(name).role = GraphTensor::Role::passing;
    fewer.push_back(pruned(std::move(without)));
  }
  for (const Node& node : graph.nodes) {
    if (contains(outputs, node["out"])) continue;
    for (const std::string& output : outputs)
      fewer.push_back(ending_at(graph, node["out"], output, usual_type));
  }
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (contains(outputs, node["out"])) continue;
    fewer.push_back(starting_at(graph, node, usual_type));
    for (const std::string& input : node.inputs()) {
      if (graph[input].shape == graph[node["out"]].shape) fewer.push_back(bypassing(graph, node, input));
    }
  }
  return fewer;
}

std::vector<SharedDimension> shared_dimensions(const Graph& graph) {
  std::map<Axis, Axis> parents;
  const auto root = [&](Axis axis) {
    while (parents.contains(axis)) axis = parents.at(axis);
    return axis;
  };
  for (const Node& node : graph.nodes) {
    std::map<std::pair<int64_t, int64_t>, Axis> firsts;  // by meaning and size
    for (const auto& [port, name] : node.ports) {
      for (size_t axis = 0; axis < graph[name].shape.size(); ++axis) {
        const Axis own = root({name, axis});
        const Axis first =
            root(firsts
                     .try_emplace({node.kind->axis_meaning(graph, node, port, static_cast<int64_t>(axis)),
                                   graph[name].shape[axis]},
                                  own)
                     .first->second);
        if (first != own) parents[own] = first;
      }
    }
  }
  std::vector<SharedDimension> dimensions;
  std::map<Axis, size_t> numbers;
  for (const GraphTensor& tensor : graph.tensors) {
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      if (tensor.shape[axis] == 1) continue;
      const auto [number, fresh] = numbers.try_emplace(root({tensor.name, axis}), dimensions.size());
      if (fresh) dimensions.push_back({fmt::format("{}[{}]", tensor.name, axis), tensor.shape[axis], {}});
      dimensions[number->second].axes.emplace_back(tensor.name, axis);
    }
  }
  return dimensions;
}

Graph resized(Graph graph, const SharedDimension& dimension, int64_t size) {
  for (const auto& [name, axis] : dimension.axes) {
    Ints shape = graph[name].shape;
    shape[axis] = size;
    set_shape(graph.at(name), shape);
  }
  for (const Node& node : graph.nodes) {
    if (const Ints dy = node.kind->shape_of_dy(graph, node); !dy.empty()) set_shape(graph.at(node["dy"]), dy);
    if (const Ints shape = node.kind->shape(graph, node, "out"); !shape.empty())
      set_shape(graph.at(node["out"]), shape);
  }
  for (GraphTensor& tensor : graph.tensors) {
    const std::optional<int64_t> limit = limited_size(graph, tensor.name);
    for (double& length : limit ? std::span(tensor.values) : std::span<double>())
      length = std::min(length, static_cast<double>(*limit));
  }
  return graph;
}

}  // namespace dnnrepro
