#include "reference/graph/same_graph.hpp"

#include <cfloat>
#include <set>

#include "reference/graph/shapes.hpp"
#include "reference/nodes/reshape.hpp"

namespace dnnrepro {
namespace {

// The text of cuDNN's log keeps six digits.
bool same_number(double a, double b) {
  a = std::clamp<double>(a, -FLT_MAX, FLT_MAX);
  b = std::clamp<double>(b, -FLT_MAX, FLT_MAX);
  return std::abs(a - b) <= 1e-5 * std::abs(b);
}

bool same_settings(const Node& a, const Node& b) {
  return std::ranges::all_of(a.kind->settings, [&](const Setting& setting) {
    // Indices and truth values come out the same in any type, and so do stats from either kind of softmax.
    const bool exact =
        a.is("gen_index") || a.label().starts_with("cmp_") || a.label().starts_with("logical_");
    if ((setting.name == "compute" && exact) || setting.name == "softmax_node") return true;
    if (setting.type == Setting::Type::real || setting.type == Setting::Type::scaling)
      return same_number(a.real(setting.name), b.real(setting.name));
    return a.setting(setting.name) == b.setting(setting.name);
  });
}

bool same_memory(const GraphTensor& a, const GraphTensor& b) {
  Ints shape = a.shape;
  if (!a.offsets.empty()) shape[0] = 1;  // the offsets stand in for the first stride
  return a.type == b.type && a.offsets.empty() == b.offsets.empty() &&
         a.offset_multiplier == b.offset_multiplier && same_places(shape, a.strides, b.strides);
}

// Walks back from a pair of tensors. Each of their inputs must stand for one of ours throughout.
class GraphMatch {
 public:
  GraphMatch(const LoggedGraph& theirs, const Graph& ours) : theirs_(&theirs), ours_(&ours) {}

  bool tensors(const std::string& their_name, const std::string& our_name) {
    if (!seen_.emplace(their_name, our_name).second) return true;
    const GraphTensor& a = theirs_->graph[their_name];
    const GraphTensor& b = (*ours_)[our_name];
    if (a.shape != b.shape) return false;
    if (a.role == GraphTensor::Role::constant || b.role == GraphTensor::Role::constant)
      return a.role == b.role &&
             (contains(theirs_->assumed, a.name) || same_number(a.values[0], b.values[0]));
    if (a.role == GraphTensor::Role::input || b.role == GraphTensor::Role::input)
      return a.role == b.role && same_memory(a, b) && paired(a, b);
    const Node& from = *theirs_->graph.producer(a.name);
    const Node& our_from = *ours_->producer(b.name);
    if (from.kind != our_from.kind || !same_settings(from, our_from)) return false;
    if (from.is("random") && !paired(a, b)) return false;
    if (from.is("reshape") && reordered_axes(theirs_->graph, from) != reordered_axes(*ours_, our_from))
      return false;
    // An index depends only on its operand's shape.
    if (from.is("gen_index")) return true;
    return std::ranges::all_of(from.kind->ports, [&](const Port& port) {
      // Ours writes its dropout mask out, and a program's seldom does.
      if (port.name == "kept") return true;
      if (from.has(port.name) != our_from.has(port.name)) return false;
      if (!from.has(port.name)) return true;
      if (port.is_output()) return (from[port.name] == a.name) == (our_from[port.name] == b.name);
      return tensors(from[port.name], our_from[port.name]);
    });
  }

  const std::map<std::string, std::string>& their_names() const { return to_theirs_; }

  bool paired(const GraphTensor& a, const GraphTensor& b) {
    return to_ours_.emplace(a.name, b.name).first->second == b.name &&
           to_theirs_.emplace(b.name, a.name).first->second == a.name;
  }

 private:
  const LoggedGraph* theirs_;
  const Graph* ours_;
  std::set<std::pair<std::string, std::string>> seen_;
  std::map<std::string, std::string> to_ours_;
  std::map<std::string, std::string> to_theirs_;
};

std::vector<const GraphTensor*> results_of(const Graph& graph) {
  std::vector<const GraphTensor*> results;
  for (const GraphTensor& tensor : graph.tensors) {
    if (tensor.role != GraphTensor::Role::output) continue;
    const bool kept_mask = graph.is_drawn(tensor.name) && (graph.producer(tensor.name)->has("kept") ||
                                                           !graph.consumers(tensor.name).empty());
    if (!kept_mask) results.push_back(&tensor);
  }
  return results;
}

}  // namespace

bool same_graph(const LoggedGraph& theirs, const Graph& ours,
                std::map<std::string, std::string>* their_names) {
  std::vector<const GraphTensor*> unmatched = results_of(theirs.graph);
  GraphMatch match(theirs, ours);
  for (const GraphTensor* result : results_of(ours)) {
    const auto found = std::ranges::find_if(unmatched, [&](const GraphTensor* candidate) {
      GraphMatch trial = match;
      if (!trial.tensors(candidate->name, result->name) || !same_memory(*candidate, *result)) return false;
      match = std::move(trial);
      return true;
    });
    if (found == unmatched.end()) return false;
    match.paired(**found, *result);
    unmatched.erase(found);
  }
  if (their_names != nullptr) *their_names = match.their_names();
  return unmatched.empty();
}

}  // namespace dnnrepro
