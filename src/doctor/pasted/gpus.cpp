// The GPUs that a pasted text names.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"

namespace dnnrepro {
namespace {

std::string display_name(const std::string& name) {
  std::string shown = upper(name);
  if (shown.ends_with("TI")) shown.back() = 'i';
  return replace_all(shown, " ADA", " Ada");
}

}  // namespace

void read_gpus(std::string text, Machine& machine) {
  // The rules read only the capability, so one GPU of each is enough.
  const auto add = [&](const std::string& name, int capability) {
    if (std::ranges::count(machine.gpus, capability, &Gpu::compute_capability) == 0)
      machine.gpus.push_back({.name = name, .compute_capability = capability});
  };
  constexpr const char* kAlone = R"(\b({})(?![a-z0-9]))";
  constexpr const char* kInContext =
      R"(\b(?:(?:nvidia|tesla|geforce|my|gpu:?|gpu is|on an?) ({0})\b|({0}) gpus?\b))";
  for (const KnowledgeRow& model : knowledge_rows("phrases", "gpus", "capability names needs_context")) {
    const std::string names = model.text("names");
    const bool needs_context = model.is_true("needs_context");
    // The names alone are much quicker to look for than their context.
    if (needs_context && !first_match(text, names)) continue;
    for (const Match& match :
         take_matches(text, fmt::format(fmt::runtime(needs_context ? kInContext : kAlone), names)))
      add(display_name(join(match.groups, "")), static_cast<int>(model.number("capability")));
  }
  if (!machine.gpus.empty()) return;
  take_matches(
      text, R"(\b(?:require[sd]?|needs?|minimum|least|supports?) (?:[a-z]{1,10} ){0,3}compute capability)");
  const std::string stated = first_group(
      text, R"((?:(?:with|of|has) cuda capability|compute capability(?::| is)?|minor version number:))"
            R"( (?:sm_)?([1-9]\d?\.?\d)\b)");
  if (!stated.empty()) add("GPU", std::stoi(replace_all(stated, ".", "")));
}

}  // namespace dnnrepro
