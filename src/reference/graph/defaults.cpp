#include "reference/graph/graph_yaml.hpp"

#include "reference/graph/shapes.hpp"

namespace dnnrepro {
GraphTensor usual_tensor(const Graph& graph, const std::string& name, DType usual_type,
                         std::optional<GraphTensor::Role> role) {
  using Role = GraphTensor::Role;
  GraphTensor tensor{name};
  std::optional<DType> expected;
  for (const Node& node : graph.nodes) {
    for (const auto& [port, used] : node.ports) {
      if (used != name) continue;
      if (!expected) expected = node.kind->find_port(port)->type;
      if (node.kind->find_port(port)->is_output()) tensor = implied_output(graph, node, port);
    }
  }
  const bool made = tensor.role == Role::passing;
  tensor.role = role.value_or(made && graph.consumers(name).empty() ? Role::output : tensor.role);
  if (!made && find_by(graph.tensors, &GraphTensor::offsets, name) != nullptr) expected = DType::i32;
  if (tensor.role == Role::constant) {
    tensor.type = expected.value_or(accumulator_of(usual_type));
  } else if (tensor.in_memory() && is_real(tensor.type)) {
    tensor.type = expected.value_or(usual_type);
  }
  return tensor;
}

std::optional<int64_t> limited_size(const Graph& graph, const std::string& tensor) {
  std::optional<int64_t> least;
  for (const Node* node : graph.consumers(tensor)) {
    for (const auto& [port, name] : node->ports) {
      if (const auto size = name == tensor ? node->kind->longest(graph, *node, port) : std::nullopt)
        least = std::min(least.value_or(INT64_MAX), *size);
    }
  }
  return least;
}

}  // namespace dnnrepro
