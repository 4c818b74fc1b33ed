#include "reference/graph/graph_yaml.hpp"

#include "model/case/flow.hpp"

namespace dnnrepro {
namespace {

std::string numbers_text(const Reals& values) {
  return value_text(map_each(values, [](double value) { return fmt::format("{:.0f}", value); }));
}

// Empty if the reader infers all of it.
std::string tensor_text(const Graph& graph, const GraphTensor& tensor, DType usual_type) {
  using Role = GraphTensor::Role;
  const GraphTensor usual = usual_tensor(graph, tensor.name, usual_type, tensor.role);
  const bool is_constant = tensor.role == Role::constant;
  const auto has_its_rank = [&](const std::string& name) {
    return graph[name].role != Role::constant && graph[name].shape.size() == tensor.shape.size();
  };
  const auto fits = [&](const std::string& name) { return graph[name].shape.size() <= tensor.shape.size(); };
  const Strings neighbours = is_constant ? graph.consumers(tensor.name).at(0)->inputs() : Strings();
  const bool implied =
      is_constant ? std::ranges::any_of(neighbours, has_its_rank) && std::ranges::all_of(neighbours, fits)
                  : usual.shape == tensor.shape;
  Fields fields;
  if (is_constant) fields.emplace_back("value", value_text(tensor.values[0]));
  if (!implied) fields.emplace_back("shape", value_text(tensor.shape));
  if (tensor.type != usual.type) fields.emplace_back("dtype", name_of(tensor.type));
  if (!is_constant && tensor.strides != (implied ? usual.strides : dense_strides(tensor.shape))) {
    if (tensor.shape.size() > 2 && tensor.strides == channels_last_strides(tensor.shape)) {
      fields.emplace_back("layout", "nhwc");
    } else {
      fields.emplace_back("strides", value_text(tensor.strides));
    }
  }
  if (!is_constant && tensor.role != usual_tensor(graph, tensor.name, usual_type, std::nullopt).role)
    fields.emplace_back(tensor.role == Role::output    ? "output"
                        : tensor.role == Role::scratch ? "scratch"
                                                       : "virtual",
                        "true");
  if (!is_constant && !tensor.values.empty()) fields.emplace_back("values", numbers_text(tensor.values));
  if (!tensor.offsets.empty()) fields.emplace_back("offsets", tensor.offsets);
  if (tensor.offset_multiplier != 1)
    fields.emplace_back("offset_multiplier", value_text(tensor.offset_multiplier));
  if (tensor.in_memory() && tensor.alignment != usual.alignment)
    fields.emplace_back("alignment", value_text(tensor.alignment));
  if (fields.size() == 1 && (fields[0].first == "shape" || is_constant)) return fields[0].second;
  return fields.empty() ? "" : flow_map(fields);
}

std::string node_text(const Node& node) {
  Fields fields{{"op", node.label()}};
  for (const Port& port : node.kind->ports) {
    if (node.has(port.name)) fields.emplace_back(port.name, yaml_text(node[port.name]));
  }
  for (const Setting& setting : node.kind->settings) {
    if (node.settings.contains(setting.name) &&
        !(setting.name == "mode" && node.kind->name.starts_with("pointwise")))
      fields.emplace_back(setting.name, value_text(node.setting(setting.name)));
  }
  return flow_map(fields);
}

}  // namespace

std::map<std::string, Value> graph_params(const Graph& graph, DType usual_type) {
  Strings used;  // in the order of first use, which is the reader's
  Strings nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(node_text(node));
    for (const Strings& names : {node.inputs(), node.outputs()}) {
      for (const std::string& name : names) {
        for (const std::string& each : {graph[name].offsets, name}) {
          if (!each.empty() && !contains(used, each)) used.push_back(each);
        }
      }
    }
  }
  Fields tensors;
  for (const std::string& name : used) {
    if (std::string text = tensor_text(graph, graph[name], usual_type); !text.empty())
      tensors.emplace_back(yaml_text(name), std::move(text));
  }
  return {{"tensors", Tree::parse(flow_map(tensors))}, {"nodes", Tree::parse(value_text(nodes))}};
}

}  // namespace dnnrepro
