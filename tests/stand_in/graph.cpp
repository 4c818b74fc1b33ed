// The graph API. Engine 0 is exact, 1 has tensor cores, and 2 takes nothing.
#include <cstring>
#include <thread>

#include "stand_in/backend.hpp"
#include "stand_in/device.hpp"
#include "stand_in/settings.hpp"

namespace dnnrepro::stand_in {
namespace {

constexpr int64_t kTensorCoreEngine = 1;
constexpr int64_t kUselessEngine = 2;
constexpr int64_t kEngines = 3;

BackendObject& node_at(const void* descriptors, int64_t index = 0) {
  return *static_cast<BackendObject* const*>(descriptors)[index];
}

size_t element_size(cudnnBackendAttributeType_t type) {
  const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_VOID_PTR ||
                    type == CUDNN_TYPE_HANDLE;
  return wide ? 8 : type == CUDNN_TYPE_BOOLEAN ? 1 : 4;
}

BackendObject config_for(const BackendObject& heuristic, int64_t index) {
  const BackendObject engine{
      CUDNN_BACKEND_ENGINE_DESCRIPTOR,
      true,
      {{CUDNN_ATTR_ENGINE_GLOBAL_INDEX, {index}}},
      {},
      {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, heuristic.children.at(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)}}};
  return {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
          true,
          {},
          {},
          {{CUDNN_ATTR_ENGINECFG_ENGINE, {std::make_shared<BackendObject>(engine)}}}};
}

std::vector<BackendObject> nodes_of(const BackendObject& node, cudnnBackendAttributeName_t name) {
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    std::vector<BackendObject> offers{config_for(node, kUselessEngine), config_for(node, kTensorCoreEngine)};
    offers.resize(settings().offers, config_for(node, 0));
    return offers;
  }
  if (name != CUDNN_ATTR_ENGINECFG_KNOB_CHOICES) return {node.child(name)};
  std::vector<BackendObject> chosen;
  if (node.children.contains(name)) {
    for (const auto& knob : node.children.at(name)) chosen.push_back(*knob);
    return chosen;
  }
  return {{CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
           true,
           {{CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, {CUDNN_KNOB_TYPE_TILE_SIZE}},
            {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, {4}}}}};
}

Ints numbers_of(const BackendObject& node, cudnnBackendAttributeName_t name) {
  if (name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT) return {kEngines};
  if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) return {kWorkspaceBytes};
  if (name != CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) return node.list(name);
  return node.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) == kTensorCoreEngine
             ? Ints{CUDNN_NUMERICAL_NOTE_TENSOR_CORE}
             : settings().engine_notes;
}

const BackendObject& engine_of(const BackendObject& plan) {
  return plan.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).child(CUDNN_ATTR_ENGINECFG_ENGINE);
}

}  // namespace
}  // namespace dnnrepro::stand_in

using namespace dnnrepro;
using namespace dnnrepro::stand_in;

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
                                           cudnnBackendDescriptor_t* made) {
  return answer(made, new BackendObject{kind});
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete static_cast<BackendObject*>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  return guarded([&] {
    BackendObject& node = node_at(&descriptor);
    require(!node.finalized, "attributes before the descriptor is finalized");
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      node.children[name].clear();
      for (int64_t i = 0; i < count; ++i) {
        require(node_at(values, i).finalized, "finalized descriptors as attributes");
        node.children[name].push_back(std::make_shared<BackendObject>(node_at(values, i)));
      }
      return;
    }
    node.types[name] = type;
    Ints& numbers = node.numbers[name] = Ints(count);
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(&numbers[i], static_cast<const std::byte*>(values) + i * element_size(type),
                  element_size(type));
  });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return guarded([&] {
    BackendObject& node = node_at(&descriptor);
    if (node.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR &&
        engine_of(node).number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) >= kUselessEngine)
      throw Refusal{"NOT_SUPPORTED", "this engine takes nothing"};
    if (node.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
      std::this_thread::sleep_for(std::chrono::duration<double>(settings().compile_seconds));
    node.finalized = true;
  });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t most, int64_t* count,
                                       void* values) {
  return guarded([&] {
    const BackendObject& node = node_at(&descriptor);
    require(node.finalized, "a finalized descriptor to read from");
    if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) {
      require(type == CUDNN_TYPE_CHAR, "CUDNN_TYPE_CHAR for a plan's JSON");
      const BackendObject& config = node.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
      const std::string json =
          plan_json(engine_of(node), nodes_of(config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES));
      const int64_t size = std::ssize(json) + 1;
      answer_if_asked(count, size);
      if (values == nullptr) return;
      require(most >= size, "room for all of a plan's JSON");
      std::memcpy(values, json.c_str(), size);
      return;
    }
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      const std::vector<BackendObject> nodes = nodes_of(node, name);
      *count = std::ssize(nodes);
      for (int64_t i = 0; i < std::min(most, *count); ++i) node_at(values, i) = nodes[i];
      return;
    }
    const Ints numbers = numbers_of(node, name);
    *count = std::min(most, std::ssize(numbers));
    for (int64_t i = 0; i < *count; ++i)
      std::memcpy(static_cast<std::byte*>(values) + i * element_size(type), &numbers[i], element_size(type));
  });
}

namespace {

cudnnStatus_t execute(void* plan, void* pack) {
  return guarded([&] {
    const BackendObject& engine = engine_of(node_at(&plan));
    const int64_t number = engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    require_workspace(std::bit_cast<const void*>(node_at(&pack).number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)),
                      kWorkspaceBytes);
    BackendObject used = node_at(&pack);
    if (Ints& pointers = used.numbers[CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS]; settings().keeps_first_pointers)
      pointers =
          node_at(&plan).numbers.emplace(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers).first->second;
    Job job = graph_job(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH), used, number);
    if (number == kTensorCoreEngine && job.c.op() == "conv") job.mistakes.emplace_back("tf32");
    run(std::move(job));
  });
}

cudnnStatus_t execute_into(cudaGraph_t graph, bool replaces, void* plan, void* pack) {
  cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM;
  record_into(graph, replaces, [&] { status = execute(plan, pack); });
  return status;
}

}  // namespace

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  return execute(plan, pack);
}

cudnnStatus_t cudnnBackendPopulateCudaGraph(cudnnHandle_t, cudnnBackendDescriptor_t plan,
                                            cudnnBackendDescriptor_t pack, cudaGraph_t graph) {
  return execute_into(graph, false, plan, pack);
}

cudnnStatus_t cudnnBackendUpdateCudaGraph(cudnnHandle_t, cudnnBackendDescriptor_t plan,
                                          cudnnBackendDescriptor_t pack, cudaGraph_t graph) {
  return execute_into(graph, true, plan, pack);
}
