#pragma once

#include "explain/evidence/call_kind.hpp"

// A plan's JSON describes the tensors that it was built for. A call may run it on others, and of a large call
// only a slice is kept. Each of these gives the call the JSON of what is really there.
namespace dnnrepro {

// For the shapes that its variant pack overrides. The JSON is dropped if it has an unknown form.
void apply_overrides(Call& call);

// For one sample and one group of heads, without gaps, and with their pages in order. False if a slice's
// results may depend on where it lies.
bool cut_to_slice(Call& call, const watcher::Operands& operands);

}  // namespace dnnrepro
