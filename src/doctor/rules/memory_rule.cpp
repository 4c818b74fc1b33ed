// Whether the GPU's free memory explains a failure.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/rules/known_cause.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;
// Less free memory than this cannot hold cuDNN's handle and kernels.
constexpr int64_t kScarceMemory = 256 * kMebibyte;
// A context and the kernels of an older cuDNN, which loads them all at once, can take this much.
constexpr int64_t kTightMemory = 1536 * kMebibyte;

std::string memory_fix(const Machine& machine) {
  const auto& rows = known_causes().machine;
  const auto row =
      std::ranges::find_if(rows, [](const KnownCause& r) { return r.finding.code == "low-memory"; });
  return fix_text(row->workarounds, machine);
}

}  // namespace

void check_memory(const Machine& machine, Findings& findings) {
  if (!machine.memory) return;
  const auto [free, total] = *machine.memory;
  const bool scarce = free < kScarceMemory;
  // Whoever names the switch that frees the framework's reserve has tried it.
  const bool tried = first_match(machine.text, "preallocate.{1,6}false|allow_growth").has_value();
  const bool tight = scarce || (free < kTightMemory && free * 5 < total && !tried);
  const bool says_so = machine.failed_with({"OUT_OF_MEMORY", "ALLOC"});
  // cudnnCreate returns these two when memory runs out, without saying so.
  const bool usual = machine.failed_with({"NOT_INITIALIZED", "INTERNAL_ERROR"});
  // A framework that finds no room for a workspace may report anything, but a refusal is seldom about memory.
  const bool possible =
      machine.pasted && !machine.failures.empty() && !has_error(findings) &&
      (scarce || !machine.failed_with({"BAD_PARAM", "NOT_SUPPORTED", "ILLEGAL_ADDRESS", "assert"}));
  const bool fits = tight && (usual || possible);
  if (!scarce && !fits && !says_so) return;
  const std::string amount = human_bytes(static_cast<double>(free)) +
                             (total > 0 ? " of " + human_bytes(static_cast<double>(total)) : "");
  Finding finding{"low-memory",
                  error_if(fits || says_so || !machine.machine_faults.empty()),
                  certain_if(says_so || !fits),
                  fmt::format("The GPU has only {} free{}.", amount,
                              fits && !says_so ? ", which is probably why cuDNN failed" : ""),
                  machine.memory_holders,
                  memory_fix(machine)};
  if (fits)
    finding.evidence.emplace_back(
        "cuDNN reports a lack of memory as NOT_INITIALIZED, INTERNAL_ERROR or another failure");
  findings.push_back(std::move(finding));
}

}  // namespace dnnrepro
