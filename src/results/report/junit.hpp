#pragma once

#include "results/report/record.hpp"

namespace dnnrepro {

struct JunitCase {
  std::string name;
  std::string group;    // within the suite; it may be empty
  std::string outcome;  // "failure", "error", "skipped", or empty for a pass
  std::string kind;     // a verdict, or a node's state
  std::string reason;
  std::string details{};
  double seconds = 0;
};

// `run` gives the suite its properties, if the cases come from one.
std::string junit_document(const std::vector<JunitCase>& cases, bool stand_in, const Record* run = nullptr);

// One test case for each result. Exactly those that fail the run hold a <failure> or an <error>.
std::string junit_xml(const Record& record);

}  // namespace dnnrepro
