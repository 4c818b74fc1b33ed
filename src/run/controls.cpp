#include "run/controls.hpp"

#include "model/case/load.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

std::vector<Case> tiny_cases() {
  std::vector<Case> cases;
  for (const Schema* op : all_ops()) {
    const std::string yaml =
        fmt::format("{{id: {0}, op: {0}, {1}}}", op->name(), op_named(op->name()).tiny_case());
    cases.push_back(parse_cases(yaml, all_ops()).at(0));
  }
  std::ranges::sort(cases, {}, &Case::id);
  return cases;
}

std::string Controls::failures_text() const {
  return fmt::format("{} of {} tiny cases of other ops fail too ({})", failed.size(),
                     failed.size() + passed.size(), first_failure);
}

Controls run_controls(Runner& runner, const std::string& failed_op) {
  Controls controls;
  for (const Case& c : tiny_cases()) {
    if (c.op() == failed_op) continue;
    const Result result = runner.run(c);
    if (is_right(result.observed)) controls.passed.push_back(c.op());
    if (!is_failure(result.observed)) continue;
    if (controls.failed.empty()) controls.first_failure = fmt::format("{}: {}", c.op(), result.reason);
    controls.failed.push_back(c.op());
  }
  return controls;
}

}  // namespace dnnrepro
