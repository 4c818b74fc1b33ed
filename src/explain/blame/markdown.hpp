#pragma once

#include "doctor/examine.hpp"
#include "explain/blame/snippets.hpp"
#include "results/knowledge/known_problem.hpp"
#include "results/report/record.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// What a report says beside the failure itself.
struct Circumstances {
  std::string built_in{};  // the ID of a built-in case that is the same, or shows the same
  const KnownProblem* problem = nullptr;
  std::vector<Workaround> workarounds{};
  // Of a program:
  std::string python{};
  std::string framework{};     // with its version
  Strings errors{};            // the exception's type, and cuDNN's and CUDA's own names for what went wrong
  std::string error_output{};  // which may hold anything, and never enters a report

  std::optional<Release> framework_version() const {
    return Release::parse(framework.substr(framework.rfind(' ') + 1));
  }
};

// What a bug report says of one case.
struct BugReport {
  Case c;
  Record record;  // with that case's result alone
  std::optional<Shrunk> shrunk{};
  std::string original{};  // the workload before it was shrunk
  Circumstances circumstances{};
  std::vector<Finding> findings{};
  std::vector<Snippet> snippets{};
  FileNames file_names{};
  std::string api_log{};
  std::string compiler{};
  Strings withheld{};  // inputs whose values the failure needs, and which the report leaves out
};

std::string report_markdown(const BugReport& report);

// Any text as a Markdown code span, in which nothing is markup, a link or a mention.
std::string markdown_code(const std::string& text);

}  // namespace dnnrepro
