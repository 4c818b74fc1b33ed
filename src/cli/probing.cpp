#include "cli/probing.hpp"

#include "doctor/examine.hpp"
#include "results/report/console.hpp"

namespace dnnrepro {

RunOptions probe_options(MachineFlags& machine) {
  RunOptions options = machine.options();
  options.confirm = false;
  return options;
}

void declare_seconds(Flags& flags, double& seconds, const std::string& what) {
  flags.push_back({"--seconds", "N", fmt::format("{} (default {})", what, seconds), &seconds});
}

void require_seconds(double seconds) {
  if (!(seconds > 0)) reject("--seconds: must be above 0");
}

void print_environment(std::FILE* stream, const Environment& environment) {
  for (const std::string& line : environment_lines(environment)) fmt::print(stream, "{}\n", printable(line));
  fmt::print(stream, "\n");
  std::fflush(stream);
}

std::optional<int> status_if_unusable(const Result& result, const Environment& environment) {
  if (result.observed != Verdict::skipped && !result.blames_environment()) return std::nullopt;
  fmt::print(stderr, "dnnrepro: {} cannot run here: {}\n", result.id, printable(result.reason));
  if (!result.blames_environment()) return kExitAllSkipped;
  for (const Finding& finding : diagnose_run(environment, {result}))
    fmt::print(stderr, "\n{}", finding_text(finding));
  return kExitFailed;
}

}  // namespace dnnrepro
