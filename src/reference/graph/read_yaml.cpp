#include "reference/graph/graph_yaml.hpp"

#include <set>

#include "model/case/scalars.hpp"
#include "reference/graph/builder.hpp"
#include "reference/graph/shapes.hpp"
#include "reference/nodes/pointwise.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxTensorName = 40;

// Runs a step of the reading, and says where its complaints belong.
template <class Step>
auto at_line(int line, const std::string& place, Step step) {
  try {
    return step();
  } catch (const LineError&) {
    throw;
  } catch (const InputError& error) {
    throw LineError(line, fmt::format("{}: {}", place, error.what()));
  }
}

std::string checked_name(const std::string& text) {
  const std::string name = canonical_key(text);
  const bool plain = std::ranges::all_of(
      name, [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); });
  if (name.empty() || name.size() > kMaxTensorName || !plain || name[0] < 'a')
    reject("'{}' is no name for a tensor: use a letter, then letters, digits and _, up to {} in all",
           printable(text.substr(0, 2 * kMaxTensorName)), kMaxTensorName);
  if (name.ends_with("workspace") || name == "reserve")
    reject("the name '{}' is kept for cuDNN's own memory", name);
  return name;
}

bool is_number(const YamlNode& node) {
  return node.kind == YamlNode::Kind::scalar && !node.text.empty() &&
         contains(std::string_view("+-.0123456789"), node.text[0]);
}

bool read_flag(const YamlNode& node) { return std::get<bool>(read_value(node, Param::flag("", "", false))); }

Value read_setting(const YamlNode& value, const Setting& setting) {
  switch (setting.type) {
    case Setting::Type::word:
      return read_choice(value, setting.choices->words());
    case Setting::Type::flag:
      return read_flag(value);
    case Setting::Type::integer:
      return read_integer(value);
    case Setting::Type::integers:
      return value.kind == YamlNode::Kind::scalar ? Value(read_integer(value))
                                                  : Value(read_list(value, read_integer));
    default:
      if (std::isnan(read_real(value))) reject("{} must be a number", setting.name);
      return read_real(value);
  }
}

// What `tensors` says of one tensor.
struct Declaration {
  int line = 0;
  std::optional<GraphTensor::Role> role{};
  std::optional<DType> type{};
  std::optional<Ints> shape{};
  std::optional<Ints> strides{};
  std::string layout{};
  Reals values{};
  std::string offsets{};
  int64_t offset_multiplier = 1;
  std::optional<int64_t> alignment{};

  void read(const YamlNode& node) {
    if (node.kind == YamlNode::Kind::scalar) take("value", node);
    if (node.kind == YamlNode::Kind::list) take("shape", node);
    for (const YamlNode::Entry& entry : node.entries) take(entry.key, *entry.value);
    if (strides && !layout.empty()) reject("it takes strides or a layout, not both");
  }

  void take(const std::string& key, const YamlNode& value) {
    using Role = GraphTensor::Role;
    if (key == "shape") {
      shape = read_list(value, read_integer);
    } else if (key == "strides") {
      strides = read_list(value, read_integer);
    } else if (key == "layout") {
      layout = read_choice(value, {"nchw", "nhwc"});
    } else if (key == "dtype" || key == "type") {
      type = dtype_named(read_choice(value, dtype_names(),
                                     {{"int8", "i8"},
                                      {"int32", "i32"},
                                      {"int64", "i64"},
                                      {"boolean", "bool"},
                                      {"e4m3", "fp8_e4m3"},
                                      {"e5m2", "fp8_e5m2"},
                                      {"fp8", "fp8_e4m3"}}));
    } else if (key == "value" || key == "values") {
      values = key == "value" ? Reals{read_real(value)} : read_list(value, read_real);
      if (key == "value") set_role(Role::constant);
    } else if (key == "virtual") {
      read_flag(value) ? set_role(Role::passing) : void(in_memory = true);
    } else if (key == "output" || key == "scratch") {
      if (read_flag(value)) set_role(key == "output" ? Role::output : Role::scratch);
    } else if (key == "offsets") {
      offsets = checked_name(read_text(value));
    } else if (key == "offset_multiplier") {
      offset_multiplier = read_integer(value);
    } else if (key == "alignment") {
      alignment = read_integer(value);
    } else {
      reject("'{}' is not a key of a tensor; {}", printable(key),
             suggest(key, split("shape dtype strides layout value values virtual output scratch offsets "
                                "offset_multiplier alignment",
                                ' ')));
    }
  }

