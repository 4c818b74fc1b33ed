#pragma once

#include <cstdint>
#include <string>

#include "base/text.hpp"

namespace dnnrepro {

// Memory that a call changed and should have left alone, by the first place where that shows.
struct MemoryDamage {
  enum class Kind { overrun, changed_input };

  std::string buffer;
  Kind kind;
  int64_t count;  // bytes of the guard bands, or 1 for an input
  int64_t index;  // in logical order; for an overrun, bytes from the buffer's start
  Ints at;        // the coordinates; empty for an overrun
  double found;
  double expected;
};

}  // namespace dnnrepro
