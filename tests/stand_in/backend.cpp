// Reads an operation's descriptor by the table of node kinds.
#include "stand_in/backend.hpp"

namespace dnnrepro::stand_in {

const NodeKind& kind_of(const BackendObject& operation) {
  const NodeKind* kind = find_node_kind(std::to_string(operation.kind), "");
  require(kind != nullptr, "an operation that it knows");
  if (kind->name != "pointwise") return *kind;
  const int64_t mode = operation.child(name_in(kind->part->attribute)).number(CUDNN_ATTR_POINTWISE_MODE);
  return *find_node_kind(kind->descriptor.text, std::to_string(mode));
}

std::optional<Value> given_setting(const BackendObject& operation, const Setting& setting) {
  if (setting.home == Setting::Home::nested) return std::nullopt;
  const BackendObject& home = setting.home == Setting::Home::part
                                  ? operation.child(name_in(kind_of(operation).part->attribute))
                                  : operation;
  const cudnnBackendAttributeName_t name = name_in(setting.attribute);
  if (setting.fallback && !home.numbers.contains(name)) return std::nullopt;
  const int64_t bits = home.number(name);
  if (setting.type == Setting::Type::flag) return bits != 0;
  if (setting.type == Setting::Type::word) return setting.choices->word_for(std::to_string(bits));
  if (home.types.at(name) == CUDNN_TYPE_DOUBLE) return std::bit_cast<double>(bits);
  if (home.types.at(name) == CUDNN_TYPE_FLOAT) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return home.list(name);
}

}  // namespace dnnrepro::stand_in
