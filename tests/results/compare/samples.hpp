#pragma once

#include "results/compare/compare.hpp"

// Made-up results and records for the tests of the views, compare and bisect.
namespace dnnrepro::test {

inline Result passing(const std::string& id, double median_us = 0) {
  Result result{.id = id,
                .op = "reduce",
                .fingerprint = "f-" + id,
                .verdict = Verdict::pass,
                .observed = Verdict::pass};
  result.tensors = {{.name = "y", .error = 1e-7, .limit = 1e-6, .elements = 1000, .checked = 1000}};
  if (median_us > 0) {
    result.timing = {.median_us = median_us,
                     .spread = 0.01,
                     .gb_per_s = 100,
                     .careful = true,
                     .samples_us = Reals(50, median_us)};
  }
  return result;
}

inline Result failing(const std::string& id, Verdict verdict = Verdict::wrong) {
  Result result = passing(id);
  result.verdict = result.observed = verdict;
  result.reason = "because";
  if (verdict == Verdict::wrong) {
    result.tensors[0].error = 1;
    result.tensors[0].problem = "value";
  } else if (verdict != Verdict::skipped) {
    result.failure = {"cudnnReduceTensor", "EXECUTION_FAILED"};
  }
  return result;
}

inline Result known(Result result) {
  result.verdict = Verdict::known;
  return result;
}

inline Result on_gpu(int gpu, Result result) {
  result.gpu = gpu;
  return result;
}

inline NamedRecord record_of(const std::string& name, std::vector<Result> results, int gpus = 1) {
  Record record{.command = "bench", .results = std::move(results)};
  record.environment = {.host = "host-" + name, .driver = "580.65.06", .cudnn = "9.19.0"};
  for (int gpu = 0; gpu < gpus; ++gpu) record.environment.gpus.push_back({gpu, "Model A"});
  return {name, std::move(record)};
}

}  // namespace dnnrepro::test
