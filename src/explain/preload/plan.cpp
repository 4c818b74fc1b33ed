#include "explain/preload/plan.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

namespace dnnrepro::watcher {
namespace {

// There are no exceptions here, so every access checks the type first.
using PlanJson = nlohmann::json;

constexpr int kMaxNotes = 16;
// CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS, _SHAPES and _STRIDES, which older headers lack.
constexpr int kOverriddenIds = 1010;
constexpr int kOverriddenSizes = 1011;
constexpr int kOverriddenStrides = 1012;

// The keys under which every kind of node only reads a tensor. Any other may be an output, and is scanned.
constexpr std::string_view kInputKeys =
    " X W B T dY DY matA matB mOverride nOverride kOverride Q K V scale Scale Bias InRunningMean "
    "InRunningVar "
    "epsilonDesc expavgfactorDesc container sequence pageTable pageTableK pageTableV blockMask sinkDesc "
    "seqLenQ "
    "seqLenKV seqLenQDesc seqLenKVDesc cuSeqLenQ cuSeqLenKV cuSeqLenQDesc cuSeqLenKVDesc leftBoundDesc "
    "shiftRightBoundDesc seedTensor offset dropoutSeed dropoutOffset descaleQ descaleK descaleV "
    "descaleS scaleS scaleO ";

// A descriptor for cuDNN to fill in.
class Child {
 public:
  Child(const Cudnn& cudnn, void* parent, cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type)
      : cudnn_(cudnn) {
    int64_t count = 0;
    filled_ = parent != nullptr && cudnn.create(type, &descriptor_) == CUDNN_STATUS_SUCCESS &&
              cudnn.get_attribute(parent, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &descriptor_) == 0;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (descriptor_ != nullptr) cudnn_.destroy(descriptor_);
  }

  void* get() const { return filled_ ? descriptor_ : nullptr; }

 private:
  const Cudnn& cudnn_;
  void* descriptor_ = nullptr;
  bool filled_ = false;
};

std::vector<int> notes_of(const Cudnn& cudnn, void* plan) {
  const Child config(cudnn, plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                     CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  const Child engine(cudnn, config.get(), CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  std::vector<int> notes(kMaxNotes);
  int64_t count = 0;
  if (engine.get() == nullptr ||
      cudnn.get_attribute(engine.get(), CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                          kMaxNotes, &count, notes.data()) != 0)
    return {kUnknownNote};
  notes.resize(std::clamp<int64_t>(count, 0, kMaxNotes));
  return notes;
}

PlanJson json_of(const Cudnn& cudnn, void* plan) {
  std::string text;
  int64_t count = 0;
  const auto read = [&] {
    return cudnn.get_attribute(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                               std::ssize(text), &count, text.empty() ? nullptr : text.data()) == 0;
  };
  if (!read() || count <= 0) return {};
  text.resize(count);
  return read() ? PlanJson::parse(text.c_str(), nullptr, false) : PlanJson();
}

const PlanJson& member(const PlanJson& object, const char* key) {
  static const PlanJson missing;
  const auto found = object.find(key);
  return found != object.end() ? *found : missing;
}

std::string_view text_in(const PlanJson& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : "";
}

int64_t number_in(const PlanJson& value, int64_t otherwise) {
  return value.is_number_integer() ? value.get<int64_t>() : otherwise;
}

std::vector<int64_t> numbers_in(const PlanJson& list) {
  std::vector<int64_t> numbers;
  for (const PlanJson& item : list) numbers.push_back(number_in(item, -1));
  return numbers;
}

// A tensor's name is its unique ID.
std::optional<int64_t> id_in(const PlanJson& value) {
  const std::string_view name = text_in(value);
  int64_t id = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), id);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(id) : std::nullopt;
}

class GraphReader {
 public:
  explicit GraphReader(Plan& plan) : plan_(plan) {}

  void read(const PlanJson& graph) {
    read_graph(graph);
    plan_.is_attention |= products_ > 1;
    plan_.is_lone_convolution &= member(graph, "nodes").size() == 1;
    // Attention's backward pass keeps sums in real tensors, which may be smaller than they are described.
    std::erase_if(plan_.tensors, [&](const auto& entry) {
      return products_ > 2 && entry.second.is_read && entry.second.is_written && !entry.second.is_drawn;
    });
  }

 private:
  void read_graph(const PlanJson& graph) {
    for (const PlanJson& tensor : member(graph, "tensors")) read_tensor(tensor);
    for (const PlanJson& node : member(graph, "nodes")) read_node(node);
  }

