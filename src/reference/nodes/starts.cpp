#include "reference/nodes/starts.hpp"

#include <numeric>

#include "base/error.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {

Reals lengths_at(const Graph& graph, const Node& node, const std::string& side) {
  if (node.has(side + "_lengths")) return graph[node[side + "_lengths"]].values;
  Reals lengths = node.has(side + "_starts") ? graph[node[side + "_starts"]].values : Reals();
  if (lengths.empty()) return lengths;
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  lengths.erase(lengths.begin());
  return lengths;
}

void check_starts(const Graph& graph, const Node& node, const Ints& scores) {
  for (const std::string side : {"q", "kv"}) {
    if (!node.has(side + "_starts")) continue;
    if (node.has(side + "_lengths")) reject("it takes {0}_lengths or {0}_starts, not both", side);
    const GraphTensor& starts = graph[node[side + "_starts"]];
    const Reals lengths = lengths_at(graph, node, side);
    const int64_t longest = scores[side == "q" ? 2 : 3];
    if (!is_index(starts.type) || starts.role != GraphTensor::Role::input ||
        std::ssize(lengths) != scores[0] || std::ranges::min(lengths) < 0 ||
        std::ranges::max(lengths) > static_cast<double>(longest))
      reject("{} must be an i32 input whose {} values rise by 0 to {} each", described(starts), scores[0] + 1,
             longest);
  }
}

Node with_plain_lengths(Expansion& g, Node node) {
  for (const std::string side : {"q", "kv"}) {
    if (!node.has(side + "_starts")) continue;
    const Reals lengths = lengths_at(g.graph(), node, side);
    node.ports[side + "_lengths"] = g.add({node[side + "_starts"] + "_Lengths",
                                           GraphTensor::Role::input,
                                           DType::i32,
                                           {std::ssize(lengths), 1, 1, 1},
                                           Ints(4, 1),
                                           lengths});
    node.ports.erase(side + "_starts");
  }
  return node;
}

}  // namespace dnnrepro
