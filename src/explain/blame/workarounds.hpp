#pragma once

#include "explain/blame/blame.hpp"
#include "results/knowledge/known_problem.hpp"

namespace dnnrepro {

// The known limit or defect that the call meets, if any. The explanation has its replay and its smallest
// case.
const KnownProblem* known_problem_of(const Explanation& e);

// What to change so that `c` no longer meets its limit or defect. It may write an errata file beside the
// report.
std::vector<Workaround> workarounds_for(const Case& c, const Explanation& e, const ExplainOptions& options,
                                        Runner& runner);

}  // namespace dnnrepro
