#pragma once

#include <algorithm>

#include "ops/graph/graph_op.hpp"

namespace dnnrepro::test {

// Computes every output of a `graph` case with its noise, and makes each of shrink's moves. Returns false,
// having done nothing, if that would take long.
inline bool exercise_graph(const Case& c) {
  const Graph graph = GraphOp::graph(c);
  const Op& op = op_of(c);
  const auto is_large = [&](const GraphTensor& tensor) {
    return tensor.count() > 500 || graph.layout_of(tensor).extent() > 5000;
  };
  const auto has_large_window = [](const Node& node) {
    return node.kind->name.starts_with("resample") &&
           std::ranges::any_of(node.per_axis("window", 1), [](int64_t size) { return size > 4; });
  };
  if (std::ranges::any_of(graph.tensors, is_large) || std::ranges::any_of(graph.nodes, has_large_window))
    return false;
  const Tensors inputs = generate_inputs(c);
  const Readbacks readbacks;
  for (const Expected& expected : op.reference(c, inputs, &readbacks))
    expected.values(graph[expected.name].count());
  op.with_fewer_parts(c);
  for (const auto& [name, size] : op.tree_sizes(c)) {
    try {
      Case smaller = c;
      op.resize(smaller, name, size / 2);
    } catch (const InputError&) {
      continue;  // a move may be refused
    }
  }
  return true;
}

}  // namespace dnnrepro::test
