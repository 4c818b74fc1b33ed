#pragma once

#include "explain/evidence/call_kind.hpp"

namespace dnnrepro {

// A tensor's elements and none of the gaps between them, which may hold anything. If that takes too many
// axes, it is all the tensor's memory, marked as not to be scanned.
watcher::Region region_of(DType type, const Layout& layout);

// Sets the regions that the watcher scans and keeps at each call of this kind.
void choose_regions(CallKind& kind);

}  // namespace dnnrepro
