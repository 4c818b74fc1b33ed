#pragma once

#include "explain/blame/blame.hpp"

namespace dnnrepro {

// Whose fault one incident is. The options name the call's GPU and cuDNN, and the findings are of those.
Explanation explain_incident(const Incident& incident, const ExplainOptions& options,
                             std::vector<Finding> findings);

// One sentence, with no blame in it.
std::string what_happened(const Incident& incident);

}  // namespace dnnrepro
