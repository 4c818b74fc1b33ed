#pragma once

#include "model/case/case.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

Case with_seed_of(Case c, const Result& result);
// The workload that gave this result: with the run's seed, on the engine that failed under `engine: all`, and
// on the exact data that showed it wrong.
Case as_observed(const Case& c, const Result& result);

}  // namespace dnnrepro
