#pragma once

#include "base/environment.hpp"
#include "results/knowledge/known_problem.hpp"

namespace dnnrepro {

// The nearest measured release that is free of the problem, and that the framework, the driver and the GPU
// accept.
std::optional<Workaround> change_of_release(const History& history, const Environment& machine, int gpu,
                                            std::string_view framework);

// The folder of the release that such a workaround names, fetched unless the cache has it. Throws InputError.
fs::path fetch_release_of(const Workaround& workaround, const Environment& machine);

}  // namespace dnnrepro
