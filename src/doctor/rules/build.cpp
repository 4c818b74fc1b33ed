#include "doctor/rules/build.hpp"

namespace dnnrepro {
namespace {

std::vector<const TorchWheel*> possible_wheels(const Framework& framework) {
  std::vector<const TorchWheel*> rows;
  if (framework.name != "PyTorch" || !framework.version || framework.custom_build) return rows;
  for (const TorchWheel& row : support_table().torch_wheels) {
    if ((!framework.cuda || framework.cuda->overlaps(row.cuda)) && framework.version->overlaps(row.versions))
      rows.push_back(&row);
  }
  return rows;
}

// The span of CUDA versions that a framework's release was built for.
std::optional<FrameworkCuda> released_cuda(const Framework& framework) {
  if (!framework.version || framework.custom_build) return std::nullopt;
  for (const FrameworkCuda& row : support_table().framework_cuda) {
    if (row.framework == framework.name && row.versions.covers(*framework.version)) return row;
  }
  const auto wheels = possible_wheels(framework);
  if (wheels.empty()) return std::nullopt;
  const auto [oldest, newest] =
      std::ranges::minmax(wheels, {}, [](const TorchWheel* row) { return row->cuda.first; });
  return FrameworkCuda{framework.name, *framework.version, Release::spanning(oldest->cuda, newest->cuda),
                       source_for("torch")};
}

// The toolkit that a text names stands for the framework's CUDA only if the framework had a build for it.
void infer_cuda(const Machine& machine, Framework framework, Build& build) {
  const std::optional<FrameworkCuda> released = released_cuda(framework);
  const bool has_wheels = !possible_wheels(framework).empty();
  framework.cuda = machine.toolkit;
  if (!released || (machine.toolkit && (has_wheels ? !possible_wheels(framework).empty()
                                                   : released->cuda.overlaps(*machine.toolkit)))) {
    build.cuda = machine.toolkit;
  } else if (machine.pasted) {
    build.cuda = released->cuda;
    build.cuda_source = released->source;
  }
}

Build build_of_framework(const Machine& machine, const Framework& framework) {
  Build build{.framework = framework.text(),
              .cudnn = framework.cudnn,
              .cuda = framework.cuda,
              .cudnn_known = framework.cudnn.has_value(),
              .cuda_known = framework.cuda.has_value(),
              .capabilities = framework.capabilities,
              .capabilities_known = !framework.capabilities.empty()};
  if (!build.cudnn) build.cudnn = framework.packaged ? framework.packaged : pinned_cudnn(framework);
  // PyTorch brings its own cuDNN; the others use the system's unless one is installed beside them.
  const bool brings_own = framework.name == "PyTorch" && framework.version && !framework.custom_build &&
                          framework.version->last >= support_table().torch_wheels.front().versions.first;
  if (!build.cudnn && machine.pasted && !brings_own) build.cudnn = machine.cudnn;
  if (!build.cuda) infer_cuda(machine, framework, build);
  const TorchWheel* wheel = wheel_of(framework);
  if (build.capabilities.empty() && wheel != nullptr)
    build.capabilities = {wheel->gpus.oldest, wheel->gpus.newest};
  return build;
}

}  // namespace

const TorchWheel* wheel_of(const Framework& framework) {
  const auto rows = possible_wheels(framework);
  return rows.size() == 1 ? rows.front() : nullptr;
}

std::optional<Release> pinned_cudnn(const Framework& framework) {
  if (framework.built_for) return framework.built_for;
  const auto rows = possible_wheels(framework);
  const auto agrees = [&](const TorchWheel* row) { return row->cudnn.first == rows.front()->cudnn.first; };
  if (rows.empty() || !std::all_of(rows.begin(), rows.end(), agrees)) return std::nullopt;
  return rows.front()->cudnn;
}

std::vector<Build> builds_on(const Machine& machine) {
  std::vector<Build> builds;
  if (!machine.pasted || machine.frameworks.empty()) {
    builds.push_back({.cudnn = machine.cudnn,
                      .cuda = machine.cudnn_cuda ? machine.cudnn_cuda : machine.toolkit,
                      .cudnn_known = machine.cudnn_in_use,
                      .cuda_known = machine.cudnn_cuda.has_value(),
                      .cudnn_newest_gpu = machine.cudnn_newest_gpu,
                      .ran = machine.calls_passed});
  }
  for (const Framework& framework : machine.frameworks) {
    if (machine.pasted || framework.needs_cudnn) builds.push_back(build_of_framework(machine, framework));
  }
  return builds;
}

}  // namespace dnnrepro
