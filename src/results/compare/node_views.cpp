#include <fmt/core.h>

#include "results/compare/host_list.hpp"
#include "results/compare/views.hpp"
#include "results/report/junit.hpp"

namespace dnnrepro {

Strings node_table(const Comparison& comparison) {
  constexpr size_t kWidestName = 40;
  size_t width = 0;
  for (const NodeVerdict& node : comparison.nodes)
    width = std::clamp(node.source->node.size(), width, kWidestName);
  Strings lines;
  for (const NodeVerdict& node : comparison.nodes)
    lines.push_back(
        fmt::format("{:<{}}  {:<10}  {}", node.source->node, width, name_of(node.state), node.reason));
  return lines;
}

std::string nodes_summary(const Comparison& comparison) {
  std::map<NodeState, int> counts;
  for (const NodeVerdict& node : comparison.nodes) ++counts[node.state];
  Strings parts;
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(state)));
  return fmt::format("{}: {}", counted(std::ssize(comparison.nodes), "node"), join(parts));
}

std::string drain_list(const Comparison& comparison) {
  Strings names;
  for (const NodeVerdict& node : comparison.nodes) {
    if (node.drain()) names.push_back(node.source->node);
  }
  return host_list_of(names);
}

std::string junit_xml(const Comparison& comparison) {
  std::vector<JunitCase> cases;
  for (const NodeVerdict& node : comparison.nodes) {
    const char* outcome = node.state == NodeState::fine ? "" : node.is_silent() ? "error" : "failure";
    cases.push_back({node.source->node, "node", outcome, name_of(node.state), node.reason,
                     node.reason + "\n" + node.source->name, node.source->record.seconds});
  }
  return junit_document(cases, comparison.stand_in());
}

}  // namespace dnnrepro
