#pragma once

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

inline constexpr int kRecordFormat = 1;
inline constexpr std::string_view kStandInWarning =
    "STAND-IN: these results come from a CPU stand-in and are not a test of cuDNN";

// The result that `--expect-gpus` adds. It is about the machine, and not about the GPU that it names.
inline constexpr std::string_view kGpuCountId = "machine/gpu-count";

// One run. The console, JUnit, Markdown and HTML are views of it.
struct Record {
  std::string command{};  // "run" or "bench"
  std::string version{};  // of dnnrepro
  std::string started{};  // UTC, ISO 8601
  double seconds = 0;
  bool strict = false;
  bool interrupted = false;
  Environment environment{};
  std::vector<Result> results{};

  static Record starting_now(std::string command);
  int64_t count(Verdict verdict) const;
  int exit_status() const;
};

Json record_json(Record record);
Json result_json(Result result);
Json environment_json(Environment environment);

// Unknown fields are ignored and absent ones keep their defaults. Throws InputError for a damaged file.
Record read_record(const fs::path& path);
Record parse_record(std::string_view text);
Result result_from_json(const Json& value);
Environment environment_from_json(const Json& value);

}  // namespace dnnrepro
