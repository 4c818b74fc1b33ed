#include "ops/graph_reading.hpp"

#include <fmt/core.h>

#include "ops/conv/conv.hpp"

namespace dnnrepro {
namespace {

// Tensors that follow neither layout get their own strides.
void read_conv_layout(CallReading& reading, const GraphTensor& x, const GraphTensor& weight,
                      const GraphTensor& y) {
  const auto misfits = [&](Ints (*strides_for)(const Ints&)) {
    Strings entries;
    for (const auto& [name, tensor] : {std::pair{"x", &x}, {"weight", &weight}, {"y", &y}}) {
      if (!same_places(tensor->shape, tensor->strides, strides_for(tensor->shape)))
        entries.push_back(fmt::format("{}: [{}]", name, join(tensor->strides)));
    }
    return entries;
  };
  const Strings first = misfits(dense_strides);
  const Strings last = misfits(channels_last_strides);
  // Where both fit equally well, the stride that x gives its channels shows what the program meant.
  const bool channels_last = first.size() == last.size()
                                 ? x.strides[1] == 1 && x.strides != dense_strides(x.shape)
                                 : last.size() < first.size();
  reading.params["layout"] = std::string(channels_last ? "nhwc" : "nchw");
  if (const Strings& own = channels_last ? last : first; !own.empty())
    reading.params["strides"] = Tree::parse("{" + join(own) + "}");
}

// It also reads the queries and searches, which are given the same descriptors and may have no algorithm.
CallReading read_older_convolution(const Call& call) {
  const char* kind = has_text(call.function, "Data")     ? "conv_dx"
                     : has_text(call.function, "Filter") ? "conv_dweight"
                                                         : "conv";
  std::string algorithm;
  if (call.function.starts_with("cudnnConvolution"))
    algorithm = " with " + printable(call.arguments["algo"].enumerator().substr(0, 64));
  const Argument& descriptor = call.arguments["convDesc"];
  const bool fma = descriptor["mathType"].enumerator() == "CUDNN_FMA_MATH";
  // A log has no data to flip, so the call stays a `conv`.
  const bool unflips = !call.memory && descriptor["mode"].enumerator() == "CUDNN_CONVOLUTION";
  CallReading reading = read_graph_call(call, [&] {
    LoggedGraph logged = graph_from_older_call(call, node_kind(kind));
    if (unflips) logged.graph.nodes.front().set("mode", std::string("correlation"));
    return logged;
  });
  if (fma && reading.op == "conv") reading.params["math"] = std::string("fma");
  reading.notes.push_back(
      fmt::format("Assumed: the graph API; the program called {}{}.", reading.name, algorithm));
  if (unflips) reading.notes.emplace_back("Assumed: cross-correlation; the program flipped the filter.");
  return reading;
}

}  // namespace

std::optional<CallReading> ConvOp::recognise(const LoggedGraph& logged) const {
  const Graph& graph = logged.graph;
  const Node& node = graph.nodes.front();
  if (graph.nodes.size() != 1 || graph.tensors.size() != 3 || !node.kind->name.starts_with("conv")) return {};
  if (node.word("mode") != "correlation" || node.real("alpha") != 1 || node.real("beta") != 0) return {};
  const GraphTensor& x = graph[node[node.has("x") ? "x" : "out"]];
  const GraphTensor& weight = graph[node[node.has("weight") ? "weight" : "out"]];
  const GraphTensor& y = graph[node[node.has("dy") ? "dy" : "out"]];
  for (const GraphTensor& tensor : graph.tensors) {
    if (!tensor.in_memory() || !tensor.offsets.empty() || tensor.type != x.type) return {};
  }

  CallReading reading{.op = name(), .part = node.is("conv") ? "y" : node.is("conv_dx") ? "dx" : "dweight"};
  // PyTorch's 1-D convolutions arrive with a height of 1. They stay so, since that is what cuDNN saw.
  reading.params = {{"shape", x.shape},
                    {"dtype", std::string(name_of(x.type))},
                    {"compute", node.word("compute")},
                    {"filters", weight.shape[0]},
                    {"kernel", Ints(weight.shape.begin() + 2, weight.shape.end())},
                    {"groups", x.shape[1] / weight.shape[1]}};
  for (const char* setting : {"padding", "post_padding", "stride", "dilation"})
    reading.params[setting] = node.per_axis(setting, x.shape.size() - 2);
  read_conv_layout(reading, x, weight, y);
  Case c{.schema = this, .params = reading.params};
  normalise(c);
  if (logged.pointers.contains(x.name) && node.has("x")) {
    const Argument pointer{.value = logged.pointers.at(x.name)};
    read_offset(reading, "x", &pointer);
  }
  std::map<std::string, std::string> names;
  for (const auto& [port, tensor] : node.ports) names[port == "out" ? reading.part : port] = tensor;
  place_graph_tensors(reading, logged, names);
  return reading;
}

CallReaders ConvOp::readers() const {
  using Role = CallReader::Role;
  return {{"cudnnConvolutionForward", Role::compute, read_older_convolution},
          {"cudnnConvolutionBackwardData", Role::compute, read_older_convolution},
          {"cudnnConvolutionBackwardFilter", Role::compute, read_older_convolution}};
}

Strings ConvOp::join_calls(Case& c, const JoinedCalls& calls) const {
  const Strings& parts = calls.parts;
  c.params["pass"] = std::string(parts == Strings{"y"} ? "forward" : "backward");
  if (parts == Strings{"dx"} || parts == Strings{"dweight"}) c.params["only"] = parts[0];
  // A replay by heuristic would step round the engine that failed.
  if (calls.failed_engine) c.params["engine"] = *calls.failed_engine;
  if (!calls.ran_engines || parts.size() != 2) return {};
  Strings notes;
  for (const char* part : {"y", "dx", "dweight"}) {
    if (!contains(parts, part)) notes.push_back(fmt::format("It did not compute {}; the case does.", part));
  }
  return notes;
}

// Not the padding, which may follow the input's size.
std::string ConvOp::layer(const Case& c) const {
  const ConvShape s(c);
  return fmt::format("{};{};{}", Op::layer(c), join(s.stride), join(s.dilation));
}

}  // namespace dnnrepro
