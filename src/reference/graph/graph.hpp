#pragma once

#include "model/plan/engine.hpp"
#include "reference/graph/node_kind.hpp"

namespace dnnrepro {

// Limits on one graph. The manual states them.
inline constexpr size_t kMaxGraphNodes = 256;
inline constexpr size_t kMaxGraphRank = 8;

struct GraphTensor {
  enum class Role {
    input,
    output,
    passing,   // cuDNN's "virtual": it goes from one node to the next, and is never in memory
    constant,  // cuDNN's "by value": one number, on the host
    scratch,   // memory for cuDNN's own use
  };

  std::string name;
  Role role = Role::input;
  DType type = DType::f32;
  Ints shape{};
  Ints strides{};
  Reals values{};         // a constant's number, or the elements of a tensor of lengths, offsets or seeds
  std::string offsets{};  // for a ragged tensor, the one that says where each sample starts
  int64_t alignment = 16;
  std::string buffer{};           // the case's tensor that holds it, if that has another name
  int64_t offset_multiplier = 1;  // how many elements each unit of its offsets stands for

  bool operator==(const GraphTensor&) const = default;

  const std::string& home() const { return buffer.empty() ? name : buffer; }
  bool in_memory() const { return role == Role::input || role == Role::output; }
  int64_t count() const { return element_count(shape); }
};

struct Node {
  const NodeKind* kind = nullptr;
  std::map<std::string, std::string> ports{};  // the tensors' names
  std::map<std::string, Value> settings{};     // those that differ from their fallbacks

  bool is(std::string_view kind_or_mode) const;
  bool has(const std::string& port) const { return ports.contains(port); }
  const std::string& operator[](const std::string& port) const { return ports.at(port); }
  std::string at_or_none(const std::string& port) const { return has(port) ? ports.at(port) : ""; }
  Value setting(const std::string& name) const;
  bool flag(const std::string& name) const { return std::get<bool>(setting(name)); }
  std::string word(const std::string& name) const { return std::get<std::string>(setting(name)); }
  double real(const std::string& name) const { return std::get<double>(setting(name)); }
  Ints per_axis(const std::string& name, size_t axes) const;
  void set(const std::string& name, Value value);
  DType compute_type() const;
  Strings inputs() const { return tensors_at_ports(false); }
  Strings outputs() const { return tensors_at_ports(true); }
  std::string label() const;  // "mul", "reduce", as a case file names it

 private:
  Strings tensors_at_ports(bool of_output) const;
};

// cuDNN's operation graph as data. Each node comes after those that feed it.
struct Graph {
  std::vector<GraphTensor> tensors{};
  std::vector<Node> nodes{};

  const GraphTensor* find(std::string_view name) const { return find_by(tensors, &GraphTensor::name, name); }
  const GraphTensor& operator[](std::string_view name) const;
  GraphTensor& at(std::string_view name);
  const Node* producer(std::string_view tensor) const;
  std::vector<const Node*> consumers(std::string_view tensor) const;
  // The nodes that cuDNN runs inside an attention: its `scores` node, and all else that its scores come from.
  std::vector<const Node*> subgraph_of(const Node& attention) const;
  bool is_drawn(const std::string& tensor) const;  // at random, by cuDNN
  bool is_block_mask(const std::string& tensor) const;
  Layout layout_of(const GraphTensor& tensor) const;

  // Drops the nodes that lead to no output, and the tensors that nothing then names.
  void prune();
  void rename(const std::string& from, const std::string& to);
};

// The type that a tensor's values had before any reshapes.
DType source_type(const Graph& graph, const std::string& tensor);

}  // namespace dnnrepro
