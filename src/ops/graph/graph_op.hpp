#pragma once

#include "ops/graph_based.hpp"

namespace dnnrepro {

class GraphOp : public GraphBasedOp {
 public:
  GraphOp();

  static Graph graph(const Case& c);
  static void set_graph(Case& c, const Graph& graph);

  void validate(const Case& c) const override;
  void respell(Case& c) const override;
  std::vector<GraphCall> graphs(const Case& c) const override;
  CallReaders readers() const override;
  Strings join_calls(Case& c, const JoinedCalls& calls) const override;
  std::string layer(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;

  Work work(const Case& c) const override;
  TorchBody torch(const Case& /*c*/) const override {
    return {.obstacle = "PyTorch runs no graph of a user's own"};
  }
  std::string tiny_case() const override {
    return "dtype: f16, tensors: {a: [1, 16, 16], b: [1, 16, 16]}, nodes: [{op: matmul, a: a, b: b, out: y}]";
  }
  std::vector<Requirement> requirements(const Case& c) const override;
  Misuse misuse(const Case& c) const override;
  Strings main_outputs(const Case& c) const override { return output_names(c); }
  std::string graph_of(const std::string& /*output*/) const override { return "graph"; }
  void repair(Case& c) const override;
  std::vector<Case> with_fewer_parts(const Case& c) const override;
  std::vector<std::pair<std::string, int64_t>> tree_sizes(const Case& c) const override;
  void resize(Case& c, const std::string& size, int64_t value) const override;
  bool has_parts_of(const Case& c, const Case& smaller) const override;
  void redraw(Case& c, Random& random) const override;

 protected:
  Reference interpret_graphs(const Case& c, const Tensors& inputs,
                             const Interpret& interpret_one) const override;
  Data default_data(const Case& c, const Graph& graph, const GraphTensor& input) const override;
};

}  // namespace dnnrepro
