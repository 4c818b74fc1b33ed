#include "doctor/rules/rules.hpp"

#include <fmt/core.h>

namespace dnnrepro {
namespace {

constexpr size_t kMostEvidence = 8;

void check_driver_present(const Machine& machine, Findings& findings) {
  if (machine.pasted || machine.driver_answered) return;
  const std::string library = machine.driver_library;
  if (machine.failed_with({"STUB_LIBRARY"}) || has_text(library, "/stubs/")) {
    findings.push_back(
        {"no-driver",
         Severity::error,
         Confidence::certain,
         "The toolkit's stub of libcuda.so.1, which is only for linking, was loaded as the driver.",
         {library},
         "Take the stubs folder off LD_LIBRARY_PATH."});
  } else if (library.empty() || (!machine.driver && !machine.driver_cuda)) {
    findings.push_back({"no-driver",
                        Severity::error,
                        Confidence::certain,
                        machine.has_hardware ? "This machine has an NVIDIA GPU, but no working driver."
                                             : "This machine has no NVIDIA driver, and shows no NVIDIA GPU.",
                        {library.empty() ? "libcuda.so.1 is not on the library path"
                                         : "libcuda.so.1 is installed, but no kernel module answers"},
                        machine.has_hardware
                            ? "Install the NVIDIA driver and reboot. Start a container with `--gpus all`."
                            : "Run on a machine with an NVIDIA GPU; start a container with `--gpus all`. "
                              "`list`, `reference`, `emit` and `doctor --from` need none."});
  } else if (machine.failures.empty() || machine.failed_with({"NO_DEVICE"})) {
    const auto visible = machine.variables.find("CUDA_VISIBLE_DEVICES");
    const bool filtered = visible != machine.variables.end();
    findings.push_back(
        {"no-gpu",
         Severity::error,
         Confidence::certain,
         "The driver is installed, but offers this process no GPU.",
         {filtered               ? fmt::format("CUDA_VISIBLE_DEVICES is set to '{}'", visible->second)
          : machine.has_hardware ? "the machine does show an NVIDIA GPU"
                                 : "the machine shows no NVIDIA GPU"},
         filtered
             ? "Unset CUDA_VISIBLE_DEVICES, or set it to a GPU that `nvidia-smi -L` lists."
             : "Check `nvidia-smi -L`. Start a container with `--gpus all`, and ask a scheduler for a GPU."});
  }
}

// Keeps the most severe finding of each code, with the evidence of any that are equally severe.
Findings one_for_each_code(Findings findings) {
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  const auto names_the_gpu = [](const Finding& f) { return f.is_error() && f.code.starts_with("gpu-too-"); };
  const bool gpu_explained = std::any_of(findings.begin(), findings.end(), names_the_gpu);
  Findings kept;
  for (Finding& finding : findings) {
    if (gpu_explained && finding.code == "gpu-not-covered") continue;
    const auto same =
        std::find_if(kept.begin(), kept.end(), [&](const Finding& f) { return f.code == finding.code; });
    if (same == kept.end()) {
      kept.push_back(std::move(finding));
      continue;
    }
    if (same->severity != finding.severity) continue;
    // Each bad release has its own cure.
    if (finding.code == "bad-release" && same->message != finding.message) {
      kept.push_back(std::move(finding));
      continue;
    }
    for (const std::string& line : finding.evidence) {
      if (same->evidence.size() < kMostEvidence && !contains(same->evidence, line))
        same->evidence.push_back(line);
    }
  }
  return kept;
}

}  // namespace

Findings apply_rules(const Machine& machine, Findings found) {
  // Rules that read facts come before the one that reads messages, since they can say more.
  for (const auto rule : {check_driver_present, check_gpu_support, check_driver_support, check_libraries,
                          check_bad_releases, check_known_problems, check_shadowing, check_memory,
                          check_messages, check_table_covers, check_unexplained}) {
    rule(machine, found);
  }
  return one_for_each_code(std::move(found));
}

}  // namespace dnnrepro
