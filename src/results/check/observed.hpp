#pragma once

#include "model/case/case.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

Case with_seed_of(Case c, const Result& result);
// The workload that gave this result: with the run's seed, and on the engine that failed under `engine: all`.
Case as_observed(const Case& c, const Result& result);

}  // namespace dnnrepro
