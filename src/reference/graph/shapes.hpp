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

// For the kinds of node.
std::string described(const GraphTensor& tensor);  // "x [2, 8]"
Ints broadcast_shape(const Graph& graph, const Strings& names);
void require_same_rank(const GraphTensor& a, const GraphTensor& b);
void require_shape(const GraphTensor& tensor, const Ints& shape);
// Those of the ports that the node has must hold one length for each sample.
void require_lengths(const Graph& graph, const Node& node, const Strings& ports);
// The tensor at the port, or the node's output if it has no such port. A gradient stands in for its tensor
// so.
const GraphTensor& at_port_or_out(const Graph& graph, const Node& node, const std::string& port);
// Of the node's inputs, the elements that other nodes compute.
double computed_elements(const Graph& graph, const Node& node);
// The sizes that a window's positions have along each spatial axis of `input`.
Ints window_positions(const Node& node, const Ints& input, const Ints& window);

}  // namespace dnnrepro
