#pragma once

#include "cli/shared_flags.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// What the commands that run many probes of their own share.

// A probe is run once and is not timed.
RunOptions probe_options(MachineFlags& machine);
void declare_seconds(Flags& flags, double& seconds, const std::string& what);
void require_seconds(double seconds);
void print_environment(std::FILE* stream, const Environment& environment);
// For a result that says nothing of its case: prints why, and gives the exit status.
std::optional<int> status_if_unusable(const Result& result, const Environment& environment);

}  // namespace dnnrepro
