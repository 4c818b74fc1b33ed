#pragma once

#include "model/loading.hpp"
#include "ops/graph/graph_op.hpp"

namespace dnnrepro::test {

// A case file whose tensors start on line 3, one to a line. Its nodes start two lines after the last tensor.
inline std::string graph_file(const Strings& tensors, const Strings& nodes) {
  std::string text = "op: graph\ntensors:\n";
  for (const std::string& tensor : tensors) text += fmt::format("  {}\n", tensor);
  text += "nodes:\n";
  for (const std::string& node : nodes) text += fmt::format("  - {{{}}}\n", node);
  return text;
}

inline Strings labels_of(const Graph& graph) {
  Strings labels;
  for (const Node& node : graph.nodes) labels.push_back(node.label());
  return labels;
}

}  // namespace dnnrepro::test
