#pragma once

#include "base/json.hpp"
#include "explain/evidence/time_account.hpp"
#include "results/knowledge/workaround.hpp"
#include "run/runner.hpp"

namespace dnnrepro {

// A cost is worth a change only if that wins this much.
inline constexpr double kLeastShare = 0.1;
inline constexpr double kLeastSeconds = 0.1;
inline constexpr int64_t kLeastBytes = int64_t{1} << 30;

// One call with the engine that cuDNN chose, and with a faster one.
struct SlowEngine {
  Case own;
  Case faster;
};

// Time or memory that cuDNN takes from a job, and that a change would win back.
struct Cost {
  std::string cause;
  std::optional<double> seconds{};
  std::optional<double> share{};  // of the job's time from its first cuDNN call on
  std::optional<int64_t> bytes{};
  std::string source{};
  std::string text{};
  std::vector<Workaround> workarounds{};
  std::optional<SlowEngine> slow_engine{};  // if it is worth a bug report
};

struct Costs {
  TimeAccount times{};
  std::vector<Cost> list{};  // the largest first
  std::string nondeterminism{};
};

// Finds those that take a replay only if `run` is given.
Costs find_costs(const TimeAccount& times, const std::string& framework,
                 const std::function<std::optional<Release>()>& version, const std::optional<RunOptions>& run,
                 const std::function<void(const std::string&)>& progress);

// The parts of that. Each gives its costs with the remedies for every framework.
std::vector<Cost> costs_on_host(const TimeAccount& times);
void add_costs_on_gpu(Costs& costs, const RunOptions& run,
                      const std::function<void(const std::string&)>& progress);

// For those parts:
bool is_worth_a_change(double seconds, const TimeAccount& times);
Cost time_cost(const char* cause, double seconds, const TimeAccount& times, std::string source);
std::vector<Workaround> remedies(const char* key);  // a list in knowledge/costs.yaml
std::string at_line(const std::string& source);     // " at train.py:20", or nothing

// Writes a slow engine's cases and a program that times both into the folder, and says so in the cost's text.
void write_slow_engine(Cost& cost, const fs::path& folder);

std::string costs_text(const Costs& costs);
Json costs_json(const std::vector<Cost>& costs);
Json times_json(const TimeAccount& times);
std::string costs_figures_html(const TimeAccount& times);

}  // namespace dnnrepro
