#pragma once

#include "results/report/record.hpp"

namespace dnnrepro {

// Named texts that JUnit, HTML and `compare` share. Empty values are left out.
using NamedTexts = std::vector<std::pair<std::string, std::string>>;

NamedTexts environment_facts(const Record& record);
// What a result holds beyond its ID, verdict, reason and tensors.
NamedTexts result_facts(const Result& result);

// The GPUs that the results ran on, in order.
std::vector<int> gpus_used(const Record& record);
// "GPU 1" or "GPUs 0, 2"
std::string gpus_text(const Ints& gpus);
// Empty if the record does not say.
std::string gpu_name(const Record& record, int gpu);

}  // namespace dnnrepro
