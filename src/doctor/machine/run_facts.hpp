#pragma once

#include <vector>

#include "base/environment.hpp"
#include "doctor/rules/machine.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// The facts in a run's environment and results, and in the library files that they name.
Machine machine_of_run(const Environment& environment, const std::vector<Result>& results);

}  // namespace dnnrepro
