#include "explain/costs/costs.hpp"

#include "base/interrupt.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {

bool is_worth_a_change(double seconds, const TimeAccount& times) {
  return seconds >= std::max(kLeastSeconds, kLeastShare * times.seconds);
}

Cost time_cost(const char* cause, double seconds, const TimeAccount& times, std::string source) {
  // Streams may spend their time side by side.
  const double share = std::min(seconds / times.seconds, 1.0);
  return {.cause = cause,
          .seconds = seconds,
          .share = share,
          .source = std::move(source),
          .text = fmt::format("{:.0f}% of this job's time ", 100 * share)};
}

std::vector<Workaround> remedies(const char* key) {
  return read_workarounds(*knowledge_file("costs").find(key)->value);
}

std::string at_line(const std::string& source) { return source.empty() ? "" : " at " + source; }

Costs find_costs(const TimeAccount& times, const std::string& framework,
                 const std::function<std::optional<Release>()>& version, const std::optional<RunOptions>& run,
                 const std::function<void(const std::string&)>& progress) {
  Costs costs{times};
  if (times.seconds <= 0) return costs;
  costs.list = costs_on_host(times);
  try {
    if (run) add_costs_on_gpu(costs, *run, progress);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): what was found until then stands
  }
  const std::optional<Release> own = costs.list.empty() ? std::nullopt : version();
  for (Cost& cost : costs.list)
    cost.workarounds = workarounds_in(std::move(cost.workarounds), framework, own);
  std::ranges::stable_sort(costs.list, std::greater(),
                           [](const Cost& cost) { return std::pair(cost.seconds, cost.bytes); });
  return costs;
}

}  // namespace dnnrepro
