#pragma once

// What the file of a kind of node needs.
#include "reference/graph/computation.hpp"
#include "reference/graph/expand.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {

#define ATTR(name) NAMED(CUDNN_ATTR_##name)

// The project and its emitted programs build with older headers too, so constants that came after 8.9 go by
// their numbers. The tests of a real cuDNN check them.
#define LATER(type, name, number) Arg<type>(Operand{#type "(" #number " /* " #name " */)", number})
#define LATER_ATTR(name, number) LATER(cudnnBackendAttributeName_t, CUDNN_ATTR_##name, number)

inline constexpr auto kIn = Port::Use::input;
inline constexpr auto kMaybeIn = Port::Use::optional_input;
inline constexpr auto kOut = Port::Use::output;
inline constexpr auto kMaybeOut = Port::Use::optional_output;
inline constexpr auto kWord = Setting::Type::word;
inline constexpr auto kNode = Setting::Home::node;
inline constexpr auto kPart = Setting::Home::part;

// Of a step from `x` to `out` that an expansion needs, and that neither cuDNN nor a case has.
inline NodeDeclaration only_for_the_reference(const char* name) {
  const Operand none{"none", 0xffff};
  return {name,
          Backend::Kind(none),
          std::nullopt,
          {{"x", kIn, Backend::Attribute(none), "", ""}, {"out", kOut, Backend::Attribute(none), "", ""}}};
}

inline Setting compute(const Backend::Attribute& attribute, const char* json = "mathPrec",
                       const char* logged = "mathPrec") {
  return {"compute", kWord, kPart, attribute, json, logged, "f32", &data_types()};
}

inline Setting real(const char* name, const Backend::Attribute& attribute, const char* json,
                    const char* logged, double fallback) {
  return {name, Setting::Type::real, kPart, attribute, json, logged, fallback, nullptr, false};
}

inline Setting scaling(const char* name, const Backend::Attribute& attribute, const char* theirs,
                       double fallback, bool always_set) {
  return {name, Setting::Type::scaling, kNode, attribute, theirs, theirs, fallback, nullptr, always_set};
}

inline Setting per_axis(const char* name, const Backend::Attribute& attribute, const char* json,
                        const char* logged, std::optional<Value> fallback) {
  return {name, Setting::Type::integers, kPart, attribute, json, logged, std::move(fallback)};
}

}  // namespace dnnrepro
