#include "model/case/case.hpp"

#include "model/case/schema.hpp"

namespace dnnrepro {

const std::string& Case::op() const { return schema->name(); }

Value Case::value(const std::string& name) const {
  if (const auto given = params.find(name); given != params.end()) return given->second;
  return schema->param(name).fallback(*this);
}

bool Case::is(const std::string& name, std::string_view word) const {
  const Value held = value(name);
  return std::holds_alternative<std::string>(held) && std::get<std::string>(held) == word;
}

Ints Case::integers(const std::string& name, int64_t count) const {
  Value held = value(name);
  if (const auto* single = std::get_if<int64_t>(&held)) return Ints(count, *single);
  auto* list = std::get_if<Ints>(&held);
  return list != nullptr ? std::move(*list) : Ints();
}

Reals Case::reals(const std::string& name) const {
  const Value held = value(name);
  const auto* list = std::get_if<Reals>(&held);
  return list != nullptr ? *list : Reals();
}

const YamlNode* Case::tree(const std::string& name) const {
  const auto given = params.find(name);
  const Tree* held = given != params.end() ? std::get_if<Tree>(&given->second) : nullptr;
  return held != nullptr ? held->root.get() : nullptr;
}

}  // namespace dnnrepro
