#pragma once

#include "stand_in/job.hpp"
#include "stand_in/settings.hpp"

namespace dnnrepro::stand_in {

// Notes in the job the rules that strike it, and carries out those that end the call.
std::vector<Fault> strike(Job& job);

// Makes the mistakes in arithmetic that any op can make. An op's own are in its file.
Outputs evaluate_with_mistakes(Job& job);
void spoil_values(const std::vector<Fault>& faults, const Job& job, Outputs& outputs);
void spoil_memory(const std::vector<Fault>& faults, const Job& job, const Tensors& callers_inputs);

}  // namespace dnnrepro::stand_in
