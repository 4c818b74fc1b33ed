#include "ops/graph_reading.hpp"

#include "ops/graph_based.hpp"
#include "reference/graph/graph_yaml.hpp"
#include "reference/graph/shapes.hpp"
#include "reference/nodes/reshape.hpp"

namespace dnnrepro {
namespace {

// The type of the largest real tensor in memory, which a case can then leave unsaid.
DType usual_type_of(const Graph& graph) {
  const GraphTensor* largest = nullptr;
  for (const GraphTensor& tensor : graph.tensors) {
    const bool eligible = tensor.in_memory() && is_real(tensor.type) && size_of(tensor.type) > 1;
    if (eligible && (largest == nullptr || tensor.count() > largest->count())) largest = &tensor;
  }
  return largest != nullptr ? largest->type : DType::f32;
}

CallReading read_as_bare_graph(const LoggedGraph& logged) {
  const DType type = usual_type_of(logged.graph);
  CallReading reading{.op = "graph", .part = "the graph", .params = graph_params(logged.graph, type)};
  reading.params["dtype"] = std::string(name_of(type));
  if (!logged.assumed.empty()) {
    reading.notes.push_back(
        fmt::format("Assumed: the numbers in {}, since the log does not hold them.", join(logged.assumed)));
  }
  std::map<std::string, std::string> names;
  for (const GraphTensor& tensor : logged.graph.tensors) names[tensor.name] = tensor.name;
  place_graph_tensors(reading, logged, names);
  const auto has_softmax = [](const Node& node) {
    return node.is("exp") || node.is("softmax") || node.is("attention");
  };
  if (reading.live && std::ranges::any_of(logged.graph.nodes, has_softmax)) {
    for (const auto& [name, place] : reading.live->places) reading.live->masks.push_back(name);
  }
  return reading;
}

CallReading read_as_best_op(const LoggedGraph& logged) {
  for (const Schema* schema : all_ops()) {
    const auto* op = dynamic_cast<const GraphBasedOp*>(schema);
    if (op == nullptr) continue;
    try {
      if (std::optional<CallReading> reading = op->recognise(logged)) return std::move(*reading);
    } catch (const InputError&) {
      continue;  // the op's parameters cannot express this graph
    }
  }
  return read_as_bare_graph(logged);
}

}  // namespace

void place_graph_tensors(CallReading& reading, const LoggedGraph& logged,
                         const std::map<std::string, std::string>& their_names) {
  if (!logged.memory) return;
  LiveTensors& live = reading.live.emplace();
  for (const auto& [name, theirs] : their_names) {
    const GraphTensor& tensor = logged.graph[theirs];
    if (!tensor.in_memory() || !logged.pointers.contains(theirs)) continue;
    const Argument::Pointer& place = live.places.emplace(name, logged.pointers.at(theirs)).first->second;
    if (place.address % std::max<int64_t>(tensor.alignment, 1) != 0)
      live.misplaced =
          fmt::format("the graph promises that {} is aligned to {} bytes, and its pointer is not", name,
                      tensor.alignment);
  }
  live.backward = is_attention_backward(logged.graph);
  if (!logged.unknown_knobs.empty())
    live.inexact = "its plan has the unknown knob " + logged.unknown_knobs[0];
  for (const Node& node : logged.graph.nodes) {
    for (const char* port : {"rows", "columns", "depth", "q_lengths"})
      live.padded = live.padded || node.has(port);
    // In an attention cuDNN takes every reshape for a transposition, whatever its strides say.
    if (live.backward && node.is("reshape") && !reordered_axes(logged.graph, node))
      live.inexact = "it has a reshape whose meaning is not clear";
    const auto is_assumed = [&](const auto& port) {
      return port.first != "seed" && port.first != "offset" && contains(logged.assumed, port.second);
    };
    if (std::ranges::any_of(node.ports, is_assumed))
      live.inexact = "some of its constants or lengths could not be read";
  }
}

CallReading read_graph_call(const Call& call, const std::function<LoggedGraph()>& read) {
  try {
    const LoggedGraph logged = read();
    CallReading reading = read_as_best_op(logged);
    reading.name = call.function;
    reading.engine = logged.engine;
    if (!logged.knobs.empty()) reading.engine_params["knobs"] = knobs_value(logged.knobs);
    for (const std::string& knob : logged.unknown_knobs)
      reading.notes.push_back(fmt::format("Its plan had the unknown knob {}, which is left out.", knob));
    return reading;
  } catch (const UnreadableJson&) {
    throw IncompleteCall{};
  } catch (const InputError& error) {
    throw UncoveredCall{error.what()};
  }
}

}  // namespace dnnrepro
