#pragma once

#include "model/plan/backend.hpp"

namespace dnnrepro {

// Running one operation graph on one of cuDNN's engines, for any op of the graph API.

using Knobs = std::map<int64_t, int64_t>;  // values by cuDNN's knob type

struct EngineChoice {
  // Without it, the first that works, from the heuristic's list and then the fallbacks.
  std::optional<int64_t> pinned{};
  bool tensor_cores = true;
  Knobs knobs{};                // of a pinned engine
  bool records_offers = false;  // in the readback "<name>.offers"
};

// The distinct engines, with their knobs, that the heuristics offered.
std::vector<EngineChoice> offers_in(const Ints& readback);

struct GraphPlan {
  std::string name;
  Backend execution;
  Var<int64_t> workspace_bytes;
};

// Records the readbacks "<name>.engines" (how many there are), ".engine",
// ".notes" and ".knobs" (type, value, ...).
GraphPlan plan_graph(Plan& plan, const std::string& name, const std::vector<Backend>& operations,
                     const EngineChoice& choice, bool takes_other_shapes = false);
// A tensor's sizes in one execution of a plan that takes other shapes.
struct ShapeOverride {
  int64_t id;
  Ints shape;
  Ints strides;
};

struct GraphExecution {
  Phase phase;
  Ints ids{};
  std::vector<Arg<void*>> buffers{};          // each goes with its tensor's unique ID
  std::vector<Arg<void*>> earlier_buffers{};  // if given, the plan first runs on these, in the same workspace
  std::vector<ShapeOverride> overrides{};
};

void execute_graph(Plan& plan, const GraphPlan& graph, const GraphExecution& execution);

// What an engine's numerical notes say.
struct EngineNotes {
  explicit EngineNotes(const Ints& notes);

  bool tensor_cores;
  bool converts_inputs;
  bool reduces_in_storage_type;
  bool fft;
  int winograd_tile;  // the side of its output tile; 0 for an engine of another kind
  bool nondeterministic;

  Strings arithmetic() const;  // "tensor cores", "FFT"
};

// "engine 5 (knobs 2=1 14=3; tensor cores)"
std::string describe_engine(int64_t engine, const Ints& knobs, const Ints& notes);

}  // namespace dnnrepro
