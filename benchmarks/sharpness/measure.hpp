#pragma once

#include <optional>

#include "reference/numeric/expected.hpp"

namespace dnnrepro::sharpness {

// How large cuDNN's own error is in one output, and how small an error the checker catches on top of it.
struct Sharpness {
  // In one element, as shares of the output's peak: the largest real error, and the least that is caught
  // there.
  double real_element = 0;
  double caught_element = 0;
  // Throughout, relative to the values: the root mean square of the real errors, and the least planted
  // factor.
  double real_overall = 0;
  double caught_overall = 0;
};

// Nothing for an output that is wrong, exact, unchecked or sampled.
std::optional<Sharpness> measure(const Expected& expected, const Tensors& tensors);

}  // namespace dnnrepro::sharpness
