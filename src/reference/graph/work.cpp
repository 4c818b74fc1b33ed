#include "reference/graph/work.hpp"

#include "reference/graph/evaluator.hpp"
#include "reference/graph/expand.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

constexpr double kBytesOfAKeptElement = 2 * sizeof(double);  // its value and its variance

double reference_bytes(const Graph& graph) {
  double kept = 0;
  double tile = 0;
  for (const Node& node : graph.nodes) {
    if (!why_not_interpreted(graph, node).empty()) continue;
    const NodeKind::Cost cost = node.kind->cost(graph, node);
    kept += cost.kept_elements;
    tile = std::max(tile, cost.tile_elements);
  }
  return kBytesOfAKeptElement * kept + kBytesOfATileElement * tile;
}

}  // namespace

GraphWork work_of(const Graph& graph) {
  GraphWork work;
  for (const Node& node : graph.nodes) {
    const double products = node.kind->cost(graph, node).products;
    const int64_t elements = std::max(graph[node["out"]].count(), at_port_or_out(graph, node, "x").count());
    work.flops += 2 * products;
    // A convolution's terms are scattered, and a matrix product's are not.
    work.reference_steps +=
        products * (node.has("weight") || node.has("dy") ? 4 : 0.25) + 5 * static_cast<double>(elements);
  }
  work.reference_bytes = reference_bytes(expanded(graph));
  return work;
}

}  // namespace dnnrepro