  PlanTensor* read_tensor(const PlanJson& json) {
    const std::optional<int64_t> id = id_in(member(json, "name"));
    const std::string_view reordering = text_in(member(json, "reordering"));
    if (!id || member(json, "isVirtual") == true || number_in(member(json, "vectCount"), 1) > 1 ||
        !(reordering.empty() || reordering.ends_with("_NONE")))
      return nullptr;
    PlanTensor& tensor = plan_.tensors[*id];
    tensor.shape = {std::string(text_in(member(json, "dataType"))), numbers_in(member(json, "dim")),
                    numbers_in(member(json, "stride"))};
    tensor.is_by_value = member(json, "isByValue") == true;
    tensor.offset_multiplier = number_in(member(json, "raggedOffsetMultiplier"), 1);
    if (const PlanJson& ragged = member(json, "isRagged"); ragged.is_array() && !ragged.empty()) {
      tensor.offsets = id_in(member(ragged[0], "name")).value_or(-1);
      if (PlanTensor* offsets = read_tensor(ragged[0])) offsets->is_read = true;
    } else if (ragged == true) {
      tensor.offsets = -1;
    }
    return &tensor;
  }

  PlanTensor* tensor_named(const PlanJson& name) {
    const std::optional<int64_t> id = id_in(name);
    const auto found = id ? plan_.tensors.find(*id) : plan_.tensors.end();
    return found != plan_.tensors.end() ? &found->second : nullptr;
  }

  void read_node(const PlanJson& node) {
    if (!node.is_object()) return;
    const auto is = [&](std::string_view part) {
      return text_in(member(node, "operation")).find(part) != std::string_view::npos;
    };
    products_ += is("_MATMUL_") ? 1 : 0;
    plan_.is_attention |= is("_SDPA_FWD_");
    plan_.is_lone_convolution |= is("_CONVOLUTION_FORWARD_") || is("_CONVOLUTION_BACKWARD_DATA_");
    read_graph(member(node, "subgraph"));
    read_node(member(node, "softmax"));
    for (const auto& [key, name] : node.items()) {
      PlanTensor* tensor = tensor_named(name);
      if (tensor == nullptr) continue;
      (kInputKeys.find(" " + key + " ") != std::string_view::npos ? tensor->is_read : tensor->is_written) =
          true;
      tensor->is_weight |= key == "W";
      tensor->is_multiplied |=
          key.starts_with("mat") || key == "K" || key == "V" || key == "container" || is("_RESHAPE_");
      tensor->is_drawn |= is("_RNG_");
    }
    for (const auto& [pages, table] :
         {std::pair{"container", "pageTable"}, {"K", "pageTableK"}, {"V", "pageTableV"}}) {
      if (PlanTensor* tensor = tensor_named(member(node, pages)))
        tensor->page_table = id_in(member(node, table));
    }
  }

  Plan& plan_;
  int products_ = 0;
};

}  // namespace

Plan::Plan(const Cudnn& cudnn, void* descriptor) : notes(notes_of(cudnn, descriptor)) {
  int64_t count = 0;
  cudnn.get_attribute(descriptor, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count,
                      &workspace_bytes);
  const PlanJson all = json_of(cudnn, descriptor);
  cudnn.discard_message();
  const PlanJson& graph = member(all, "operationGraph");
  if (!graph.is_object()) return;
  GraphReader(*this).read(graph);

  PlanJson rest = PlanJson::object();
  if (all.contains("cudnnVersion")) rest["cudnnVersion"] = member(all, "cudnnVersion");
  for (const char* key : {"engineId", "knobChoices"}) {
    if (member(all, "engine").contains(key)) rest["engine"][key] = member(member(all, "engine"), key);
  }
  const std::string graph_text = graph.dump();
  json = R"({"operationGraph":)" + graph_text + (rest.empty() ? "" : ",") + rest.dump().substr(1);
  graph_hash = std::hash<std::string>()(graph_text);
  hash = std::hash<std::string>()(json);
}

bool VariantPack::has_attribute(int name) {
  return name >= CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS && name <= kOverriddenStrides;
}

void VariantPack::set(int name, int64_t count, const void* values) {
  const auto* numbers = static_cast<const int64_t*>(values);
  if (name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) ids.assign(numbers, numbers + count);
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
    pointers.assign(static_cast<void* const*>(values), static_cast<void* const*>(values) + count);
  if (name == kOverriddenIds) overridden_ids.assign(numbers, numbers + count);
  // cudnn-frontend passes the address of a C++ vector here, and cuDNN reads it as one.
  if ((name == kOverriddenSizes || name == kOverriddenStrides) && !overridden_ids.empty())
    (name == kOverriddenSizes ? sizes : strides) = *static_cast<const decltype(sizes)*>(values);
}

}  // namespace dnnrepro::watcher
