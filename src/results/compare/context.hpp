#pragma once

#include "results/compare/compare.hpp"

namespace dnnrepro {

// Background for a comparison: how the environments differ, and what was left out.

// In a fleet the commonest value comes first, and host names are left out.
std::vector<EnvironmentDifference> environment_differences(const Comparison& comparison);
// Notes on cases that could not be compared, or that fail on both sides.
Strings comparison_notes(const Comparison& comparison);

}  // namespace dnnrepro
