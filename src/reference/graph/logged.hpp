#pragma once

#include <functional>

#include "base/error.hpp"
#include "base/version.hpp"
#include "model/call/call.hpp"
#include "reference/graph/graph.hpp"

namespace dnnrepro {

// A graph that a program gave to cuDNN.
struct LoggedGraph {
  Graph graph{};
  std::optional<int64_t> engine{};
  Knobs knobs{};
  std::optional<Version> cudnn{};
  std::map<std::string, Argument::Pointer> pointers{};  // to the tensors, where known
  ReadMemory memory{};  // a running program's, which holds the constants and the lengths
  Strings assumed{};    // the tensors whose numbers matter and were not given
  Strings unknown_knobs{};

  void add_knob(std::string_view enumerator, int64_t value);
};

// The text is no JSON, or does not follow the schema that we know.
class UnreadableJson : public InputError {
 public:
  using InputError::InputError;
};

// From the JSON that cuDNN 9 logs, and gives for an execution plan. Throws InputError.
// `known` may have the pointers, under the tensors' unique IDs, and the memory.
LoggedGraph graph_from_cudnn_json(std::string_view text, LoggedGraph known = {});

// Whether it recomputes a softmax from the forward pass's statistics, and makes gradients from that.
bool is_attention_backward(const Graph& graph);

// The rest serves whatever reads one of cuDNN's descriptions. All of it throws InputError.

// How a description answers for one node.
struct NodeSource {
  std::function<std::string(const Port&)> tensor;               // its name; empty if there is none
  std::function<std::optional<Value>(const Setting&)> setting;  // a word as cuDNN's name or number for it
};

const NodeKind& logged_kind(std::string_view descriptor, std::string_view pointwise_mode);
Node logged_node(const NodeKind& kind, const NodeSource& source);
DType logged_type(std::string_view enumerator);

// Takes nodes in any order, and tensors with any names whose role is input unless they are passing or
// constant. Makes a valid graph of them, with names that depend only on its structure.
void complete_graph(LoggedGraph& logged);

}  // namespace dnnrepro
