// Makes one list of what several rules, or several GPUs, gave.

#include "doctor/rules/rules.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {

Findings one_for_each_code(Findings findings) {
  constexpr size_t kMostEvidence = 8;
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  if (std::ranges::any_of(findings,
                          [](const Finding& f) { return f.is_error() && f.code.starts_with("gpu-too-"); }))
    std::erase_if(findings, [](const Finding& f) { return f.code == "gpu-not-covered"; });
  // A program that asks for a library by name does not get it from PyTorch's wheel.
  if (std::ranges::count(findings, "missing-library", &Finding::code) > 0)
    std::erase_if(findings, [](const Finding& f) { return f.code == "unused-cudnn"; });
  Findings kept;
  for (Finding& finding : findings) {
    const auto same = std::ranges::find(kept, finding.code, &Finding::code);
    if (same != kept.end() && same->severity != finding.severity) continue;
    // Each bad release has its own cure.
    if (same == kept.end() || (finding.code == "bad-release" && same->message != finding.message)) {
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

Findings merge_findings(const std::map<int, Findings>& by_gpu) {
  Ints sound;
  std::map<std::tuple<std::string, Severity, std::string>, Ints> gpus_with;
  Findings merged;
  for (const auto& [gpu, findings] : by_gpu) {
    if (!has_error(findings)) sound.push_back(gpu);
    for (const Finding& finding : findings) {
      Ints& gpus = gpus_with[{finding.code, finding.severity, finding.message}];
      if (gpus.empty()) merged.push_back(finding);
      gpus.push_back(gpu);
    }
  }
  for (Finding& finding : merged) {
    const Ints& gpus = gpus_with.at({finding.code, finding.severity, finding.message});
    if (finding.code == "call-failed" && !sound.empty())
      finding = worded("calls_fail_on_some_gpus", {{"sound", gpus_text(sound)}}, finding.evidence);
    if (gpus.size() < by_gpu.size()) finding.message = gpus_text(gpus) + ": " + finding.message;
  }
  std::ranges::stable_sort(merged, {}, &Finding::severity);
  return merged;
}

}  // namespace dnnrepro
