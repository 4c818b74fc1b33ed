#pragma once

#include "base/budget.hpp"
#include "reference/graph/computation.hpp"

namespace dnnrepro {

struct Interpretation {
  std::optional<EngineNotes> engine{};  // how the GPU computed; nothing if only the values are wanted
  bool inputs_are_finite = false;       // saves looking through them
  bool wide = false;                    // the noise is that of any legitimate arithmetic
};

// Its value and its variance, and the copies that a matrix product makes of them.
constexpr double kBytesOfATileElement = 5 * sizeof(double);

// Whether a reduction's few results should be kept, since each tile that uses them would compute them again.
bool is_worth_keeping(const Graph& graph, const Node& node);

// For the tiles that all threads are computing, so that huge ones take turns.
Budget& tile_budget();

// Computes any box of any tensor of a graph in float64, from just the boxes that it depends on. So a passing
// tensor, such as attention's scores, is never whole in memory. Any thread may call it.
class Evaluator {
 public:
  // The tiles that one piece of work has computed so far.
  using Memo = std::map<std::pair<size_t, Box>, SharedTile>;

  // `tensors` holds each input under its home. A random node's output that it holds too is taken as drawn.
  Evaluator(const Graph& graph, const Tensors& tensors, const Interpretation& how);

  const Graph& graph() const { return graph_; }
  SharedTile evaluate(const std::string& tensor, const Box& box, Memo& memo) const;  // as large as the box
  // Why a tensor has no reference; empty if it has one.
  const std::string& lack(const std::string& tensor) const { return sources_[number_of(tensor)].lack; }

  // A tile's shape such that the work on it fits a cache. Tiles of it are runs in logical order.
  Ints tile_shape(const std::string& tensor) const;
  // Roughly the multiply-adds that a box costs.
  double cost(const std::string& tensor, const Box& box) const { return effort(tensor, box).cost(); }
  // Roughly the memory that computing it takes.
  double bytes(const std::string& tensor, const Box& box) const {
    return kBytesOfATileElement * effort(tensor, box).elements;
  }
  // Computes all of some tensors, which differ in their last axis at most, on every core.
  std::vector<WholeTensor> compute_whole(const Strings& tensors) const;

 private:
  // Where a tensor's values come from: memory, or a node.
  struct Source {
    std::optional<WholeTensor> stored{};
    MadeComputation computation{};
    bool rounds = false;  // its type is narrower than the values that come from there
    std::string lack{};
    bool is_shared = false;       // more than one place reads it
    bool is_from_memory = false;  // an input, perhaps reshaped
  };
  struct Effort {
    double elements = 0;
    double products = 0;

    double cost() const { return 8 * elements + products; }
  };

  size_t number_of(const std::string& tensor) const { return numbers_.at(tensor); }
  void bind(const GraphTensor& tensor, const Tensors& tensors, bool finite);
  void prepare(const Node& node, const EngineNotes& engine);
  WholeTensor whole(const std::string& tensor);
  SharedTile tile_of(size_t number, const Box& box, Memo& memo) const;
  Effort effort(const std::string& tensor, const Box& box) const;

  Graph graph_;
  bool noisy_;
  bool wide_;
  std::map<std::string, size_t> numbers_;
  std::vector<Source> sources_;
};

}  // namespace dnnrepro
