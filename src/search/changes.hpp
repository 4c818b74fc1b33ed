#pragma once

#include "results/knowledge/workaround.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// Workarounds that are changes to a case, such as padding it, can be tried without the user's program.

// What a person would change to get round a defect that nobody knows; nothing if no change is plain.
std::optional<Workaround> change_that_passes(const Shrunk& shrunk);

// Runs each such workaround on the original case, and on the smallest if there is one. Notes the outcomes,
// and puts last those with which the original still fails.
std::vector<Workaround> tried_on_cases(std::vector<Workaround> all, const Case& original,
                                       const Result& failure, const std::optional<Shrunk>& shrunk,
                                       const RunCase& run);

}  // namespace dnnrepro
