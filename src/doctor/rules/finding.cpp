#include "doctor/rules/finding.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace dnnrepro {
namespace {

const char* severity_name(Severity severity) {
  return severity == Severity::error ? "error" : severity == Severity::warning ? "warning" : "info";
}

const char* confidence_name(Confidence confidence) {
  return confidence == Confidence::certain ? "certain" : "probable";
}

}  // namespace

std::string finding_text(const Finding& finding) {
  std::string text = fmt::format("{} {} ({}): {}\n", severity_name(finding.severity), finding.code,
                                 confidence_name(finding.confidence), printable(finding.message));
  for (const std::string& line : finding.evidence) text += fmt::format("    - {}\n", printable(line));
  text += fmt::format("    fix: {}\n", printable(finding.fix));
  if (!finding.cases.empty()) text += fmt::format("    cases: {}\n", join(finding.cases));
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
          {"sources", finding.sources},
          {"cases", finding.cases}};
}

}  // namespace dnnrepro
