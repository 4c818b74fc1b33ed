#include "reference/graph/graph.hpp"

#include <algorithm>
#include <set>

namespace dnnrepro {

bool Node::is(std::string_view kind_or_mode) const {
  return kind->name == kind_or_mode || label() == kind_or_mode;
}

std::string Node::label() const { return kind->name.starts_with("pointwise") ? word("mode") : kind->name; }

Value Node::setting(const std::string& name) const {
  if (const auto given = settings.find(name); given != settings.end()) return given->second;
  return name == "post_padding" ? setting("padding") : kind->find_setting(name)->fallback.value();
}

Ints Node::per_axis(const std::string& name, size_t axes) const {
  const Value value = setting(name);
  return std::holds_alternative<Ints>(value) ? std::get<Ints>(value) : Ints(axes, std::get<int64_t>(value));
}

void Node::set(const std::string& name, Value value) {
  const auto* list = std::get_if<Ints>(&value);
  if (list != nullptr && !list->empty() && all_equal(*list)) value = int64_t{list->front()};
  settings.erase(name);
  if (!kind->find_setting(name)->fallback || value != setting(name)) settings[name] = std::move(value);
}

DType Node::compute_type() const {
  return kind->find_setting("compute") != nullptr ? dtype_named(word("compute")) : DType::f32;
}

Strings Node::tensors_at_ports(bool of_output) const {
  Strings names;
  for (const Port& port : kind->ports) {
    if (port.is_output() == of_output && has(port.name)) names.push_back(ports.at(port.name));
  }
  return names;
}

const GraphTensor& Graph::operator[](std::string_view name) const {
  const GraphTensor* tensor = find(name);
  if (tensor == nullptr) throw std::logic_error("the graph has no tensor " + std::string(name));
  return *tensor;
}

GraphTensor& Graph::at(std::string_view name) { return tensors[&(*this)[name] - tensors.data()]; }

const Node* Graph::producer(std::string_view tensor) const {
  return first_where(nodes, [&](const Node& node) { return contains(node.outputs(), tensor); });
}

std::vector<const Node*> Graph::consumers(std::string_view tensor) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes) {
    if (contains(node.inputs(), tensor)) found.push_back(&node);
  }
  return found;
}

std::vector<const Node*> Graph::subgraph_of(const Node& attention) const {
  std::vector<const Node*> found;
  Strings wanted{attention.at_or_none("scores")};
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs(),
                             [&](const std::string& name) { return contains(wanted, name); }))
      continue;
    found.insert(found.begin(), &*node);
    if (!node->is("scores")) append(wanted, node->inputs());
  }
  return found;
}

bool Graph::is_drawn(const std::string& tensor) const {
  const Node* maker = producer(tensor);
  return maker != nullptr && (maker->is("random") || maker->at_or_none("kept") == tensor);
}

bool Graph::is_block_mask(const std::string& tensor) const {
  return std::ranges::any_of(nodes,
                             [&](const Node& node) { return node.at_or_none("block_mask") == tensor; });
}

Layout Graph::layout_of(const GraphTensor& tensor) const {
  if (tensor.offsets.empty()) return {tensor.shape, tensor.strides};
  Ints starts;
  for (const double offset : (*this)[tensor.offsets].values)
    starts.push_back(checked_product(static_cast<int64_t>(offset), tensor.offset_multiplier));
  return Layout::ragged(tensor.shape, tensor.strides, std::move(starts));
}

void Graph::prune() {
  std::set<std::string> needed;
  for (const GraphTensor& tensor : tensors) {
    if (tensor.role == GraphTensor::Role::output) needed.insert(tensor.name);
  }
  std::vector<Node> kept;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs(), [&](const std::string& name) { return needed.contains(name); }))
      continue;
    for (const auto& [port, name] : node->ports) needed.insert({name, (*this)[name].offsets});
    kept.insert(kept.begin(), *node);
  }
  nodes = std::move(kept);
  std::erase_if(tensors, [&](const GraphTensor& tensor) { return !needed.contains(tensor.name); });
}

void Graph::rename(const std::string& from, const std::string& to) {
  for (GraphTensor& tensor : tensors) {
    for (std::string* name : {&tensor.name, &tensor.offsets}) {
      if (*name == from) *name = to;
    }
  }
  for (Node& node : nodes) {
    for (auto& [port, name] : node.ports) {
      if (name == from) name = to;
    }
  }
}

DType source_type(const Graph& graph, const std::string& tensor) {
  const Node* node = graph.producer(tensor);
  const DType own = graph[tensor].type;
  return node != nullptr && node->is("reshape")
             ? std::ranges::max(own, source_type(graph, (*node)["x"]), {}, unit_roundoff)
             : own;
}

}  // namespace dnnrepro
