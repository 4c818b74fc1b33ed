#include "ops/graph_reading.hpp"

namespace dnnrepro {
namespace {

// A node's own field, or one of its part, such as its convolution descriptor.
const Argument* node_field(const Argument& operation, std::string_view name) {
  if (const Argument* field = operation.find(name)) return field;
  for (const Argument& part : operation.fields) {
    const Argument* field = part.holds<Argument::Descriptor>() ? part.find(name) : nullptr;
    if (field != nullptr) return field;
  }
  return nullptr;
}

std::optional<Value> node_setting(const Argument& operation, const Setting& setting) {
  for (const std::string& name : split(setting.logged, ' ')) {
    const Argument* field = node_field(operation, name);
    if (field == nullptr) continue;
    if (field->is_null()) reject("a null {}", setting.name);
    if (field->holds<bool>()) return field->flag();
    if (field->holds<int64_t>()) return field->integer();
    if (field->holds<double>()) return field->real();
    if (field->holds<Argument::List>()) return field->integers();
    return field->enumerator();
  }
  return {};
}

// cuDNN prints a port that is not in use as a null pointer, or as a tensor of -1 axes.
bool is_unused_port(const Argument& field) {
  const Argument* rank = field.find("nbDims");
  return field.is_null() || (rank != nullptr && rank->integer() <= 0);
}

GraphTensor described_tensor(const Argument& field, std::string name) {
  const Argument::TensorDescriptor& described = field.tensor();
  const auto is = [&](std::string_view flag) { return field.find(flag) != nullptr && field[flag].flag(); };
  GraphTensor tensor{std::move(name), GraphTensor::Role::input, logged_type(described.dtype), described.shape,
                     described.strides};
  // PyTorch gives a ragged tensor this stride, and the text says nothing of its offsets.
  if (is("isRagged") || (!tensor.strides.empty() && tensor.strides[0] == INT32_MAX))
    reject("a ragged tensor whose offsets the log leaves out");
  if (const Argument* alignment = field.find("alignmentInBytes")) tensor.alignment = alignment->integer();
  if (is("isVirtual")) {
    tensor.role = GraphTensor::Role::passing;
  } else if (is("isByVal")) {
    tensor.role = GraphTensor::Role::constant;
    if (const Argument* value = field.find("value")) tensor.values = {value->real()};
  }
  return tensor;
}

int64_t tensors_in(const Argument& descriptor) {
  int64_t count = 0;
  for (const Argument& field : descriptor.fields)
    count += field.holds<Argument::TensorDescriptor>() ? 1 : tensors_in(field);
  return count;
}

// Tensors are told apart by their unique IDs. An older call has none, and no tensor twice.
void add_operation(Graph& graph, const Argument& operation, const NodeKind& kind, bool by_id) {
  const auto tensor = [&](const Port& port) -> std::string {
    const Argument* field = port.logged.empty() ? nullptr : operation.find(port.logged);
    if (field == nullptr || is_unused_port(*field)) return {};
    GraphTensor found =
        described_tensor(*field, by_id ? std::to_string((*field)["uid"].integer()) : port.name);
    if (graph.find(found.name) == nullptr) graph.tensors.push_back(found);
    return found.name;
  };
  const auto setting = [&](const Setting& wanted) { return node_setting(operation, wanted); };
  graph.nodes.push_back(logged_node(kind, {tensor, setting}));
  if (tensors_in(operation) > std::ssize(graph.nodes.back().ports))
    reject("a graph with a tensor whose use is unknown");
  if (const Argument* first = operation.find("subgraphInputUid"); first != nullptr && first->integer() >= 0)
    reject("a graph with a subgraph that the log leaves out");
}

void note_address(LoggedGraph& logged, const std::string& tensor, const Argument* pointer) {
  if (pointer != nullptr && pointer->holds<Argument::Pointer>())
    logged.pointers.emplace(tensor, std::get<Argument::Pointer>(pointer->value));
}

}  // namespace

LoggedGraph graph_from_descriptor(const Argument& graph, const Argument* variant_pack) {
  LoggedGraph logged;
  for (const Argument& operation : graph.fields) {
    if (!operation.type.starts_with("CUDNN_BACKEND_OPERATION_")) continue;
    const Argument* mode = node_field(operation, "mode");
    const bool named = mode != nullptr && mode->holds<Argument::Enumerator>();
    add_operation(logged.graph, operation, logged_kind(operation.type, named ? mode->enumerator() : ""),
                  true);
  }
  if (variant_pack != nullptr) {
    for (const GraphTensor& tensor : logged.graph.tensors)
      note_address(logged, tensor.name, variant_pack->find("Uid=" + tensor.name));
  }
  complete_graph(logged);
  return logged;
}

LoggedGraph graph_from_plan(const Call& call) {
  const Argument* json = call.arguments.find("planJson");
  if (json == nullptr) reject("a plan that cuDNN does not describe");
  LoggedGraph known{.memory = call.memory};
  for (const Argument& pointer : call.arguments["variantPack"].fields)
    note_address(known, replace_all(pointer.name, "Uid=", ""), &pointer);
  return graph_from_cudnn_json(json->text(), std::move(known));
}

LoggedGraph graph_from_older_call(const Call& call, const NodeKind& kind) {
  LoggedGraph logged;
  add_operation(logged.graph, call.arguments, kind, false);
  logged.memory = call.memory;
  for (const Port& port : kind.ports)
    note_address(logged, port.name, call.arguments.find(replace_all(port.logged, "Desc", "Data")));
  complete_graph(logged);
  return logged;
}

}  // namespace dnnrepro
