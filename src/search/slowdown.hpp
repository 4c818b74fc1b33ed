#pragma once

#include "search/shrink.hpp"

namespace dnnrepro {

// A case that a newer cuDNN computes rightly, and several times more slowly than an older one.
struct Slowdown {
  Case c;
  Result older;
  Result newer;

  double factor() const;
};

// From one timing of each, which proves nothing yet.
bool looks_slower(const Case& c, const Result& older, const Result& newer);
// Times the case again on both, in turns. If it stays slower, takes away every option that plays no part.
std::optional<Slowdown> confirmed_slowdown(const Case& c, const RunCase& older, const RunCase& newer);

}  // namespace dnnrepro
