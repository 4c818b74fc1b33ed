#pragma once

#include <vector>

#include "base/environment.hpp"
#include "doctor/rules/finding.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// What is wrong with the machine on which these results were made, the gravest first. It reads the library
// files that the environment names, and starts no worker. If a result blames the environment, there is at
// least one error; a healthy machine gives none, whatever cuDNN made of the cases.
std::vector<Finding> diagnose_run(const Environment& environment, const std::vector<Result>& results);

}  // namespace dnnrepro
