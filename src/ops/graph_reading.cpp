#include "ops/graph_reading.hpp"

#include "ops/graph_based.hpp"
#include "reference/graph/graph_yaml.hpp"
#include "reference/graph/shapes.hpp"
#include "reference/nodes/reshape.hpp"
#include "reference/nodes/starts.hpp"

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

// Each sample's length, and the size of the axis that those limit.
struct Lengths {
  Reals values;
  int64_t longest;
};

std::vector<Lengths> lengths_in(const Graph& graph) {
  std::vector<Lengths> all;
  for (const Node& node : graph.nodes) {
    for (const std::string port : {"rows", "columns", "depth"}) {
      if (node.has(port))
        all.push_back({graph[node[port]].values, node.kind->longest(graph, node, port).value_or(0)});
    }
    for (const std::string side : {"q", "kv"}) {
      if (node.is("attention") && (node.has(side + "_lengths") || node.has(side + "_starts")))
        all.push_back(
            {lengths_at(graph, node, side), node.kind->shape(graph, node, "kept")[side == "q" ? 2 : 3]});
    }
  }
  return all;
}

// Whether each sample has room for its length and no more. Of lengths that could be the tensor's, all must
// fit.
bool has_no_padding(const Graph& graph, const GraphTensor& tensor, const std::vector<Lengths>& all) {
  if (tensor.shape.size() != 4) return false;
  if (tensor.offsets.empty()) return tensor.count() == tensor.shape[1];  // a scale, an amax or a sink
  const size_t axis = tensor.strides[2] >= tensor.strides[3] ? 2 : 3;    // keys may be transposed
  const Ints starts = graph.layout_of(tensor).starts();
  Reals room;
  for (size_t sample = 1; sample < starts.size(); ++sample)
    room.push_back(static_cast<double>(starts[sample] - starts[sample - 1]) /
                   static_cast<double>(std::max<int64_t>(tensor.strides[axis], 1)));
  const auto may_be_its = [&](const Lengths& lengths) { return lengths.longest == tensor.shape[axis]; };
  return starts[0] == 0 && std::ranges::any_of(all, may_be_its) &&
         std::ranges::all_of(
             all, [&](const Lengths& lengths) { return !may_be_its(lengths) || lengths.values == room; });
}

bool has_padding(const Graph& graph) {
  const std::vector<Lengths> all = lengths_in(graph);
  return !all.empty() && std::ranges::any_of(graph.tensors, [&](const GraphTensor& tensor) {
    return tensor.in_memory() && is_real(tensor.type) && !has_no_padding(graph, tensor, all);
  });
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
    // Programs keep fp8's scales side by side, and a kernel reads a lone number as it lies.
    if (tensor.count() > 1 && place.address % std::max<int64_t>(tensor.alignment, 1) != 0)
      live.misplaced =
          fmt::format("the graph promises that {} is aligned to {} bytes, and its pointer is not", name,
                      tensor.alignment);
  }
  live.backward = is_attention_backward(logged.graph);
  live.padded = has_padding(logged.graph);
  // How far such a tensor reaches is not known, so none of the memory may be read.
  const auto lacks_offsets = [&](const GraphTensor& tensor) {
    return contains(logged.assumed, tensor.offsets);
  };
  if (std::ranges::any_of(logged.graph.tensors, lacks_offsets)) {
    live.inexact = "the offsets of its ragged tensors could not be read";
    live.places.clear();
  }
  if (!logged.unknown_knobs.empty())
    live.inexact = "its plan has the unknown knob " + logged.unknown_knobs[0];
  for (const Node& node : logged.graph.nodes) {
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
