#pragma once

#include "explain/preload/description.hpp"

// Finds a call's tensors from its arguments alone, so that a new kind of call is scanned at once.
namespace dnnrepro::watcher {

Operands operands_of(const Description& description);

}  // namespace dnnrepro::watcher
