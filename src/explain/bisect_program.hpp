#pragma once

#include "doctor/rules/machine.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {

// Runs a program under the watcher, on each cuDNN that `bisect` asks for. `framework` is the one that it is
// taken to use.
CudnnTrial program_trial(const Strings& command, const std::optional<Framework>& framework,
                         const RunOptions& machine);

}  // namespace dnnrepro
