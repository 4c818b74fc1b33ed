#pragma once

#include <functional>

#include "explain/preload/gpu.hpp"

namespace dnnrepro::watcher {

// cuDNN updates only a graph that is just as it made it, and CUDA updates only one whose nodes stay. So the
// graph that a program hands to cuDNN gets three nodes for good: the mark, cuDNN's own graph, and the scan.

using GraphCall = std::function<cudnnStatus_t(CUgraph)>;

struct Framed {
  cudnnStatus_t status;
  bool is_scanned;
};

// `gpu` is null if the call is not to be scanned.
Framed populate_framed(const Gpu* gpu, CUgraph graph, const Scan& scan, const GraphCall& populate);
Framed update_framed(const Driver* driver, const Gpu* gpu, CUgraph graph, const Scan& scan,
                     const GraphCall& update);

}  // namespace dnnrepro::watcher
