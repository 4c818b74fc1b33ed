#include "reference/graph/work.hpp"

#include "reference/graph/dot_product.hpp"
#include "reference/graph/evaluator.hpp"
#include "reference/graph/expand.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

constexpr double kBytesOfAKeptElement = 2 * sizeof(double);  // its value and its variance

double kept_elements(const Graph& graph, const Node& node) {
  if (is_worth_keeping(graph, node)) return static_cast<double>(graph[node["out"]].count());
  double all = 0;
  double computed = 0;
  const Strings inputs = node.inputs();
  for (const std::string& name : inputs) {
    all += static_cast<double>(graph[name].count());
    if (graph.producer(name) != nullptr) computed += static_cast<double>(graph[name].count());
  }
  if (node.kind->name.starts_with("conv")) {
    // Unless both operands are in memory in one type, both are widened, by way of a copy.
    if (computed > 0 || graph[inputs[0]].type != graph[inputs[1]].type) return 2 * all;
    const bool may_be_repacked =
        std::max(graph[inputs[0]].count(), graph[inputs[1]].count()) <= kMostRepackedElements;
    return may_be_repacked ? all * sizeof(float) / kBytesOfAKeptElement : 0;
  }
  const bool regroups = node.is("reshape") && !reordered_axes(graph[node["x"]], graph[node["out"]]);
  return regroups || node.kind->name.starts_with("resample") ? computed : 0;
}

// A sum is never split between tiles, so a long one makes its tile large.
double tile_elements(const Graph& graph, const Node& node) {
  if (node.is("reduce")) {
    const auto terms = static_cast<double>(graph[node["x"]].count());
    return std::min(terms, 2 * terms / static_cast<double>(graph[node["out"]].count()));
  }
  if (!node.is("matmul")) return 0;
  const Ints& out = graph[node["out"]].shape;
  const auto rows = static_cast<double>(out[out.size() - 2]);
  const auto columns = static_cast<double>(out.back());
  const auto depth = static_cast<double>(graph[node["a"]].shape.back());
  // A tile takes a whole matrix of b, and rows of a and of the output until they are about as large.
  return depth * columns + std::min(depth * columns, rows * (depth + columns));
}

double reference_bytes(const Graph& graph) {
  double kept = 0;
  double tile = 0;
  for (const Node& node : graph.nodes) {
    if (!why_not_interpreted(graph, node).empty()) continue;
    kept += kept_elements(graph, node);
    tile = std::max(tile, tile_elements(graph, node));
  }
  return kBytesOfAKeptElement * kept + kBytesOfATileElement * tile;
}

}  // namespace

GraphWork work_of(const Graph& graph) {
  GraphWork work;
  for (const Node& node : graph.nodes) {
    const auto count = [&](const char* port) {
      return static_cast<double>(graph[node[node.has(port) ? port : "out"]].count());
    };
    const auto size = [&](const char* port, size_t axis) {
      return static_cast<double>(graph[node[node.has(port) ? port : "out"]].shape[axis]);
    };
    double products = 0;
    if (node.is("matmul")) products = count("out") * static_cast<double>(graph[node["a"]].shape.back());
    if (node.is("attention")) products = (count("q") + count("out")) * size("k", 2);
    const bool convolves = node.kind->name.starts_with("conv");
    if (convolves) products = count("dy") * count("weight") / size("weight", 0);
    work.flops += 2 * products;
    work.reference_steps += products * (convolves ? 4 : 0.25) + 5 * std::max(count("out"), count("x"));
  }
  work.reference_bytes = reference_bytes(expanded(graph));
  return work;
}

}  // namespace dnnrepro
