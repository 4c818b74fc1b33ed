#pragma once

#include "explain/blame/blame.hpp"

namespace dnnrepro {

// Runs the program with each workaround that needs no edit, until one lets it end well, or the job proves to
// fail anyway. `first` is the run that was explained.
void try_workarounds(Explanation& e, const Strings& command, const Captured& first,
                     const CaptureOptions& options);

// The same for each cost's remedies, until one proves to win something over the same work.
void try_remedies(std::vector<Cost>& costs, const Strings& command, const Captured& first,
                  const CaptureOptions& options);

}  // namespace dnnrepro
