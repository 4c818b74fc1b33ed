// Decodes any operation graph, and computes it with the interpreter.
#include <ranges>

#include "stand_in/backend.hpp"
// The API's declarations come first, to be exported.
#include "reference/graph/graph_yaml.hpp"
#include "reference/graph/interpreter.hpp"
#include "reference/graph/packed_bits.hpp"
#include "reference/graph/shapes.hpp"
#include "stand_in/attention.hpp"
#include "stand_in/device.hpp"

namespace dnnrepro::stand_in {
namespace {

using Role = GraphTensor::Role;

constexpr auto kOverriddenIds = static_cast<cudnnBackendAttributeName_t>(1010);
constexpr auto kOverridingShapes = static_cast<cudnnBackendAttributeName_t>(1011);
constexpr auto kOverridingStrides = static_cast<cudnnBackendAttributeName_t>(1012);

// Unsigned bytes are a block mask's bits.
DType type_of(const BackendObject& tensor) {
  const int64_t type = tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE);
  return type == CUDNN_DATA_UINT8 ? DType::i8 : dtype_named(data_types().word_for(std::to_string(type)));
}

class Decoder {
 public:
  Decoder(const BackendObject& operations, const BackendObject& pack) : pack_(pack) {
    std::vector<Node> nodes;
    add_nodes(operations, nodes);
    for (const size_t i : running_order(nodes)) graph.nodes.push_back(nodes[i]);
    require(graph.nodes.size() == nodes.size(), "a graph without cycles");
    for (const Node& each : graph.nodes) {
      if (pack_.numbers.contains(kOverriddenIds)) resize_virtual_result(each);
      check_node(graph, each);
    }
  }

  void rename(const std::string& from, const std::string& to) {
    auto entry = pointers.extract(from);
    graph.rename(std::string(from), to);
    entry.key() = to;
    pointers.insert(std::move(entry));
  }

  Graph graph;
  std::map<std::string, void*> pointers;

 private:
  // The pack has kept the first word of its caller's vector, which points to that vector's elements.
  void override_shape(int64_t id, GraphTensor& tensor) const {
    if (!pack_.numbers.contains(kOverriddenIds) || !contains(pack_.list(kOverriddenIds), id)) return;
    const Ints& ids = pack_.list(kOverriddenIds);
    const auto place = std::ranges::find(ids, id) - ids.begin();
    tensor.shape = std::bit_cast<const Ints*>(pack_.number(kOverridingShapes))[place];
    tensor.strides = std::bit_cast<const Ints*>(pack_.number(kOverridingStrides))[place];
  }

  void resize_virtual_result(const Node& node) {
    GraphTensor& out = graph.at(node["out"]);
    Ints shape = node.kind->shape(graph, node, "out");
    if (shape.empty() && node.is("scores")) {
      const Node& attention = *std::ranges::find(graph.nodes, "attention", &Node::label);
      shape = graph[node["q"]].shape;
      shape[3] = graph[attention["k_pages"]].shape[2] * graph[node["k"]].shape[2];
    }
    if (out.role != Role::passing || shape.empty()) return;
    out.strides = dense_strides(shape);
    out.shape = std::move(shape);
  }

  void add_nodes(const BackendObject& operations, std::vector<Node>& nodes) {
    for (const auto& operation : operations.children.at(CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
      Node made = node(*operation);
      if (operation->children.contains(kSubgraph)) {
        add_nodes(operation->child(kSubgraph), nodes);
        nodes.push_back({&node_kind("scores"),
                         {{"q", made["q"]},
                          {"k", made["k"]},
                          {"out", fmt::format("uid{}", operation->number(kSubgraphInput))}}});
        made.ports["scores"] = fmt::format("uid{}", operation->number(kSubgraphOutput));
      }
      if (operation->children.contains(kInnerSoftmax)) {
        Node softmax = node(operation->child(kInnerSoftmax));
        std::erase_if(graph.tensors, [&](const GraphTensor& t) {
          return t.name == softmax["x"] || t.name == softmax["out"];
        });
        softmax.ports.erase("x");
        made.ports.merge(softmax.ports);
        made.settings.merge(softmax.settings);
      }
      nodes.push_back(made);
    }
  }

  Node node(const BackendObject& operation) {
    const NodeKind* kind = &kind_of(operation);
    Node made{kind};
    for (const Setting& setting : kind->settings) {
      if (const std::optional<Value> value = given_setting(operation, setting))
        made.set(setting.name, *value);
    }
    for (const Port& port : kind->ports) {
      if (port.is_required() ||
          (operation.children.contains(name_in(port.attribute)) && kind->applies(made, port)))
        made.ports[port.name] = tensor(operation.child(name_in(port.attribute)), port.is_output());
    }
    return made;
  }

  std::string tensor(const BackendObject& described, bool written) {
    const int64_t id = described.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    std::string name = fmt::format("uid{}", id);
    if (graph.find(name) == nullptr) {
      GraphTensor made{name,
                       described.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL)    ? Role::passing
                       : described.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE) ? Role::constant
                                                                       : Role::input,
                       type_of(described), described.list(CUDNN_ATTR_TENSOR_DIMENSIONS),
                       described.list(CUDNN_ATTR_TENSOR_STRIDES)};
      if (described.children.contains(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC))
        made.offsets = tensor(described.child(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC), false);
      if (described.numbers.contains(kOffsetMultiplier))
        made.offset_multiplier = described.number(kOffsetMultiplier);
      override_shape(id, made);
      if (made.role != Role::passing)
        pointers[name] = memory_of(
            id, made.role == Role::constant ? 1 : described.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT));
      if (made.role == Role::constant || (made.role == Role::input && is_index(made.type) && !written))
        made.values = Tensor(made.type, graph.layout_of(made), pointers[name]).values();
      graph.tensors.push_back(made);
    }
    if (written && graph[name].role == Role::input) graph.at(name).role = Role::output;
    return name;
  }

  void* memory_of(int64_t id, int64_t alignment) const {
    const Ints& ids = pack_.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    require(contains(ids, id), "a pointer for each tensor");
    const int64_t address =
        pack_.list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(std::ranges::find(ids, id) - ids.begin());
    require(address % alignment == 0, "the alignment that it was promised");
    return std::bit_cast<void*>(address);
  }

  const BackendObject& pack_;
};

