// ONNX Runtime follows a failure of cudnn-frontend with that library's JSON for the graph.

#include <nlohmann/json.hpp>

#include "import/dumps/dump.hpp"

namespace dnnrepro {
namespace {

using FrontendJson = nlohmann::json;

// The object that starts `text`, without what follows it.
FrontendJson leading_object(const std::string& text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return FrontendJson::parse(text.substr(0, at + 1));
  }
  throw IncompleteCall{};
}

Ints frontend_integers(const FrontendJson& list) {
  if (list.empty() || !std::ranges::all_of(list, &FrontendJson::is_number_integer)) throw IncompleteCall{};
  return {list.begin(), list.end()};
}

class FrontendGraphReader {
 public:
  explicit FrontendGraphReader(const FrontendJson& json) : json_(json) {}

  Graph read() {
    if (json_.at("nodes").size() > kMaxGraphNodes) reject("a graph of more than {} nodes", kMaxGraphNodes);
    for (const FrontendJson& node : json_.at("nodes")) add_node(node);
    return std::move(graph_);
  }

 private:
  // A type that is not set is the context's.
  std::string type_of(const FrontendJson& owner, const char* key, const char* context_key) const {
    const bool own = owner.contains(key) && owner[key].is_string() && owner[key] != "NOT_SET";
    return "CUDNN_DATA_" + (own ? owner[key] : json_.at("context").at(context_key)).get<std::string>();
  }

  // A port names its tensor, or gives its unique ID.
  std::string add_tensor(const FrontendJson& port) {
    std::string name = port.is_string() ? port.get<std::string>() : std::to_string(port.get<int64_t>());
    if (graph_.find(name) != nullptr) return name;
    const FrontendJson& tensor = json_.at("tensors").at(name);
    const bool passing = tensor.value("is_virtual", false);
    graph_.tensors.push_back({.name = name,
                              .role = passing                                   ? GraphTensor::Role::passing
                                      : tensor.value("is_pass_by_value", false) ? GraphTensor::Role::constant
                                                                                : GraphTensor::Role::input,
                              .type = logged_type(type_of(
                                  tensor, "data_type", passing ? "intermediate_data_type" : "io_data_type")),
                              .shape = frontend_integers(tensor.at("dim")),
                              .strides = frontend_integers(tensor.at("stride"))});
    return name;
  }

  void add_node(const FrontendJson& json) {
    const std::string kind = translate(json.at("tag").get<std::string>(), {{"CONV_FPROP", "conv"},
                                                                           {"CONV_DGRAD", "conv_dx"},
                                                                           {"CONV_WGRAD", "conv_dweight"},
                                                                           {"POINTWISE", "pointwise"}});
    const auto tensor = [&](const Port& port) -> std::string {
      const FrontendJson& ports = json.at(port.is_output() ? "outputs" : "inputs");
      const std::string key = kind != "pointwise" ? upper(port.json)
                              : port.is_output()  ? "OUT_0"
                              : port.name == "a"  ? "IN_0"
                              : port.name == "b"  ? "IN_1"
                                                  : "IN_2";
      return ports.contains(key) && !ports[key].is_null() ? add_tensor(ports[key]) : "";
    };
    const auto setting = [&](const Setting& wanted) -> std::optional<Value> {
      if (wanted.name == "compute") return type_of(json, "compute_data_type", "compute_data_type");
      if (wanted.type == Setting::Type::integers)
        return frontend_integers(json.at(wanted.name == "padding" ? "pre_padding" : wanted.name));
      if (wanted.name == "mode") {
        return kind == "pointwise" ? "CUDNN_POINTWISE_" + json.at("mode").get<std::string>()
                                   : "CUDNN_" + json.value("math_mode", "CROSS_CORRELATION");
      }
      const std::string key = wanted.name == "slope" ? "relu_lower_clip_slope" : "relu_" + wanted.name;
      if (json.contains(key) && json[key].is_number()) return json[key].get<double>();
      return wanted.type == Setting::Type::scaling ? wanted.fallback : std::nullopt;
    };
    graph_.nodes.push_back(logged_node(node_kind(kind), {tensor, setting}));
  }

  const FrontendJson& json_;
  Graph graph_;
};

}  // namespace

void read_frontend_graph(const DumpText& text, Dump& dump) {
  if (!trim(text.before).ends_with('{') || !has_text(text.after, "\"intermediate_data_type\"")) return;
  dump.function = "cudnn-frontend's graph";
  if (const size_t at = text.before.rfind("CUDNN_FE failure "); at != std::string_view::npos) {
    dump.status = last_status_in(text.before.substr(at));
    if (dump.status == kUnnamedStatus) dump.status = leading_word(text_after(text.before.substr(at), ": "));
  } else if (has_text(text.before, "with the cudnn frontend json")) {
    dump.status = last_status_in(text.before);
  }
  try {
    const FrontendJson json = leading_object('{' + unwrapped(text.after));
    if (const auto version = json.find("cudnn_backend_version");
        version != json.end() && version->is_string())
      dump.cudnn = Version::parse(version->get<std::string>());
    dump.reading = read_dumped_graph(dump.function, FrontendGraphReader(json).read());
  } catch (const FrontendJson::exception&) {
    throw IncompleteCall{};
  }
}

}  // namespace dnnrepro
