#pragma once

#include <map>
#include <vector>

#include "doctor/rules/finding.hpp"

namespace dnnrepro {

// One list for a machine, the gravest first. A finding that only some GPUs have starts with their numbers.
std::vector<Finding> merge_findings(const std::map<int, std::vector<Finding>>& by_gpu);

}  // namespace dnnrepro
