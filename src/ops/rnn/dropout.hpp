#pragma once

#include "ops/rnn/rnn.hpp"

namespace dnnrepro {

// The hidden input that is 1 where dropout keeps a layer's output, and 0 where it drops it. It has y's shape.
// Each direction of the next layer gets the output through a mask of its own.
inline std::string mask_name(int64_t layer, int64_t direction) {
  return fmt::format("kept_l{}_for_{}", layer, direction);
}

// What a kept value is multiplied by. cuDNN takes the probability as a float.
inline double scale_of_kept(const Case& c) {
  const double probability = static_cast<float>(c.real("dropout"));
  return probability < 1 ? 1 / (1 - probability) : 0;
}

// For inputs that hold no masks: a clause that says why, or nothing if no probe was tried.
std::string why_masks_are_unknown(const Tensors& inputs);

}  // namespace dnnrepro
