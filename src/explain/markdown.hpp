#pragma once

#include "doctor/diagnose.hpp"
#include "report/record.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// What a bug report says of one case.
struct BugReport {
  Case c;
  Record record;  // with that case's result alone
  std::optional<Shrunk> shrunk{};
  std::vector<Finding> findings{};
  std::string cpp{};  // empty where an obstacle says why
  std::string cpp_obstacle{};
  std::string torch{};
  std::string torch_obstacle{};
  std::string api_log{};
  std::string compiler{};
};

std::string report_markdown(const BugReport& report);

// Any text as a Markdown code span, in which nothing is markup, a link or a mention.
std::string markdown_code(const std::string& text);

}  // namespace dnnrepro
