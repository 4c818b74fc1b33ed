#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// Builds a graph so that the code reads like the formula. Each method returns the name of the tensor that it
// makes.
class GraphBuilder {
 public:
  using Name = std::string;
  using Ports = std::map<std::string, std::string>;
  using Settings = std::map<std::string, Value>;

  GraphBuilder() = default;
  explicit GraphBuilder(Graph start) : graph_(std::move(start)) {}

  Graph& graph() { return graph_; }

  Name fresh_name();
  // A tensor that is already there stays as it is.
  Name add(GraphTensor tensor);
  Name constant(double value, size_t rank, DType type = DType::f32);

  // Ports with empty names are left out. `shape` is for a node that does not imply one.
  Name node(const std::string& kind, Ports ports, const Settings& settings = {}, const Ints& shape = {});
  Name pointwise(const std::string& mode, const Name& a, const Name& b = {}, DType compute = DType::f32);
  Name select(const Name& condition, const Name& a, const Name& b);
  Name index(const Name& like, int64_t axis, DType compute = DType::f32);
  Name reduce(const std::string& mode, const Name& x, const Ints& shape);
  Name reduce_last(const std::string& mode, const Name& x);
  Name transpose(const Name& x);  // of the last two axes
  Name narrow(const Name& x, DType type);

  // Makes the passing tensor `x` into this one.
  Name store(const Name& x, GraphTensor stored);

 private:
  Graph graph_;
  int names_made_ = 0;
};

GraphTensor transposed(GraphTensor tensor);

}  // namespace dnnrepro
