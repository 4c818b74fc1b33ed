#pragma once

#include "model/plan/plan.hpp"
#include "results/emit/probes.hpp"

namespace dnnrepro {

// Places in one buffer that a C++ program reads back.
struct BufferCheck {
  // As C++ expressions.
  struct Place {
    std::string at;
    std::string want;
    std::string limit;
  };

  std::string tensor;
  std::string label;
  std::string pointer;
  std::optional<DType> type;  // what it points to; nothing for bytes
  std::vector<Place> elements;
  bool takes_any_number = false;  // no one value is right
  bool may_overflow = false;      // an infinity or a NaN is right too, once it has been written
};

// The values of the outputs, and then what a run found changed outside them.
std::vector<BufferCheck> buffer_checks_of(const Case& c, const Plan& plan,
                                          const std::optional<Observation>& seen);
// Whether the failure shows only if each buffer lies between guard bands.
bool needs_guard_bands(const Case& c, const std::optional<Observation>& seen);

}  // namespace dnnrepro
