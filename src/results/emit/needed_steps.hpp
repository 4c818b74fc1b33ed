#pragma once

#include "results/emit/cpp_checks.hpp"
#include "results/emit/focus.hpp"

namespace dnnrepro {

// What a short program keeps of a plan: the steps up to the failing call, or up to the one that makes the
// wrong output. Of several graphs it keeps the failing one, and those whose outputs that reads.
std::vector<Step> needed_steps(const Plan& plan, const Focus& focus, const BufferCheck* comparison);

}  // namespace dnnrepro
