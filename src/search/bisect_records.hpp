#pragma once

#include "results/compare/compare.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {

struct WantedResult {
  std::string id;
  std::string fingerprint;  // finds the case under another ID; may be empty
  int gpu = 0;              // in a record of several GPUs
};

// Over saved records: by driver if their drivers differ, else by cuDNN. The next driver to try is one of
// `drivers`, or without them one of NVIDIA's branches.
Bisection bisect_records(const WantedResult& wanted, const std::vector<NamedRecord>& records,
                         const Strings& drivers, BisectOptions options);

}  // namespace dnnrepro