  void set_role(GraphTensor::Role wanted) {
    if (role) reject("it can be only one of value, virtual, output and scratch");
    role = wanted;
  }

  bool in_memory = false;
};

class GraphReader {
 public:
  GraphReader(const YamlNode& tensors, const YamlNode& nodes, DType usual_type) : usual_type_(usual_type) {
    if (tensors.kind != YamlNode::Kind::map)
      throw LineError(tensors.line, "tensors: needs a map from names to shapes, such as {x: [2, 8]}");
    if (nodes.items.empty())
      throw LineError(nodes.line, "nodes: needs a list of nodes, such as [{op: relu, a: x, out: y}]");
    if (nodes.items.size() > kMaxGraphNodes)
      throw LineError(
          nodes.items[kMaxGraphNodes]->line,
          fmt::format("node {}: a graph may have at most {} nodes", kMaxGraphNodes + 1, kMaxGraphNodes));
    for (const YamlNode::Entry& entry : tensors.entries) {
      at_line(entry.line, "tensor " + printable(entry.key.substr(0, kMaxTensorName)),
              [&] { (declared_[checked_name(entry.key)] = {entry.line}).read(*entry.value); });
    }
    for (const YamlNode::Pointer& item : nodes.items) {
      for (const YamlNode::Entry& entry : item->entries) mentioned_.insert(canonical_key(entry.value->text));
    }
    for (const YamlNode::Pointer& item : nodes.items) {
      Written& written =
          written_.emplace_back(Written{item->line, fmt::format("node {}", written_.size() + 1)});
      at_line(written.line, written.place, [&] { read_kind(*item, written); });
      written.place += fmt::format(" ({})", written.node.label());
      at_line(written.line, written.place, [&] { read_rest(*item, written); });
    }
  }

  Graph finish() {
    const std::vector<size_t> order = ordered();
    for (const size_t i : order) graph_.nodes.push_back(written_[i].node);
    for (const size_t i : order) {
      const Written& written = written_[i];
      at_line(written.line, written.place, [&] { add_tensors(written); });
    }
    for (const auto& [name, declaration] : declared_) {
      if (graph_.find(name) == nullptr)
        throw LineError(declaration.line, fmt::format("tensor {}: no node uses it", name));
    }
    for (GraphTensor& tensor : graph_.tensors) settle_values(tensor);
    if (find_by(graph_.tensors, &GraphTensor::role, GraphTensor::Role::output) == nullptr)
      throw LineError(written_.back().line, written_.back().place + ": the graph has no output");
    return std::move(graph_);
  }

 private:
  struct Written {
    int line;
    std::string place;
    Node node{};
    std::optional<Ints> axes{};  // of a reduction
    bool transposes = false;
  };

  static void read_kind(const YamlNode& item, Written& written) {
    const YamlNode::Entry* op = item.find("op");
    if (op == nullptr) reject("it needs an op, as in {{op: relu, a: x, out: y}}");
    Strings names = pointwise_modes().words();
    for (const auto& kind : node_kinds()) names.push_back(kind->name);
    names.emplace_back("transpose");
    std::erase(names, "pointwise_backward");
    std::string name = read_choice(*op->value, names,
                                   {{"reduction", "reduce"},
                                    {"convolution", "conv"},
                                    {"sdpa", "attention"},
                                    {"rng", "random"},
                                    {"binary_select", "select"},
                                    {"silu", "swish"}});
    if (name == "pointwise") {
      if (item.find("mode") == nullptr) reject("it needs a mode");
      name = read_choice(*item.find("mode")->value, pointwise_modes().words());
    }
    written.transposes = name == "transpose";
    if (contains(pointwise_modes().words(), name)) {
      written.node = {
          &node_kind(name.ends_with("_backward") ? "pointwise_backward" : "pointwise"), {}, {{"mode", name}}};
    } else {
      written.node.kind = &node_kind(written.transposes ? "reshape" : name);
    }
  }

  // `x`, `w` and `y` are what people call a first operand, a weight and a result.
  static std::string port_meant(const NodeKind& kind, const std::string& key) {
    if (kind.find_port(key) != nullptr) return key;
    return key == "x" ? "a" : key == "a" ? "x" : key == "w" ? "weight" : key == "y" ? "out" : key;
  }

