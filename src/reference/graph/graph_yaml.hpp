#pragma once

#include "model/case/yaml.hpp"
#include "reference/graph/graph.hpp"

namespace dnnrepro {

// A graph as a case file writes it, under `tensors` and `nodes`. `usual_type` is the case's dtype.

// Throws LineError for a graph that makes no sense.
Graph read_graph(const YamlNode& tensors, const YamlNode& nodes, DType usual_type);
// The two parameters, with nothing that reading them would infer.
std::map<std::string, Value> graph_params(const Graph& graph, DType usual_type);

// What a tensor is unless the file says otherwise. The inputs of the node that makes it must be in the graph.
GraphTensor usual_tensor(const Graph& graph, const std::string& name, DType usual_type,
                         std::optional<GraphTensor::Role> role);
// If the tensor limits an axis sample by sample, the size of the shortest such axis.
std::optional<int64_t> limited_size(const Graph& graph, const std::string& tensor);

}  // namespace dnnrepro
