#pragma once

#include "results/knowledge/known_problem.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// Telling one defect from another, by what its smallest case could not do without.

// Equal for two smallest cases of one defect.
std::string identity_of(const Shrunk& shrunk);
// Whether `c` has all that makes this smallest case fail.
bool has_cause_of(const Shrunk& shrunk, const Case& c);
// `c` without that, so that any other defect in it can show.
std::optional<Case> without_trigger(Case c, const Shrunk& shrunk);
// The corpus's case that is there for the same cause, and for which `alike` holds. It may be null.
const Case* find_in_corpus(const Shrunk& shrunk, const std::vector<Case>& corpus,
                           const std::function<bool(const Case&)>& alike);

}  // namespace dnnrepro
