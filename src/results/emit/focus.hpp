#pragma once

#include "results/emit/probes.hpp"

namespace dnnrepro {

// The one thing that a short program looks at.
struct Focus {
  enum class Kind { call, finiteness, values };

  Kind kind = Kind::values;
  std::string function{};  // the call that fails; may be empty
  std::string graph{};     // that it was for; may be empty
  std::string tensor{};
  std::vector<AxisRange> slice{};  // where it is known to be wrong, whatever the data; empty for anywhere
  Ints worst{};                    // the coordinates that a run found most wrong
  bool is_guess = false;           // no failure is known
};

// For each wrong output, the gravest first. Never empty.
std::vector<Focus> focuses_of(const Case& c, const std::optional<Observation>& seen);

// Whether constants will do for the inputs. A call that fails on a small case may do so because of its data.
bool takes_any_values(const Case& c, const Focus& focus);

// The lines on top of a short program, without comment marks.
Strings short_heading(const Case& c, const std::optional<Observation>& seen, const Focus& focus);

}  // namespace dnnrepro
