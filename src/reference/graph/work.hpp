#pragma once

#include "reference/graph/graph.hpp"

namespace dnnrepro {

// Roughly what computing a graph costs, known before any of its data exists.
struct GraphWork {
  double flops = 0;  // on the GPU
  double reference_steps = 0;
  double reference_bytes = 0;  // the tensors that the interpreter keeps whole, and its largest tile
};

GraphWork work_of(const Graph& graph);

}  // namespace dnnrepro
