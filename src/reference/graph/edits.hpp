#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// Smaller graphs, for shrinking. They may be invalid, so the caller checks them.

// The graph with an output fewer, cut off at a tensor, started at a tensor, or without one node. New inputs
// and outputs get `usual_type`.
std::vector<Graph> with_fewer_nodes(const Graph& graph, DType usual_type);

// Axes that the nodes force to be equally long.
struct SharedDimension {
  std::string name;  // of its first axis, as in "q[2]"
  int64_t size;
  std::vector<std::pair<std::string, size_t>> axes;
};

std::vector<SharedDimension> shared_dimensions(const Graph& graph);
Graph resized(Graph graph, const SharedDimension& dimension, int64_t size);  // throws InputError

}  // namespace dnnrepro
