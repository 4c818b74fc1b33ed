#pragma once

#include "explain/evidence/snapshot.hpp"

namespace dnnrepro {

// How many times its limit an error has to be. The limits were measured on generated data, a program's may be
// less kind, and a wrong blame is worse than none.
inline constexpr double kMarginForBlame = 4;

// What the reference makes of one call, on the program's own tensors.
struct Inspection {
  enum class Outcome {
    right,
    wrong,
    imprecise,  // far past the tight limit, and within the wide one; only a replay can rule out a dropped
                // term
    unchecked,
    // The rest say why an output is not finite.
    nonfinite_input,
    overflow,   // the true result does not fit the type
    undefined,  // there is no true result, as for a softmax over nothing
    unclear,
  };

  Outcome outcome;
  std::string detail{};
  bool non_finite_input = false;
  bool non_finite_output = false;
  double nearest = 0;  // the largest error, as a share of its limit
};

Inspection inspect_call(const Snapshot& snapshot);

}  // namespace dnnrepro
