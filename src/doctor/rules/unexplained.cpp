// What to say when no rule names a cause.

#include <fmt/core.h>

#include "doctor/rules/build.hpp"
#include "doctor/rules/known_cause.hpp"
#include "doctor/rules/rules.hpp"

namespace dnnrepro {
namespace {

Finding unexplained_trouble(const Machine& machine) {
  const std::string place = machine.failed_op.empty() ? "" : " in " + machine.failed_op;
  Finding finding =
      machine.failures.empty()
          ? worded("unexplained_complaint", {}, {excerpt_of(machine.complaint)})
          : worded("unexplained_failure", {{"failure", machine.failures.front().status + place}});
  for (const Finding& lead : causes_shown(known_causes().leads, machine)) {
    finding.evidence.push_back(lead.message + " " + lead.fix);
    finding.sources.insert(finding.sources.end(), lead.sources.begin(), lead.sources.end());
  }
  if (machine.failed_with({"CUDNN"}))
    finding.evidence.push_back(fix_text({{"cuDNN gives its own account with <logging>"}}, machine));
  return finding;
}

}  // namespace

Strings missing_facts(const Machine& machine) {
  Strings missing;
  if (!machine.pasted) return missing;
  const Build build = builds_on(machine).front();
  const bool failed = machine.has_trouble();
  const bool torch = build.framework.starts_with("PyTorch");
  if (machine.gpus.empty()) missing.emplace_back("the GPU's model: `nvidia-smi -L`");
  if (!build.cudnn || (failed && !(build.cudnn_known && build.cudnn->has_minor()))) {
    missing.push_back(
        fmt::format("the exact cuDNN release that the program loads: {}",
                    torch ? "`torch.backends.cudnn.version()`" : "`dnnrepro doctor --python EXE`"));
  }
  if (!build.cuda || (failed && !build.cuda_known)) {
    missing.push_back(fmt::format("the CUDA version that the program was built with{}",
                                  torch ? ": `torch.version.cuda`" : ""));
  }
  if (!machine.driver && !machine.driver_cuda) missing.emplace_back("the driver's version: `nvidia-smi`");
  if (!failed) return missing;
  if (machine.frameworks.empty() || !machine.frameworks.front().version) {
    missing.emplace_back("the framework and its version");
  }
  if (machine.failed_op.empty()) missing.emplace_back("the op that failed: the whole traceback");
  if (!machine.memory) missing.emplace_back("the GPU's free memory when it failed: `nvidia-smi`");
  return missing;
}

void check_unexplained(const Machine& machine, Findings& findings) {
  if (has_error(findings)) return;
  if (!machine.machine_faults.empty()) findings.push_back(worded("calls_fail", {}, machine.machine_faults));
  if (!machine.pasted) return;
  const auto answers = [](const Finding& f) {
    return f.severity == Severity::warning || f.code == "harmless";
  };
  if (machine.has_trouble()) {
    findings.push_back(unexplained_trouble(machine));
  } else if (!missing_facts(machine).empty() && std::ranges::none_of(findings, answers)) {
    findings.push_back(
        worded("too_few_facts", {{"flags", machine.frameworks.empty() ? "" : " --python EXE"}}));
  }
}

}  // namespace dnnrepro
