#pragma once

#include "run/runner.hpp"
#include "search/bisect.hpp"
#include "search/wheels/wheels.hpp"

namespace dnnrepro {

// Over cuDNNs on disk, given in any order. Throws InputError for a folder that holds none.
Bisection bisect_folders(const Case& c, const Strings& folders, const RunOptions& run,
                         const BisectOptions& options);

// Over NVIDIA's wheels, oldest first. Only those that the search tries are fetched.
Bisection bisect_wheels(const Case& c, const Wheels& wheels, const RunOptions& run,
                        const BisectOptions& options);

}  // namespace dnnrepro
