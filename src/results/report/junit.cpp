#include "results/report/junit.hpp"

#include <fmt/core.h>

#include "results/report/facts.hpp"
#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

// The element that gives the outcome; empty for a pass. A known defect is skipped, like an expected failure.
const char* junit_outcome(const Result& result, bool strict) {
  if (result.fails_run(strict)) return result.blames_environment() ? "error" : "failure";
  return says_nothing(result.verdict) || result.verdict == Verdict::known ? "skipped" : "";
}

std::string junit_details(const Result& result) {
  Strings lines{"verdict: " + name_of(result.verdict)};
  if (!result.reason.empty()) lines.push_back("reason: " + result.reason);
  for (const TensorCheck& tensor : result.tensors) {
    if (tensor.ok()) continue;
    lines.push_back(fmt::format("{}: {}, error {:.2e}, limit {:.2e}", tensor.name, tensor.problem,
                                tensor.error, tensor.limit));
  }
  for (const auto& [name, value] : result_facts(result)) lines.push_back(fmt::format("{}: {}", name, value));
  return join(lines, "\n");
}

std::string case_xml(const JunitCase& test, const std::string& suite, bool stand_in) {
  const std::string details = (stand_in ? std::string(kStandInWarning) + "\n" : "") + test.details;
  const std::string message = escaped(printable(test.kind + ": " + test.reason));
  std::string body = element("system-out", details);
  if (test.outcome == "skipped") {
    body.insert(0, fmt::format(R"(<skipped message="{}"/>)", message));
  } else if (!test.outcome.empty()) {
    body = fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", test.outcome, test.kind, message,
                       escaped(details));
  }
  return fmt::format(
      "    <testcase name=\"{}\" classname=\"{}\" time=\"{:.6f}\">\n      {}\n    </testcase>\n",
      escaped(test.name), escaped(test.group.empty() ? suite : suite + "." + test.group), test.seconds, body);
}

}  // namespace

std::string junit_document(const std::vector<JunitCase>& cases, bool stand_in, const Record* run) {
  const std::string suite = stand_in ? "dnnrepro-stand-in" : "dnnrepro";
  const auto count = [&](const char* outcome) {
    return std::ranges::count(cases, outcome, &JunitCase::outcome);
  };
  std::string totals = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}")", suite, cases.size(),
                                   count("failure"), count("error"));
  std::string attributes = fmt::format(R"(skipped="{}")", count("skipped"));
  std::string body;
  if (run != nullptr) {
    totals += fmt::format(R"( time="{:.3f}")", run->seconds);
    attributes += fmt::format(R"( timestamp="{}" hostname="{}")", escaped(run->started),
                              escaped(run->environment.host));
    for (const auto& [name, value] : environment_facts(*run))
      body += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", escaped(name), escaped(value));
    body = "    <properties>\n" + body + "    </properties>\n";
  }
  for (const JunitCase& test : cases) body += case_xml(test, suite, stand_in);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} {1}>\n{2}  "
      "</testsuite>\n</testsuites>\n",
      totals, attributes, body);
}

std::string junit_xml(const Record& record) {
  const bool several_gpus = ran_on_several_gpus(record);
  std::vector<JunitCase> cases;
  for (const Result& result : record.results) {
    cases.push_back({result_name(result, several_gpus), result.op, junit_outcome(result, record.strict),
                     name_of(result.verdict), result.reason, junit_details(result),
                     result.timing ? result.timing->median_us / 1e6 : 0});
  }
  if (record.interrupted)  // or a CI server would show half a run as green
    cases.push_back({"interrupted", "", "error", "interrupted", "the run was stopped before its last case"});
  return junit_document(cases, record.environment.stand_in, &record);
}

}  // namespace dnnrepro
