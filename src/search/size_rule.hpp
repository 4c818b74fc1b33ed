#pragma once

#include <map>

#include "base/text.hpp"

namespace dnnrepro {

// The values of one size with which a case fails. That the next smaller one passes says little: the next
// larger one may pass too.
struct SizeRule {
  enum class Kind { unknown, from, periodic };

  Kind kind = Kind::unknown;
  int64_t first = 0;
  int64_t length = 0;  // of each run of failing values
  int64_t period = 0;
  int64_t step = 1;                 // between the values that the op takes
  bool holds_below = false;         // the period goes on below `first`
  std::map<int64_t, bool> tried{};  // whether each failed

  Ints tried_values(bool failing) const;
  std::string condition() const;  // of a periodic rule: "64 modulo 128"
};

// Nothing if the case cannot be run with that value, or fails in another way.
using FailsWith = std::function<std::optional<bool>(int64_t)>;

// Probes round a value that fails, and the nearest below it that passes. A rule fits every probe, and the
// size of the original case is one.
SizeRule find_size_rule(int64_t failing, int64_t passing, int64_t original, const FailsWith& fails_with);

}  // namespace dnnrepro
