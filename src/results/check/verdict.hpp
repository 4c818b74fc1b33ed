#pragma once

#include "ops/op.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// A result that names its case and says nothing yet.
Result result_for(const Case& c);

// Sets `observed`, `reason` and `notes` from the failure or the tensors' checks.
void observe(Result& result, const Case& c);

// A kernel's fault shows after its call, or within it if cuDNN launches another. This is the GPU's error
// either way, and any other failure's own status.
std::string underlying_status(const Failure& failure);
// That, and the status that cuDNN now gives. Before 9.14, a kernel that could not be launched was an internal
// error.
Strings statuses_meant(const Failure& failure, Version cudnn);

// Sets `verdict` from `observed`, and from what the case expects or is known to do on this cuDNN.
void judge(Result& result, const Case& c, Version cudnn);

// Whether the failure could follow from the misuse.
bool explains(const Misuse& misuse, const Result& result);

// "cost[0] is -0, expected 434.9 (limit 0.001); 1 of 2 elements is wrong"
std::string describe(const TensorCheck& check);
std::string describe(const Failure& failure);

}  // namespace dnnrepro
