#include "results/report/junit.hpp"

#include <fmt/core.h>

#include "results/report/facts.hpp"
#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

// The element that gives the outcome; empty for a pass. A known defect is skipped, like an expected failure.
std::string_view junit_outcome(const Result& result, bool strict) {
  if (result.fails_run(strict)) return result.blames_environment() ? "error" : "failure";
  return says_nothing(result.verdict) || result.verdict == Verdict::known ? "skipped" : "";
}

std::string junit_details(const Result& result, bool stand_in) {
  Strings lines;
  if (stand_in) lines.emplace_back(kStandInWarning);
  lines.push_back("verdict: " + name_of(result.verdict));
  if (!result.reason.empty()) lines.push_back("reason: " + result.reason);
  for (const TensorCheck& tensor : result.tensors) {
    if (tensor.ok()) continue;
    lines.push_back(fmt::format("{}: {}, error {:.2e}, limit {:.2e}", tensor.name, tensor.problem,
                                tensor.error, tensor.limit));
  }
  for (const auto& [name, value] : result_facts(result)) lines.push_back(fmt::format("{}: {}", name, value));
  return escaped(join(lines, "\n"));
}

std::string junit_case(const Record& record, const Result& result, const std::string& suite, bool name_gpu) {
  const std::string name = name_gpu ? fmt::format("{} (GPU {})", result.id, result.gpu) : result.id;
  const std::string details = junit_details(result, record.environment.stand_in);
  const std::string_view outcome = junit_outcome(result, record.strict);
  const std::string message =
      escaped(printable(fmt::format("{}: {}", name_of(result.verdict), result.reason)));
  std::string body;
  if (outcome == "skipped") body = fmt::format("<skipped message=\"{}\"/>", message);
  if (result.fails_run(record.strict)) {
    body = fmt::format("<{0} type=\"{1}\" message=\"{2}\">{3}</{0}>", outcome, name_of(result.verdict),
                       message, details);
  } else {
    body += fmt::format("<system-out>{}</system-out>", details);
  }
  return fmt::format(
      "    <testcase name=\"{}\" classname=\"{}\" time=\"{:.6f}\">\n      {}\n    </testcase>\n",
      escaped(name), escaped(result.op.empty() ? suite : suite + "." + result.op),
      result.timing ? result.timing->median_us / 1e6 : 0.0, body);
}

}  // namespace

std::string junit_xml(const Record& record) {
  const std::string suite = record.environment.stand_in ? "dnnrepro-stand-in" : "dnnrepro";
  const bool several_gpus = gpus_used(record).size() > 1;
  std::map<std::string_view, int> outcomes;
  std::string cases;
  for (const Result& result : record.results) {
    ++outcomes[junit_outcome(result, record.strict)];
    cases += junit_case(record, result, suite, several_gpus);
  }
  if (record.interrupted) {  // or a CI server would show half a run as green
    ++outcomes["error"];
    cases += fmt::format(
        "    <testcase name=\"interrupted\" classname=\"{}\" time=\"0\">\n"
        "      <error type=\"interrupted\" message=\"the run was stopped before its last case\"/>\n"
        "    </testcase>\n",
        suite);
  }
  std::string properties;
  for (const auto& [name, value] : environment_facts(record)) {
    properties += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", escaped(name), escaped(value));
  }
  const std::string totals = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
                                         suite, record.results.size() + (record.interrupted ? 1 : 0),
                                         outcomes["failure"], outcomes["error"], record.seconds);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
      "  <testsuite {0} skipped=\"{1}\" timestamp=\"{2}\" hostname=\"{3}\">\n"
      "    <properties>\n{4}    </properties>\n{5}  </testsuite>\n</testsuites>\n",
      totals, outcomes["skipped"], escaped(record.started), escaped(record.environment.host), properties,
      cases);
}

}  // namespace dnnrepro
