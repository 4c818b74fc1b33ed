#include "reference/graph/builder.hpp"

#include "reference/graph/shapes.hpp"

namespace dnnrepro {

GraphTensor transposed(GraphTensor tensor) {
  std::iter_swap(tensor.shape.rbegin(), tensor.shape.rbegin() + 1);
  std::iter_swap(tensor.strides.rbegin(), tensor.strides.rbegin() + 1);
  return tensor;
}

GraphBuilder::Name GraphBuilder::fresh_name() {
  Name name;
  while (graph_.find(name = fmt::format("t{}", ++names_made_)) != nullptr) {
  }
  return name;
}

GraphBuilder::Name GraphBuilder::add(GraphTensor tensor) {
  if (graph_.find(tensor.name) == nullptr) graph_.tensors.push_back(tensor);
  return std::move(tensor.name);
}

GraphBuilder::Name GraphBuilder::constant(double value, size_t rank, DType type) {
  return add({fresh_name(), GraphTensor::Role::constant, type, Ints(rank, 1), Ints(rank, 1), {value}});
}

GraphBuilder::Name GraphBuilder::node(const std::string& kind, Ports ports, const Settings& settings,
                                      const Ints& shape) {
  std::erase_if(ports, [](const auto& port) { return port.second.empty(); });
  if (!ports.contains("out")) ports["out"] = fresh_name();
  Node made{&node_kind(kind), std::move(ports)};
  for (const auto& [name, value] : settings) made.set(name, value);
  if (graph_.find(made["out"]) == nullptr) {
    GraphTensor out = implied_output(graph_, made, "out");
    if (!shape.empty()) std::tie(out.shape, out.strides) = std::pair(shape, dense_strides(shape));
    add(std::move(out));
  }
  return graph_.nodes.emplace_back(std::move(made))["out"];
}

GraphBuilder::Name GraphBuilder::pointwise(const std::string& mode, const Name& a, const Name& b,
                                           DType compute) {
  return node("pointwise", {{"a", a}, {"b", b}},
              {{"mode", mode}, {"compute", std::string(name_of(compute))}});
}

GraphBuilder::Name GraphBuilder::select(const Name& condition, const Name& a, const Name& b) {
  return node("pointwise", {{"a", a}, {"b", b}, {"condition", condition}}, {{"mode", "select"}});
}

GraphBuilder::Name GraphBuilder::index(const Name& like, int64_t axis, DType compute) {
  return node("pointwise", {{"a", like}},
              {{"mode", "gen_index"}, {"axis", axis}, {"compute", std::string(name_of(compute))}});
}

GraphBuilder::Name GraphBuilder::reduce(const std::string& mode, const Name& x, const Ints& shape) {
  return node("reduce", {{"x", x}}, {{"mode", mode}}, shape);
}

GraphBuilder::Name GraphBuilder::reduce_last(const std::string& mode, const Name& x) {
  Ints shape = graph_[x].shape;
  shape.back() = 1;
  return reduce(mode, x, shape);
}

GraphBuilder::Name GraphBuilder::transpose(const Name& x) {
  GraphTensor out = transposed(graph_[x]);
  out.name = fresh_name();
  out.role = GraphTensor::Role::passing;
  out.buffer.clear();
  return node("reshape", {{"x", x}, {"out", add(out)}});
}

GraphBuilder::Name GraphBuilder::narrow(const Name& x, DType type) {
  graph_.at(x).type = type;
  return x;
}

GraphBuilder::Name GraphBuilder::store(const Name& x, GraphTensor stored) {
  std::erase_if(graph_.tensors, [&](const GraphTensor& other) { return other.name == stored.name; });
  graph_.rename(Name(x), stored.name);
  GraphTensor& place = graph_.at(stored.name);
  place = std::move(stored);
  return place.name;
}

}  // namespace dnnrepro
