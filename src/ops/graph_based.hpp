#pragma once

#include "ops/op.hpp"
#include "reference/graph/logged.hpp"
#include "reference/graph/lower.hpp"

namespace dnnrepro {

// One graph in a script on cudnn-frontend's Python API. There the tensor `x` is the variable `x_`.
struct FrontendGraph {
  std::string name;
  EngineChoice engine{};
  std::vector<GraphTensor> tensors{};  // those in memory
  Strings lines{};                     // that add the nodes to `graph`
};

struct FrontendBody {
  std::vector<FrontendGraph> graphs{};
  std::string prefix{};    // of every tensor's variables, where users choose the names
  std::string obstacle{};  // if set, why no such script would reach the case
};

// An op of the graph API. It describes its graphs, and its plan and its reference follow from them.
class GraphBasedOp : public Op {
 public:
  using Op::Op;

  // In the order in which they run.
  virtual std::vector<GraphCall> graphs(const Case& c) const = 0;
  // A program's graph as a call of this op, if it is one of those above. May throw InputError to say no.
  virtual std::optional<CallReading> recognise(const LoggedGraph& /*logged*/) const { return {}; }
  // By default a call for each node.
  virtual FrontendBody frontend(const Case& c) const;

  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const final;
  Reference wide_reference(const Case& c, const Tensors& inputs) const final;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Work work(const Case& c) const override;
  // The tensors that the graphs keep in memory. What one graph writes and the next reads is an output.
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void respell(Case& c) const override;
  Misuse misuse(const Case& c) const override;
  bool deterministic(const Case& c, const Readbacks& readbacks) const override;
  // With `engine: all` or `offered`, each engine of the last graph.
  std::vector<Case> variants(const Case& c, const Readbacks& readbacks) const override;
  Readbacks most_lenient_readbacks(const Case& c) const override;
  std::string describe(const Readbacks& readbacks) const override;

 protected:
  virtual Data default_data(const Case& c, const Graph& graph, const GraphTensor& input) const = 0;
  using Interpret = std::function<Reference(const GraphCall&, const Tensors&)>;
  // By default each graph is interpreted on its own.
  virtual Reference interpret_graphs(const Case& c, const Tensors& inputs,
                                     const Interpret& interpret_one) const;
};

Data listed_values(const GraphTensor& tensor);

Param engine_param();
// Adds `engine`, `knobs` and `reused_plan`.
std::vector<Param> with_engine_params(std::vector<Param> params);
EngineChoice engine_choice(const Case& c);  // throws KeyError
Value knobs_value(const Knobs& knobs);
bool tries_many_engines(const Case& c);
// The case pinned to each of the engines that it asks to try for one of its graphs. Their IDs start with
// `id`.
std::vector<Case> with_each_engine(const Case& c, const Readbacks& readbacks, const std::string& graph,
                                   const std::string& id);

}  // namespace dnnrepro