// Names the tensors as a `conv` case does.
Case as_convolution(Decoder& decoded) {
  const Node node = decoded.graph.nodes[0];
  const std::string output = node.is("conv") ? "y" : node.label().substr(5);
  const GraphTensor x = decoded.graph[node[node.has("x") ? "x" : "out"]];
  const Ints filters = decoded.graph[node[node.has("weight") ? "weight" : "out"]].shape;
  for (const auto& [port, name] : node.ports) decoded.rename(name, port == "out" ? output : port);
  Case c = case_for("conv", x.type,
                    {{"shape", x.shape},
                     {"filters", filters[0]},
                     {"kernel", Ints(filters.begin() + 2, filters.end())},
                     {"groups", x.shape[1] / filters[1]},
                     {"layout", x.strides == dense_strides(x.shape) ? "nchw" : "nhwc"},
                     {"only", output}});
  for (const char* key : {"stride", "padding", "post_padding", "dilation"}) c.params[key] = node.setting(key);
  return c;
}

// Rules match a graph by its type alone. Its last output is called y.
Case as_graph(Decoder& decoded) {
  DType type = DType::f32;
  for (const GraphTensor& tensor : decoded.graph.tensors | std::views::reverse) {
    if (tensor.role == Role::input && is_real(tensor.type) && size_of(tensor.type) > 1) type = tensor.type;
  }
  const std::string last = decoded.graph.nodes.back()["out"];
  if (decoded.pointers.contains(last)) decoded.rename(last, "y");
  return case_for("graph", type, graph_params(decoded.graph, type));
}

Outputs interpreted(const Graph& graph, const Tensors& inputs) {
  Outputs outputs;
  for (const Expected& expected : interpret(graph, inputs, {})) {
    Reals noise(stored_layout(graph, graph[expected.name]).count());
    Reals& values = outputs[expected.name].values = Reals(noise.size());
    expected.fill(0, values, noise);
  }
  return outputs;
}

}  // namespace

Job graph_job(const BackendObject& graph, const BackendObject& pack, int64_t engine) {
  Decoder decoded(graph, pack);
  const Node& first = decoded.graph.nodes[0];
  const bool convolves =
      decoded.graph.nodes.size() == 1 && decoded.graph.tensors.size() == 3 &&
      first.kind->name.starts_with("conv") &&
      contains(Strings{"f16", "bf16", "f32", "f64"}, name_of(decoded.graph[first.inputs()[0]].type));
  const std::map<std::string, std::string> names = attention_names(decoded.graph);
  for (const auto& [from, to] : names) decoded.rename(from, to);
  Case c = convolves       ? as_convolution(decoded)
           : names.empty() ? as_graph(decoded)
                           : as_attention(decoded.graph);
  c.params["engine"] = engine;
  Job job("cudnnBackendExecute", c);
  for (const GraphTensor& tensor : decoded.graph.tensors) {
    if (!tensor.in_memory()) continue;
    const Tensor memory(stored_type(tensor), stored_layout(decoded.graph, tensor),
                        decoded.pointers.at(tensor.name));
    if (memory.layout().extent() > 0 &&
        !is_device_memory(memory.memory(), memory.layout().extent() * size_of(tensor.type)))
      job.strayed = true;
    (tensor.role == Role::input ? job.inputs : job.outputs).emplace(tensor.name, memory);
  }
  if (convolves) job.linear_in = job.inputs.contains("weight") ? "weight" : "dy";
  job.evaluate = [own = decoded.graph, attends = !names.empty()](const Job& self) {
    if (!attends) return interpreted(own, self.inputs);
    Job mistaken = self;
    const Graph changed = with_attention_mistakes(own, mistaken);
    return with_empty_rows_zeroed(interpreted(changed, mistaken.inputs), self.inputs);
  };
  return job;
}

}  // namespace dnnrepro::stand_in
