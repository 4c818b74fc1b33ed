#include "doctor/merge_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "results/report/facts.hpp"

namespace dnnrepro {

std::vector<Finding> merge_findings(const std::map<int, std::vector<Finding>>& by_gpu) {
  std::vector<Finding> merged;
  std::vector<Ints> gpus_of_each;
  Ints sound;
  for (const auto& [gpu, findings] : by_gpu) {
    if (std::ranges::none_of(findings, &Finding::is_error)) sound.push_back(gpu);
    for (const Finding& finding : findings) {
      const auto is_same = [&](const Finding& other) {
        return std::tie(other.code, other.severity, other.message) ==
               std::tie(finding.code, finding.severity, finding.message);
      };
      const size_t index = std::ranges::find_if(merged, is_same) - merged.begin();
      if (index == merged.size()) {
        merged.push_back(finding);
        gpus_of_each.emplace_back();
      }
      gpus_of_each[index].push_back(gpu);
    }
  }
  for (size_t index = 0; index < merged.size(); ++index) {
    if (merged[index].code == "call-failed" && !sound.empty()) {
      merged[index].message =
          fmt::format("cuDNN's calls fail, and the same calls pass on {}.", gpus_text(sound));
      merged[index].fix =
          "If those are of the same model, suspect the hardware: look for Xid errors in the kernel's log, "
          "and leave the GPU out with CUDA_VISIBLE_DEVICES.";
    }
    if (gpus_of_each[index].size() < by_gpu.size())
      merged[index].message = fmt::format("{}: {}", gpus_text(gpus_of_each[index]), merged[index].message);
  }
  std::ranges::stable_sort(merged, {}, &Finding::severity);
  return merged;
}

}  // namespace dnnrepro
