#include "doctor/diagnose.hpp"

#include "doctor/machine/run_facts.hpp"
#include "doctor/rules/rules.hpp"

namespace dnnrepro {

std::vector<Finding> diagnose_run(const Environment& environment, const std::vector<Result>& results) {
  Findings findings = apply_rules(machine_of_run(environment, results));
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::info; });
  return findings;
}

}  // namespace dnnrepro
