#include "reference/graph/graph_yaml.hpp"

#include <ranges>

#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

// The type that cuDNN expects at a port, where that is not the type of the data.
std::optional<DType> type_at(const std::string& port) {
  static const Strings lengths =
      split("rows columns depth lengths q_lengths kv_lengths table k_pages v_pages", ' ');
  static const Strings statistics =
      split("stats mean inv_std running_mean running_var new_running_mean new_running_var dscale dbias", ' ');
  if (port == "seed" || port == "offset") return DType::i64;
  if (contains(lengths, port)) return DType::i32;
  return contains(statistics, port) ? std::optional(DType::f32) : std::nullopt;
}

}  // namespace

GraphTensor usual_tensor(const Graph& graph, const std::string& name, DType usual_type,
                         std::optional<GraphTensor::Role> role) {
  using Role = GraphTensor::Role;
  GraphTensor tensor{name};
  std::optional<DType> expected;
  for (const Node& node : graph.nodes) {
    for (const auto& [port, used] : node.ports) {
      if (used != name) continue;
      if (!expected) expected = type_at(port);
      if (node.kind->find_port(port)->is_output()) tensor = implied_output(graph, node, port);
    }
  }
  const bool made = tensor.role == Role::passing;
  tensor.role = role.value_or(made && graph.consumers(name).empty() ? Role::output : tensor.role);
  if (!made && contains(graph.tensors | std::views::transform(&GraphTensor::offsets), name))
    expected = DType::i32;
  if (tensor.role == Role::constant) {
    tensor.type = expected.value_or(accumulator_of(usual_type));
  } else if (tensor.in_memory() && is_real(tensor.type)) {
    tensor.type = expected.value_or(usual_type);
  }
  return tensor;
}

std::optional<int64_t> limited_size(const Graph& graph, const std::string& tensor) {
  struct Limit {
    const char* port;
    const char* of;
    size_t from_end;
  };
  std::optional<int64_t> least;
  for (const Node* node : graph.consumers(tensor)) {
    for (const auto& [port, of, from_end] :
         {Limit{"rows", "a", 2}, Limit{"depth", "a", 1}, Limit{"columns", "b", 1}, Limit{"q_lengths", "q", 2},
          Limit{"kv_lengths", "k", 2}}) {
      if (!node->has(port) || (*node)[port] != tensor || node->has("k_pages")) continue;
      const Ints& shape = graph[(*node)[of]].shape;
      least = std::min(least.value_or(INT64_MAX), shape[shape.size() - from_end]);
    }
  }
  return least;
}

}  // namespace dnnrepro
