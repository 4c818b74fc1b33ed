#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// Adds a graph's descriptors to a plan.
class GraphLowering {
 public:
  GraphLowering(Plan& plan, std::string name, Graph graph)
      : plan_(plan), name_(std::move(name)), graph_(std::move(graph)) {}

  const Graph& graph() const { return graph_; }
  Backend node(const Node& node);
  Backend subgraph(const std::vector<Backend>& operations);
  int64_t id_of(const std::string& tensor) const { return 1 + (&graph_[tensor] - graph_.tensors.data()); }
  // For a virtual tensor that only cuDNN's description needs.
  std::string add(GraphTensor tensor) { return graph_.tensors.emplace_back(std::move(tensor)).name; }

 private:
  int64_t alignment_of(const GraphTensor& tensor) const;
  const Backend& tensor(const GraphTensor& t);
  void set_settings(const Backend& descriptor, const Node& node, Setting::Home home) const;

  Plan& plan_;
  std::string name_;
  Graph graph_;
  std::map<std::string, Backend> tensors_;
  int nodes_made_ = 0;
};

// The descriptors of a graph's nodes. `name` starts the names of the plan's variables.
std::vector<Backend> describe_graph(Plan& plan, const std::string& name, const Graph& graph);

// One graph of a case, and how it runs.
struct GraphCall {
  std::string name;  // as the readbacks have it
  Graph graph;
  EngineChoice engine{};
  Phase phase = Phase::forward;
  std::optional<Graph>
      planned{};  // the same graph with the sizes that its plan is built for, if those differ
};

// Finds every graph an engine before any runs, so that a refusal costs no memory.
void plan_graph_calls(Plan& plan, const std::vector<GraphCall>& calls, bool reuses_plans);

}  // namespace dnnrepro
