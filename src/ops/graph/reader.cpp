#include "ops/graph_reading.hpp"

#include "ops/graph/graph_op.hpp"

namespace dnnrepro {
namespace {

// The plan is spelled out in each execution's record, in cuDNN 8 too.
CallReading read_execution(const Call& call) {
  return read_graph_call(call, [&] {
    if (call.memory) return graph_from_plan(call);
    const Argument& plan = call.arguments["executionPlan"];
    if (plan.fields.empty()) reject("a graph that the log does not spell out");
    const Argument& engine = plan["engcfg"]["engine"];
    // The number follows the graph, so with it the graph is all there.
    const Argument* number = engine.find("engine_id");
    if (number == nullptr && !call.whole) reject("a graph too long for its record");
    LoggedGraph logged = graph_from_descriptor(engine["opGraph"], call.arguments.find("variantPack"));
    if (number != nullptr) logged.engine = number->integer();
    if (const Argument* knobs = engine.find("knobDesc")) {
      for (const Argument& choice : knobs->fields) {
        if (choice.name.starts_with("CUDNN_KNOB_TYPE_")) logged.add_knob(choice.name, choice.integer());
      }
    }
    return logged;
  });
}

CallReading read_finalised_graph(const Call& call) {
  return read_graph_call(call, [&] {
    if (!call.whole) reject("a graph too long for its record");
    return graph_from_descriptor(call.arguments["descriptor"], nullptr);
  });
}

// cuDNN 9 adds this record for a graph that it compiles. The text before it lacks some ports and numbers.
CallReading read_graph_json(const Call& call) {
  return read_graph_call(call, [&] { return graph_from_cudnn_json(call.arguments["apiLog"].text()); });
}

// The sizes that belong to the model: weights' shapes, a linear layer's features, an attention's heads and
// their size, or else the channels. Where an input's size takes one of those places, its plans go unreported.
Ints models_sizes(const Graph& graph) {
  Ints sizes;
  for (const Node& node : graph.nodes) {
    for (const char* port : {node.is("conv_dweight") ? "out" : "weight", "scale"}) {
      if (node.has(port)) append(sizes, graph[node[port]].shape);
    }
  }
  const auto is_product = [](const Node& node) { return node.is("matmul") || node.is("attention"); };
  const Node* first = first_where(graph.nodes, is_product);
  if (first == nullptr) {
    if (!sizes.empty()) return sizes;
    const Ints& largest = std::ranges::max_element(graph.tensors, {}, &GraphTensor::count)->shape;
    return {largest.size() >= 4 ? largest[1] : largest.back()};
  }
  if (first->is("matmul") && std::ranges::count_if(graph.nodes, is_product) == 1) {
    append(sizes, Ints{graph[(*first)["a"]].shape.back(), graph[(*first)["out"]].shape.back()});
  } else {
    const Ints& queries = graph[(*first)[first->is("matmul") ? "a" : "q"]].shape;
    append(sizes, Ints{queries.size() == 4 ? queries[1] : 1, queries.back()});
  }
  return sizes;
}

}  // namespace

CallReaders GraphOp::readers() const {
  using Role = CallReader::Role;
  const auto json = [](std::string_view function, std::string_view about) {
    return CallReader{
        .function = function, .role = Role::detail, .read = read_graph_json, .detail_of = about};
  };
  CallReaders readers{{"cudnnBackendExecute", Role::compute, read_execution},
                      {"cudnnBackendPopulateCudaGraph", Role::compute, read_execution},
                      {"cudnnBackendUpdateCudaGraph", Role::compute, read_execution},
                      {"cudnnBackendFinalize", Role::preparation, read_finalised_graph,
                       "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR"},
                      json("cudnnBackendExecuteGraphVisualize", "cudnnBackendExecute"),
                      json("cudnnBackendPopulateCudaGraphGraphVisualize", "cudnnBackendPopulateCudaGraph"),
                      json("cudnnBackendFinalizeGraphVisualize", "cudnnBackendFinalize")};
  for (CallReader& reader : readers) reader.reusable = true;
  return readers;
}

Strings GraphOp::join_calls(Case& c, const JoinedCalls& calls) const {
  if (calls.failed_engine) c.params["engine"] = *calls.failed_engine;
  return {};
}

std::string GraphOp::layer(const Case& c) const {
  const Graph own = graph(c);
  Strings nodes;
  for (const Node& node : own.nodes) {
    std::string& text = nodes.emplace_back(node.label());
    for (const char* setting : {"stride", "dilation"})
      text += " " + (node.settings.contains(setting) ? value_text(node.setting(setting)) : "");
  }
  // A framework may list the same nodes in another order.
  std::ranges::sort(nodes);
  return fmt::format("{};{};{}", name_of(c.dtype()), join(nodes), join(models_sizes(own)));
}

}  // namespace dnnrepro
