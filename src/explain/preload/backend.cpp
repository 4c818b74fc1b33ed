// Describes the graph API's plans and variant packs.
#include <algorithm>
#include <numeric>

#include "explain/preload/description.hpp"
#include "explain/preload/state.hpp"

namespace dnnrepro::watcher {
namespace {

constexpr int kMaxNotes = 16;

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

}  // namespace

void Description::add_plan(const void* plan) {
  plan_ = plan;
  ProcessState& process = this_process();
  const std::lock_guard lock(process.mutex);
  uint64_t& number = process.plans[plan];
  if (number == 0) number = ++process.plans_seen;
  add("planNumber", number);
}

void Description::add_variant_pack(const void* descriptor) {
  ProcessState& process = this_process();
  std::unique_lock lock(process.mutex);
  const auto known = process.packs.find(descriptor);
  const VariantPack pack = known != process.packs.end() ? known->second : VariantPack();
  lock.unlock();
  if (pack.overrides_shapes) add("overridesShapes", 1);
  // Sorted, since callers list the tensors in the order of a hash table.
  std::vector<size_t> order(std::min(pack.ids.size(), pack.pointers.size()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return pack.ids[i]; });
  append(FieldKind::descriptor, "variantPack");
  ++depth_;
  for (const size_t i : order) add_address("Uid=" + std::to_string(pack.ids[i]), pack.pointers[i]);
  --depth_;
}

// A plan's JSON has its graph and its engine even if it was restored, and never built in this process.
void Description::add_plan_details(void* plan) {
  int64_t count = 0;
  const Child config(cudnn_, plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                     CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  const Child engine(cudnn_, config.get(), CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  std::array<int, kMaxNotes> notes{};
  if (engine.get() != nullptr &&
      cudnn_.get_attribute(engine.get(), CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                           kMaxNotes, &count, notes.data()) == 0)
    add("numericalNotes", std::span<const int>(notes).first(std::min<int64_t>(count, kMaxNotes)));

  const auto read_json = [&](std::string& json) {
    return cudnn_.get_attribute(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                std::ssize(json), &count,
                                json.empty() ? nullptr : json.data()) == CUDNN_STATUS_SUCCESS;
  };
  std::string json;
  if (!read_json(json) || count <= 0) return;
  json.resize(count);
  if (!read_json(json)) return;
  add("planJson", std::string_view(json).substr(0, json.find('\0')));
}

}  // namespace dnnrepro::watcher
