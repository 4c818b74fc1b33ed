#pragma once

#include "stand_in/job.hpp"
// The API's declarations come first, to be exported.
#include "reference/graph/node_kind.hpp"

namespace dnnrepro::stand_in {

// A descriptor keeps copies of those that it was given.
struct BackendObject {
  cudnnBackendDescriptorType_t kind{};
  bool finalized = false;
  std::map<cudnnBackendAttributeName_t, Ints> numbers{};  // each element's bytes
  std::map<cudnnBackendAttributeName_t, cudnnBackendAttributeType_t> types{};
  std::map<cudnnBackendAttributeName_t, std::vector<std::shared_ptr<const BackendObject>>> children{};

  const Ints& list(cudnnBackendAttributeName_t name) const {
    require(numbers.contains(name), "an attribute that was never set");
    return numbers.at(name);
  }
  int64_t number(cudnnBackendAttributeName_t name) const { return list(name).at(0); }
  bool flag(cudnnBackendAttributeName_t name) const { return numbers.contains(name) && number(name) != 0; }
  const BackendObject& child(cudnnBackendAttributeName_t name) const {
    require(children.contains(name), "a descriptor that was never set");
    return *children.at(name).at(0);
  }
};

inline cudnnBackendAttributeName_t name_in(const Backend::Attribute& attribute) {
  return static_cast<cudnnBackendAttributeName_t>(attribute.constant);
}

// What an attention holds from 9.21 on.
inline constexpr auto kSubgraph = static_cast<cudnnBackendAttributeName_t>(2811);
inline constexpr auto kSubgraphInput = static_cast<cudnnBackendAttributeName_t>(2812);
inline constexpr auto kSubgraphOutput = static_cast<cudnnBackendAttributeName_t>(2813);
inline constexpr auto kInnerSoftmax = static_cast<cudnnBackendAttributeName_t>(2814);

inline constexpr auto kOffsetMultiplier = static_cast<cudnnBackendAttributeName_t>(914);

const NodeKind& kind_of(const BackendObject& operation);
// Nothing if the caller left it to its fallback.
std::optional<Value> given_setting(const BackendObject& operation, const Setting& setting);

std::string plan_json(const BackendObject& engine, const std::vector<BackendObject>& knobs);

// Decodes an operation graph and the pointers of a variant pack.
Job graph_job(const BackendObject& graph, const BackendObject& pack, int64_t engine);

}  // namespace dnnrepro::stand_in
