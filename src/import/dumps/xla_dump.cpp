// XLA, under JAX or TensorFlow, prints a convolution as one instruction:
// (result, scratch) custom-call(operands), window={...}, dim_labels=x_weight->y, custom_call_target="..."

#include <cctype>
#include <charconv>
#include <cmath>

#include "import/dumps/dump.hpp"

namespace dnnrepro {
namespace {

// Each array in a text, such as f32[8,3,32]{2,1,0}. The braces list the axes from innermost to outermost.
std::vector<GraphTensor> xla_arrays(std::string_view text) {
  std::vector<GraphTensor> arrays;
  for (size_t at = text.find('['); at != std::string_view::npos; at = text.find('[', at + 1)) {
    size_t start = at;
    while (start > 0 && std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0) --start;
    const std::string type = translate(text.substr(start, at - start),
                                       {{"f32", "f32"}, {"f16", "f16"}, {"bf16", "bf16"}, {"f64", "f64"}});
    const Ints shape = leading_numbers(text.substr(at + 1));
    if (shape.empty() || std::ranges::min(shape) < 1) throw UncoveredCall{"an empty tensor"};
    Ints strides = dense_strides(shape);
    if (const std::string_view rest = text_after(text.substr(at), "]"); rest.starts_with('{')) {
      const Ints order = leading_numbers(rest.substr(1));
      if (order.size() != shape.size()) throw IncompleteCall{};
      int64_t stride = 1;
      for (const int64_t axis : order) {
        if (axis < 0 || axis >= std::ssize(shape)) throw IncompleteCall{};
        strides[axis] = std::exchange(stride, checked_product(stride, shape[axis]));
      }
    }
    arrays.push_back({.name = "", .type = dtype_named(type), .shape = shape, .strides = strides});
  }
  return arrays;
}

// Puts the axes in cuDNN's order: the two that `first_two` names, then the numbered ones.
GraphTensor in_cudnn_order(const GraphTensor& array, std::string name, std::string_view labels,
                           const std::string& first_two) {
  if (labels.size() != array.shape.size() || labels.size() < 3 || labels.size() > 5) throw IncompleteCall{};
  GraphTensor tensor{.name = std::move(name), .type = array.type};
  for (const char label : (first_two + "012").substr(0, labels.size())) {
    const size_t axis = text_until(labels, {&label, 1}).size();
    tensor.shape.push_back(array.shape[axis]);
    tensor.strides.push_back(array.strides[axis]);
  }
  return tensor;
}

void read_xla_window(DumpedConvolution& conv, std::string_view window) {
  const auto numbers = [&](std::string_view key) {
    return has_text(window, key) ? leading_numbers(text_after(window, key)) : Ints();
  };
  if (has_text(window, "lhs_dilate=")) throw UncoveredCall{"a dilated input"};
  if (contains(numbers("rhs_reversal="), 1)) conv.settings["mode"] = std::string("flipped");
  Ints sides[2];
  size_t side = 0;
  for (const int64_t padding : numbers("pad=")) sides[side++ % 2].push_back(padding);
  for (const auto& [name, list] : {std::pair{"padding", sides[0]},
                                   {"post_padding", sides[1]},
                                   {"stride", numbers("stride=")},
                                   {"dilation", numbers("rhs_dilate=")}}) {
    if (!list.empty()) conv.settings[name] = list;
  }
}

// The backend's settings are JSON, which may be escaped, with keys in snake case or camel case.
std::string xla_setting(std::string_view text, const std::string& key, const char* fallback) {
  std::string plain = lower(text.substr(0, text.find("custom-call(", 1)));
  std::erase_if(plain, [](char letter) { return has_text("_\\\" ", {&letter, 1}); });
  if (!has_text(plain, key + ":")) return fallback;
  const std::string_view value = text_after(plain, key + ":");
  return std::string(value.substr(0, value.find_first_of(",}")));
}

double xla_real(std::string_view text, const std::string& key, const char* fallback) {
  const std::string value = xla_setting(text, key, fallback);
  double number = 0;
  if (std::from_chars(value.data(), value.data() + value.size(), number).ec != std::errc() ||
      !std::isfinite(number))
    throw IncompleteCall{};
  return number;
}

// Makes the last node's result pass on to a new pointwise node.
Node& append_pointwise(Graph& graph, const std::string& mode, const GraphTensor* operand = nullptr) {
  GraphTensor& passing = graph.at(graph.nodes.back()["out"]);
  GraphTensor result = passing;
  result.name += "_" + mode;
  passing.role = GraphTensor::Role::passing;
  passing.type = accumulator_of(passing.type);
  Node node{&node_kind("pointwise"), {{"a", passing.name}, {"out", result.name}}};
  node.set("mode", mode);
  node.set("compute", std::string(name_of(passing.type)));
  graph.tensors.push_back(std::move(result));
  if (operand != nullptr) node.ports["b"] = graph.tensors.emplace_back(*operand).name;
  return graph.nodes.emplace_back(std::move(node));
}

void append_xla_activation(Graph& graph, std::string_view text) {
  // Older releases give the enumerator's number.
  const std::string mode = xla_setting(text, "activationmode", "0");
  if (mode == "0" || mode == "knone") return;
  const Spellings kinds{
      {"2", "relu"}, {"krelu", "relu"}, {"krelu6", "relu"}, {"kleakyrelu", "relu"}, {"kelu", "elu"}};
  Node& node = append_pointwise(graph, translate(mode, kinds));
  if (mode == "krelu6") node.set("upper_clip", 6.0);
  if (mode == "kleakyrelu") node.set("slope", xla_real(text, "leakyrelualpha", "0"));
}

// cuDNN's graphs have no 1-D convolution, and only a lone one is widened later.
void widen_to_2d(Graph& graph) {
  if (graph.tensors.front().shape.size() != 3) return;
  for (GraphTensor& tensor : graph.tensors) {
    tensor.strides.insert(tensor.strides.begin() + 2, checked_product(tensor.strides[2], tensor.shape[2]));
    tensor.shape.insert(tensor.shape.begin() + 2, 1);
  }
  Node& node = graph.nodes.front();
  for (const std::string name : {"padding", "post_padding", "stride", "dilation"})
    node.set(name, Ints{name.ends_with("padding") ? 0 : 1, node.per_axis(name, 1).at(0)});
}

// y = activation(scale * conv + side scale * side + bias)
void fuse_xla_bias(Graph& graph, GraphTensor bias, const GraphTensor* side, std::string_view text) {
  if (bias.shape.size() != 1) throw IncompleteCall{};
  bias.name = "bias";
  bias.shape.insert(bias.shape.begin(), 1);
  bias.shape.resize(graph["y"].shape.size(), 1);
  bias.strides = dense_strides(bias.shape);
  if (side != nullptr)
    append_pointwise(graph, "add", side).set("b_scale", xla_real(text, "sideinputscale", "0"));
  append_pointwise(graph, "add", &bias);
  graph.nodes[1].set("a_scale", xla_real(text, "convresultscale", "1"));
  append_xla_activation(graph, text);
  widen_to_2d(graph);
}

// XLA also prints convolutions that are merely slow, or for which it goes on to other engines.
std::string xla_status(const DumpText& text) {
  const std::string_view before = text.before;
  const std::string_view lead = before.substr(before.size() - std::min<size_t>(before.size(), 300));
  if (has_text(lead, "Results mismatch")) return "results that differ between engines";
  const bool failed = has_text(lead, "All algorithms tried") || has_text(lead, "Failed to determine best");
  if (!failed) return "";
  // The statuses may follow only the instruction's second printing.
  const std::string status = last_status_in(text.after);
  return status != kUnnamedStatus ? status : last_status_in(text.onwards);
}

}  // namespace

void read_xla_convolution(const DumpText& text, Dump& dump) {
  constexpr std::string_view kTarget = "__cudnn$conv";
  const std::string line = unwrapped(text.after.substr(0, 8192));
  if (!has_text(line, kTarget)) return;
  const std::string target = leading_word(text_after(line, kTarget));
  dump.function = std::string(kTarget) += target;
  dump.status = xla_status(text);

  DumpedConvolution conv{.kind = translate(target, {{"Forward", "conv"},
                                                    {"BiasActivationForward", "conv"},
                                                    {"BackwardInput", "conv_dx"},
                                                    {"BackwardFilter", "conv_dweight"}})};
  const bool fused = target == "BiasActivationForward";
  std::vector<GraphTensor> arrays = xla_arrays(text_until(line, ")"));
  if (arrays.empty()) throw UncoveredCall{"the text leaves out its operands' shapes"};
  const std::string lead = unwrapped(text.before);
  const size_t tuple = lead.rfind('(');
  if (tuple == std::string::npos || arrays.size() < (fused ? 3 : 2)) throw IncompleteCall{};
  const std::vector<GraphTensor> results =
      xla_arrays(text_until(std::string_view(lead).substr(tuple), "u8["));
  if (results.size() != 1) throw IncompleteCall{};

  // The labels are those of the forward convolution, whichever of its three tensors is the result.
  if (conv.kind == "conv_dx") std::swap(arrays[0], arrays[1]);
  arrays.insert(arrays.begin() + (conv.kind == "conv_dx" ? 0 : conv.kind == "conv" ? 2 : 1), results[0]);
  const std::string_view labels = text_after(line, "dim_labels=");
  const std::string y_labels = leading_word(text_after(labels, "->"));
  conv.x = in_cudnn_order(arrays[0], "x", text_until(labels, "_"), "bf");
  conv.weight = in_cudnn_order(arrays[1], "weight", text_until(text_after(labels, "_"), "->"), "oi");
  conv.y = in_cudnn_order(arrays[2], "y", y_labels, "bf");
  read_xla_window(conv, text_until(text_after(line, "window={"), "}"));

  Graph graph = conv.graph();
  if (fused) {
    std::optional<GraphTensor> side;
    if (arrays.size() > 4) side = in_cudnn_order(arrays[4], "side", y_labels, "bf");
    fuse_xla_bias(graph, arrays[3], side ? &*side : nullptr, line);
  }
  dump.reading = read_dumped_graph(dump.function, std::move(graph));
  dump.reading->notes.emplace_back("Assumed: the engine that cuDNN's heuristic prefers; XLA tries several.");
}

}  // namespace dnnrepro
