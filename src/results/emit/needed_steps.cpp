#include "results/emit/needed_steps.hpp"

#include <set>

#include "base/pattern.hpp"

namespace dnnrepro {
namespace {

bool mentions(const std::vector<Operand>& operands, const std::string& variable) {
  return std::ranges::any_of(operands, [&](const Operand& each) {
    return first_match(each.text, "^" + variable + R"(\b)").has_value();
  });
}

// Whether the step hands the variable to a computation, or copies into it.
bool may_write(const Step& step, const std::string& variable, bool& is_in_pack) {
  if (const auto* gather = std::get_if<Gather>(&step.action))
    is_in_pack = mentions(gather->pointers, variable);
  if (const auto* copy = std::get_if<Copy>(&step.action)) return mentions({copy->to}, variable);
  if (const auto* call = std::get_if<CallStep>(&step.action))
    return call->phase != Phase::setup && (is_in_pack || mentions(call->arguments, variable));
  const auto* loop = std::get_if<Loop>(&step.action);
  return loop != nullptr && std::ranges::any_of(loop->body, [&](const Step& inner) {
           return may_write(inner, variable, is_in_pack);
         });
}

size_t steps_until_the_failure(const Plan& plan, std::span<const Step> steps, const Focus& focus,
                               const BufferCheck* comparison) {
  const TensorSpec* spec = find_tensor(plan.tensors(), focus.tensor);
  if (spec != nullptr && !spec->is_input() && comparison != nullptr && comparison->type) {
    bool is_in_pack = false;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (may_write(steps[i], plan.variable_of(plan.home_of(*spec)), is_in_pack)) return i + 1;
    }
  }
  for (size_t end = steps.size(); end > 0; --end) {
    const auto* call = std::get_if<CallStep>(&steps[end - 1].action);
    if (call != nullptr && call->phase != Phase::setup && call->function == focus.function) return end;
  }
  return steps.size();
}

// The buffer of an output or a workspace is made by the graph that writes it. Empty if it is not known.
std::string failing_graph(const Plan& plan, const Focus& focus) {
  const TensorSpec* spec = find_tensor(plan.tensors(), focus.tensor);
  if (spec != nullptr && spec->is_input()) return {};
  const std::string buffer = spec != nullptr ? plan.variable_of(*spec) : focus.tensor;
  for (const Step& step : plan.steps()) {
    const auto* allocate = std::get_if<Allocate>(&step.action);
    if (allocate != nullptr && plan.variables()[allocate->variable].name == buffer) return step.graph;
  }
  return focus.graph;
}

std::vector<Step> steps_of(const Plan& plan, const std::string& graph) {
  std::set<std::string> graphs{graph};
  const auto is_used = [&](const Step& step) {
    const auto* allocate = std::get_if<Allocate>(&step.action);
    return allocate != nullptr && std::ranges::any_of(plan.steps(), [&](const Step& user) {
             const auto* gather = std::get_if<Gather>(&user.action);
             return gather != nullptr && graphs.contains(user.graph) &&
                    find_by(gather->pointers, &Operand::variable, allocate->variable) != nullptr;
           });
  };
  // Backwards, since a graph reads only what an earlier one wrote.
  for (auto step = plan.steps().rbegin(); step != plan.steps().rend(); ++step) {
    const TensorSpec* spec =
        is_used(*step) ? find_tensor(plan.tensors(), std::get<Allocate>(step->action).tensor) : nullptr;
    if (spec != nullptr && !spec->is_input()) graphs.insert(step->graph);
  }
  std::vector<Step> steps;
  std::ranges::copy_if(plan.steps(), std::back_inserter(steps),
                       [&](const Step& step) { return graphs.contains(step.graph) || is_used(step); });
  return steps;
}

}  // namespace

std::vector<Step> needed_steps(const Plan& plan, const Focus& focus, const BufferCheck* comparison) {
  const std::string graph = failing_graph(plan, focus);
  const bool is_in_plan = !graph.empty() && find_by(plan.steps(), &Step::graph, graph) != nullptr;
  std::vector<Step> steps = is_in_plan ? steps_of(plan, graph) : plan.steps();
  steps.erase(steps.begin() + static_cast<int64_t>(steps_until_the_failure(plan, steps, focus, comparison)),
              steps.end());
  std::erase_if(steps, [](const Step& step) { return step.for_the_record || step.is_engine_search; });
  return steps;
}

}  // namespace dnnrepro