  void read_rest(const YamlNode& item, Written& written) {
    Node& node = written.node;
    for (const YamlNode::Entry& entry : item.entries) {
      const std::string port = port_meant(*node.kind, entry.key);
      if (entry.key == "op" || (entry.key == "mode" && node.kind->name.starts_with("pointwise") &&
                                canonical_key(read_text(*entry.value)) == node.label()))
        continue;
      if (node.kind->find_port(port) != nullptr) {
        if (node.has(port)) reject("it names its {} twice", port);
        node.ports[port] =
            is_number(*entry.value) ? name_constant(*entry.value) : checked_name(read_text(*entry.value));
      } else if (const Setting* setting = node.kind->find_setting(entry.key);
                 setting != nullptr && !(entry.key == "mode" && node.settings.contains("mode"))) {
        node.settings[entry.key] = read_setting(*entry.value, *setting);
      } else if (entry.key == "axes" && node.is("reduce")) {
        written.axes = read_list(*entry.value, read_integer);
      } else {
        Strings keys = map_each(node.kind->ports, &Port::name);
        append(keys, map_each(node.kind->settings, &Setting::name));
        reject("'{}' is not one of its keys; {}", printable(entry.key), suggest(entry.key, keys));
      }
    }
    for (const Port& port : node.kind->ports) {
      if (port.is_required() && !node.has(port.name)) reject("it needs {}", port.name);
    }
    for (const Setting& setting : node.kind->settings) {
      if (!setting.fallback && !node.settings.contains(setting.name)) reject("it needs {}", setting.name);
      if (node.settings.contains(setting.name)) node.set(setting.name, node.setting(setting.name));
    }
    for (const std::string& name : node.outputs()) {
      if (const auto [first, fresh] = makers_.emplace(name, written.place); !fresh)
        reject("{} is already made by {}", name, first->second);
    }
  }

  std::string name_constant(const YamlNode& number) {
    std::string name;
    do {
      name = fmt::format("number_{}", ++numbers_named_);
    } while (declared_.contains(name) || mentioned_.contains(name));
    (declared_[name] = {number.line}).read(number);
    return name;
  }

  std::vector<size_t> ordered() const {
    const std::vector<Node> nodes = map_each(written_, &Written::node);
    std::vector<size_t> order = running_order(nodes);
    if (order.size() == nodes.size()) return order;
    // Going back from any node that waits leads into the cycle.
    const auto waiting_maker = [&](const Strings& names) {
      size_t i = 0;
      while (contains(order, i) ||
             !(names.empty() || std::ranges::find_first_of(names, nodes[i].outputs()) != names.end()))
        ++i;
      return i;
    };
    size_t stuck = waiting_maker({});
    for (size_t step = 0; step < nodes.size(); ++step) stuck = waiting_maker(nodes[stuck].inputs());
    throw LineError(written_[stuck].line, fmt::format("{}: it is in a cycle: {} depends on itself",
                                                      written_[stuck].place, nodes[stuck]["out"]));
  }

  void add_tensors(const Written& written) {
    const Node& node = written.node;
    for (const std::string& name : node.inputs()) {
      if (makers_.contains(name) || declared_.contains(name)) continue;
      Strings names;
      for (const auto& each : declared_) names.push_back(each.first);
      for (const auto& each : makers_) names.push_back(each.first);
      reject("the tensor '{}' is not under `tensors`, and no node makes it; {}", name, suggest(name, names));
    }
    // A number with no shape has as many axes as its neighbours.
    size_t rank = 0;
    for (const std::string& name : node.inputs()) {
      const GraphTensor* known = graph_.find(name);
      rank = std::max(rank,
                      (known != nullptr ? known->shape : declared_.at(name).shape.value_or(Ints())).size());
    }
    for (const std::string& name : node.inputs()) add(name, Ints(rank > 0 ? rank : 4, 1), written);
    for (const std::string& name : node.outputs()) add(name, {}, written);
    check_node(graph_, node);
  }

