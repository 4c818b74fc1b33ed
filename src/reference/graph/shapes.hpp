#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// What one of a node's outputs is unless something says otherwise, as a passing tensor. Its shape is empty
// where that does not follow from the node's inputs. Throws InputError for inputs that do not fit together.
GraphTensor implied_output(const Graph& graph, const Node& node, const std::string& port);

// Throws InputError unless the node's ports, settings and shapes make sense. What cuDNN merely refuses is
// valid.
void check_node(const Graph& graph, const Node& node);
void check_tensor(const Graph& graph, const GraphTensor& tensor);

// The order in which the nodes can run, which is theirs where that will do. If some nodes wait for each
// other, it is shorter than the list.
std::vector<size_t> running_order(const std::vector<Node>& nodes);

// The output's axis for each of the input's, if the reshape only reorders them; -1 for an axis of size 1.
std::optional<Ints> reordered_axes(const GraphTensor& from, const GraphTensor& to);

// The sizes that a window's positions have along each spatial axis of `input`.
Ints window_positions(const Node& node, const Ints& input, const Ints& window);

size_t pointwise_operands(const std::string& mode);

}  // namespace dnnrepro
