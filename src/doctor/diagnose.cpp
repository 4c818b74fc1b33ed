#include "doctor/diagnose.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "doctor/rules.hpp"

namespace dnnrepro {
namespace {

const char* severity_name(Severity severity) {
  return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "info";
}

const char* confidence_name(Confidence confidence) {
  return confidence == Confidence::certain ? "certain" : "probable";
}

}  // namespace

std::vector<Finding> diagnose_run(const Environment& environment, const std::vector<Result>& results) {
  Findings findings = apply_rules(machine_of_run(environment, results));
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::info; });
  return findings;
}

std::string finding_text(const Finding& finding) {
  std::string text = fmt::format("{} {} ({}): {}\n", severity_name(finding.severity), finding.code,
                                 confidence_name(finding.confidence), printable(finding.message));
  for (const std::string& line : finding.evidence) text += fmt::format("    - {}\n", printable(line));
  text += fmt::format("    fix: {}\n", printable(finding.fix));
  for (const std::string& source : finding.sources) text += fmt::format("    source: {}\n", source);
  return text;
}

Json finding_json(const Finding& finding) {
  return {{"code", finding.code},
          {"severity", severity_name(finding.severity)},
          {"confidence", confidence_name(finding.confidence)},
          {"message", finding.message},
          {"evidence", finding.evidence},
          {"fix", finding.fix},
          {"sources", finding.sources}};
}

}  // namespace dnnrepro
