#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// The descriptors of a graph's nodes. `name` starts the names of the plan's variables.
std::vector<Backend> describe_graph(Plan& plan, const std::string& name, const Graph& graph);

// One graph of a case, and how it runs.
struct GraphCall {
  std::string name;  // as the readbacks have it
  Graph graph;
  EngineChoice engine{};
  Phase phase = Phase::forward;
};

// Finds every graph an engine before any runs, so that a refusal costs no memory.
void plan_graph_calls(Plan& plan, const std::vector<GraphCall>& calls);

}  // namespace dnnrepro
