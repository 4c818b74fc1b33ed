// The GPUs that a pasted text names.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"

namespace dnnrepro {
namespace {

struct GpuModel {
  int capability;
  const char* names;
  bool needs_context = false;  // by itself the name could be anything
};

// The first row that matches a name wins.
constexpr GpuModel kGpuModels[] = {
    {120, "rtx pro ?[2-6][05]00"},
    {89, "rtx ?[2-6](?:000|500|880) ada"},
    {86, "(?:rtx ?)?a[2456][05]00"},
    {75, "quadro rtx ?[34568]000|titan rtx"},
    {120, "rtx[ -]?50[5-9]0(?: ?ti)?|50[67]0 ?ti"},
    {89, "rtx[ -]?40[5-9]0(?: ?ti)?|40[67]0 ?ti"},
    {86, "rtx[ -]?30[5-9]0(?: ?ti)?|30[5-9]0 ?ti"},
    {75, "rtx[ -]?20[678]0(?: ?ti)?|2080 ?ti|gtx[ -]?16[356]0(?: ?ti)?|16[56]0 ?(?:ti|super)"},
    {61, "gtx[ -]?10[5-8]0(?: ?ti)?|10[578]0 ?ti|titan xp|quadro p(?:[1-6]000|2200|6[02]0|400)"},
    {52, "gtx[ -]?9[78]0m|gtx[ -]?9[5-8]0(?: ?ti)?|gtx titan x"},
    {50, "gtx[ -]?750(?: ?ti)?|gtx[ -]?9[56]0m|940mx"},
    {35, "gtx[ -]?780(?: ?ti)?|k[24]0[cmx]"},
    {30, "gtx[ -]?(?:6[5-9]|7[67])0(?: ?ti)?"},
    {110, "(?:jetson|agx) (?:agx )?thor"},
    {87, "(?:jetson |agx ){1,2}orin|orin (?:agx|nano|nx)"},
    {72, "(?:jetson |agx ){1,2}xavier|xavier nx"},
    {62, "jetson tx2"},
    {53, "jetson (?:nano|tx1)"},
    {107, "vera rubin"},
    {121, "gb10|dgx spark"},
    {103, "g?b300"},
    {100, "g?b200"},
    {90, "g?h200|h[18]00"},
    {89, "l40s"},
    {86, "a10g"},
    {80, "a[18]00"},
    {75, "t4"},
    {70, "v100s?|titan v|gv100"},
    {60, "g?p100"},
    {37, "k80"},
    {75, "turing(?= (?:gpu|card|arch))"},
    {70, "volta(?= (?:gpu|card|arch))"},
    {61, "pascal(?= (?:gpu|card|arch))"},
    {120, "50[6-9]0", true},
    {90, "h20", true},
    {89, "l4|l[24]0|40[6-9]0", true},
    {86, "a2|a1[06]|a40|30[6-9]0", true},
    {80, "a30", true},
    {61, "p40?", true},
    {52, "m[46]0", true},
    {35, "k[24]0", true},
};

std::string pattern_of(const GpuModel& model) {
  if (!model.needs_context) return fmt::format(R"(\b({})(?![a-z0-9]))", model.names);
  return fmt::format(R"(\b(?:(?:nvidia|tesla|geforce|my|gpu:|gpu is|on an?) ({0})\b|({0}) gpus?\b))",
                     model.names);
}

std::string display_name(const std::string& name) {
  std::string shown = upper(name);
  if (shown.ends_with("TI")) shown.back() = 'i';
  return replace_all(shown, " ADA", " Ada");
}

}  // namespace

void read_gpus(std::string text, Machine& machine) {
  // The rules read only the capability, so one GPU of each is enough.
  const auto add = [&](const std::string& name, int capability) {
    const auto same = [&](const Gpu& gpu) { return gpu.compute_capability == capability; };
    if (std::ranges::none_of(machine.gpus, same))
      machine.gpus.push_back({.name = name, .compute_capability = capability});
  };
  for (const GpuModel& model : kGpuModels) {
    // The names alone are much quicker to look for than their context.
    if (model.needs_context && !first_match(text, model.names)) continue;
    for (const Match& match : take_matches(text, pattern_of(model)))
      add(display_name(join(match.groups, "")), model.capability);
  }
  if (!machine.gpus.empty()) return;
  take_matches(
      text, R"(\b(?:require[sd]?|needs?|minimum|least|supports?) (?:[a-z]{1,10} ){0,3}compute capability)");
  const std::string stated =
      first_group(text, R"((?:(?:with|of|has) cuda capability|compute capability:?|minor version number:))"
                        R"( (?:sm_)?([1-9]\d?\.?\d)\b)");
  if (!stated.empty()) add("GPU", std::stoi(replace_all(stated, ".", "")));
}

}  // namespace dnnrepro
