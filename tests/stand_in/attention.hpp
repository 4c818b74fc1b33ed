#pragma once

#include "stand_in/job.hpp"
// The API's declarations come first, to be exported.
#include "reference/graph/graph.hpp"

namespace dnnrepro::stand_in {

// What an attention case calls the graph's inputs and outputs. Empty if the graph is no attention.
std::map<std::string, std::string> attention_names(const Graph& graph);

// These take a graph with those names.
Case as_attention(const Graph& graph);
Graph with_attention_mistakes(Graph graph, Job& job);
// cuDNN gives zeros for a query that sees no key.
Outputs with_empty_rows_zeroed(Outputs outputs, const Tensors& inputs);

}  // namespace dnnrepro::stand_in
