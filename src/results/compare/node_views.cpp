#include "results/compare/node_views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string_view>

#include "results/compare/host_list.hpp"
#include "results/compare/nodes.hpp"
#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kWidestNodeName = 40;

// The element that gives the outcome; empty for a pass.
std::string_view junit_element_of(const NodeVerdict& node) {
  if (node.state == NodeState::fine) return "";
  return node.is_silent() ? "error" : "failure";
}

std::string junit_case_of(const NodeVerdict& node, const std::string& suite) {
  const std::string said = escaped(printable(fmt::format("{}: {}", name_of(node.state), node.reason)));
  const std::string body =
      node.state == NodeState::fine
          ? fmt::format("<system-out>{}</system-out>", said)
          : fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", junit_element_of(node),
                        name_of(node.state), said, escaped(node.source->name));
  return fmt::format(
      "    <testcase name=\"{}\" classname=\"{}.node\" time=\"{:.3f}\">\n      {}\n    </testcase>\n",
      escaped(node.source->node), suite, node.source->record.seconds, body);
}

}  // namespace

Strings node_table(const Comparison& comparison) {
  size_t width = 0;
  for (const NodeVerdict& node : comparison.nodes)
    width = std::clamp(node.source->node.size(), width, kWidestNodeName);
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
    if (node.drain) names.push_back(node.source->node);
  }
  return host_list_of(names);
}

Json nodes_json(const Comparison& comparison) {
  Json nodes = Json::array();
  for (const NodeVerdict& node : comparison.nodes) {
    nodes.push_back({{"node", node.source->node},
                     {"record", node.source->name.empty() ? Json() : Json(node.source->name)},
                     {"host", node.source->record.environment.host},
                     {"state", name_of(node.state)},
                     {"reason", node.reason},
                     {"drain", node.drain}});
  }
  return nodes;
}

std::string junit_xml(const Comparison& comparison) {
  const std::string suite = comparison.stand_in() ? "dnnrepro-stand-in" : "dnnrepro";
  std::map<std::string_view, int> outcomes;
  std::string cases;
  for (const NodeVerdict& node : comparison.nodes) {
    ++outcomes[junit_element_of(node)];
    cases += junit_case_of(node, suite);
  }
  const std::string totals = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}")", suite,
                                         comparison.nodes.size(), outcomes["failure"], outcomes["error"]);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"0\">\n{1}{2}"
      "  </testsuite>\n</testsuites>\n",
      totals, cases, comparison.stand_in() ? "    " + element("system-out", kStandInWarning) + "\n" : "");
}

std::set<const PackedRecord*> silent_records(const Comparison& comparison) {
  std::set<const PackedRecord*> records;
  for (const NodeVerdict& node : comparison.nodes) {
    // Where there is one node, its cases are what the reader asked for.
    if (node.is_silent() && comparison.nodes.size() > 1) records.insert(node.source);
  }
  return records;
}

}  // namespace dnnrepro
