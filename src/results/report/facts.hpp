#pragma once

#include "results/report/record.hpp"

namespace dnnrepro {

// Named texts that JUnit, HTML and `compare` share. Empty values are left out.
using NamedTexts = std::vector<std::pair<std::string, std::string>>;

NamedTexts environment_facts(const Record& record);
// What a result holds beyond its ID, verdict, reason and tensors.
NamedTexts result_facts(const Result& result);

// Every figure of a timing, on one line.
std::string timing_text(const Timing& t);
// "forward 1.00 ms, backward 2.00 ms"; empty unless both were timed.
std::string passes_text(const Timing& t);

bool ran_on_several_gpus(const Record& record);
std::string result_name(const Result& result, bool with_gpu);
// "GPU 1" or "GPUs 0, 2"
std::string gpus_text(const Ints& gpus);
// Empty if the record does not say.
std::string gpu_name(const Record& record, int gpu);

}  // namespace dnnrepro