  void shape_by_shorthand(GraphTensor& out, const Written& written) const {
    if (!written.axes && !written.transposes) return;
    const GraphTensor& x = graph_[written.node["x"]];
    const int64_t rank = std::ssize(x.shape);
    out.shape = x.shape;
    for (const int64_t axis : written.axes.value_or(Ints())) {
      if (axis < -rank || axis >= rank) reject("{} has no axis {}", x.name, axis);
      out.shape[(axis + rank) % rank] = 1;
    }
    out.strides = dense_strides(out.shape);
    if (!written.transposes) return;
    if (rank < 2) reject("{} needs two axes", x.name);
    out.shape = transposed(x).shape;
    out.strides = transposed(x).strides;
  }

  void add(const std::string& name, const Ints& scalar_shape, const Written& written) {
    using Role = GraphTensor::Role;
    if (graph_.find(name) != nullptr) return;
    const auto found = declared_.find(name);
    const Declaration given = found != declared_.end() ? found->second : Declaration{written.line};
    const bool made = makers_.contains(name);
    GraphTensor tensor = usual_tensor(graph_, name, usual_type_,
                                      made && given.in_memory && !given.role ? Role::output : given.role);
    if (made) shape_by_shorthand(tensor, written);
    if (made && tensor.shape.empty() && !given.shape)
      reject("the shape of {} cannot be inferred; give it under `tensors`{}", name,
             written.node.is("reduce") ? ", or give `axes`" : "");
    at_line(given.line, "tensor " + name, [&] {
      if (made != (tensor.role != Role::input && tensor.role != Role::constant))
        reject("{}", made ? "it has a value, and a node makes it too" : "no node makes it");
      const Ints shape = given.shape.value_or(tensor.role == Role::constant ? scalar_shape : tensor.shape);
      if (shape.empty() || shape.size() > kMaxGraphRank || std::ranges::min(shape) < 1)
        reject("its shape needs 1 to {} sizes, each at least 1", kMaxGraphRank);
      if (given.layout == "nhwc" && shape.size() < 3) reject("nhwc needs three axes or more");
      if (shape != tensor.shape || !given.layout.empty())
        tensor.strides = given.layout == "nhwc" ? channels_last_strides(shape) : dense_strides(shape);
      tensor.shape = shape;
      tensor.strides = given.strides.value_or(tensor.strides);
      tensor.type = given.type.value_or(is_offsets(name) ? DType::i32 : tensor.type);
      tensor.values = given.values;
      tensor.offsets = given.offsets;
      tensor.offset_multiplier = given.offset_multiplier;
      tensor.alignment = given.alignment.value_or(tensor.alignment);
      if (!given.values.empty() && tensor.role != Role::constant && (made || !is_index(tensor.type)))
        reject("only an i32 or i64 input takes values here; the case's `data` fills the others");
      if (declared_.contains(given.offsets) && !makers_.contains(given.offsets) &&
          declared_.at(given.offsets).offsets.empty())
        add(given.offsets, {}, written);
      if (is_offsets(name) && !given.offsets.empty()) reject("offsets cannot be ragged themselves");
      check_tensor(graph_, tensor);
    });
    graph_.tensors.push_back(std::move(tensor));
  }

  bool is_offsets(const std::string& name) const {
    return std::ranges::any_of(declared_, [&](const auto& other) { return other.second.offsets == name; });
  }

  // A length past its axis would send cuDNN out of bounds.
  void settle_values(GraphTensor& tensor) const {
    const std::optional<int64_t> limit = limited_size(graph_, tensor.name);
    if (!limit || tensor.role == GraphTensor::Role::constant) return;
    const auto most = static_cast<double>(*limit);
    if (tensor.values.empty()) tensor.values = {most};
    if (std::ranges::min(tensor.values) < 0 || std::ranges::max(tensor.values) > most)
      throw LineError(declared_.at(tensor.name).line,
                      fmt::format("tensor {}: its lengths must be from 0 to {}", tensor.name, *limit));
  }

  DType usual_type_;
  std::map<std::string, Declaration> declared_;
  std::map<std::string, std::string> makers_;  // of each tensor that a node makes, that node's place
  std::set<std::string> mentioned_;            // every word in the nodes
  int numbers_named_ = 0;
  std::vector<Written> written_;
  Graph graph_;
};

}  // namespace

Graph read_graph(const YamlNode& tensors, const YamlNode& nodes, DType usual_type) {
  return GraphReader(tensors, nodes, usual_type).finish();
}

}  // namespace dnnrepro
