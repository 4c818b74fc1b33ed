#pragma once

#include "reference/graph/graph.hpp"
#include "reference/graph/tile.hpp"

namespace dnnrepro {

// How the interpreter computes one node's output, a box at a time.
class Computation {
 public:
  struct Need {
    std::string tensor;
    Box box;
  };

  virtual ~Computation() = default;

  // Nothing, for a node that reads whole tensors.
  virtual std::vector<Need> needs(const Box& /*box*/) const { return {}; }
  // The operands are the needs' tiles, in their order. Without `noisy`, variances are left out.
  virtual Tile compute(const Box& box, const std::vector<SharedTile>& operands, bool noisy) const = 0;
  // Roughly its multiply-adds, beyond a pass over each tile.
  virtual double cost(const Box& /*box*/) const { return 0; }
};

// A tensor that is in memory as a whole, for nodes whose windows reach anywhere.
struct WholeTensor {
  Tensor values;
  std::optional<Tensor> variances{};
  bool may_be_infinite = true;  // or NaN
};

struct NodeContext {
  const Graph& graph;
  const Node& node;
  const EngineNotes& engine;
  bool wide;
  std::function<WholeTensor(const std::string&)> whole;

  const GraphTensor& operator[](const std::string& port) const { return graph[node[port]]; }
  // For the wide limit: the narrowest type that parts of the node's sums may be kept in. No kernel sums in
  // fp8.
  std::optional<DType> type_of_parts(std::initializer_list<DType> types) const {
    if (!wide || !is_real(node.compute_type())) return std::nullopt;
    DType narrowest = node.compute_type();
    for (const DType type : types) {
      if (is_real(type) && size_of(type) > 1)
        narrowest = std::ranges::max(narrowest, type, {}, unit_roundoff);
    }
    return narrowest;
  }
};

using MadeComputation = std::unique_ptr<const Computation>;

}  // namespace dnnrepro
