// Whether the GPU, the driver and the builds suit each other, by the support table.

#include <fmt/core.h>

#include "doctor/rules/build.hpp"
#include "doctor/rules/rules.hpp"

namespace dnnrepro {
namespace {

// One reason why a build cannot run on a GPU.
struct Obstacle {
  std::string subject;  // "cuDNN 9.17.0"
  std::string fact;
  bool known;
  std::string source;  // empty if the build itself reports the limit
};

using Obstacles = std::vector<Obstacle>;

// A release past the table has the floors of the last one of its major version, and no known ceiling.
std::vector<CudnnSupport> cudnn_rows(const std::optional<Release>& cudnn) {
  std::vector<CudnnSupport> rows;
  if (!cudnn) return rows;
  for (const CudnnSupport& row : support_table().cudnn) {
    if (cudnn->overlaps(row.versions)) rows.push_back(row);
  }
  const CudnnSupport& last = support_table().cudnn.back();
  if (rows.empty() && cudnn->major() == last.versions.major())
    rows.push_back({last.versions, {last.gpus.oldest, Release::kAny}, {last.source.address, false}, 0});
  return rows;
}

// The oldest release that fits; for one that the table lacks, the last before it in its major version.
const CudaSupport* cuda_row(const std::optional<Release>& cuda) {
  const CudaSupport* before = nullptr;
  if (!cuda) return before;
  for (const CudaSupport& row : support_table().cuda) {
    if (cuda->overlaps(row.version)) return &row;
    if (row.version.major() == cuda->major() && row.version.last < cuda->first) before = &row;
  }
  return before;
}

std::string short_text(const Version& version) { return fmt::format("{}.{}", version.major, version.minor); }
std::string cuda_build_text(const Build& build) {
  return fmt::format("a build for CUDA {}", build.cuda->text);
}

Obstacles too_old_for(const Build& build, int capability, const Machine& machine) {
  Obstacles obstacles;
  const std::vector<CudnnSupport> rows = cudnn_rows(build.cudnn);
  const auto excludes = [&](const CudnnSupport& row) { return row.gpus.oldest > capability; };
  if (const auto first = std::find_if(rows.begin(), rows.end(), excludes); first != rows.end()) {
    const std::string needs = "needs compute capability " + capability_text(first->gpus.oldest) + " or more";
    const std::string subject = "cuDNN " + build.cudnn->text;
    if (first == rows.begin()) {
      obstacles.push_back(
          {subject, subject + " " + needs, build.cudnn_known && first->source.stated, first->source.address});
    } else if (machine.failed_with({"EXECUTION_FAILED", "ARCH_MISMATCH", "NO_BINARY_FOR_GPU"})) {
      // Only the later releases of this version exclude the GPU, so it takes a failure of the right kind too.
      obstacles.push_back({subject,
                           fmt::format("from {} on, cuDNN {}; the exact release is not given",
                                       short_text(first->versions.first), needs),
                           false, first->source.address});
    }
  }
  if (const CudaSupport* row = cuda_row(build.cuda); row != nullptr && row->oldest_gpu > capability) {
    obstacles.push_back({cuda_build_text(build),
                         fmt::format("CUDA {} needs compute capability {} or more", build.cuda->text,
                                     capability_text(row->oldest_gpu)),
                         build.cuda_known, support_table().architecture_source.address});
  }
  if (!build.capabilities.empty() && std::ranges::min(build.capabilities) > capability) {
    obstacles.push_back({"this build of " + build.framework,
                         fmt::format("this build of {} has code for {} and later", build.framework,
                                     capability_text(static_cast<int>(std::ranges::min(build.capabilities)))),
                         build.capabilities_known,
                         build.capabilities_known ? "" : support_table().torch_source.address});
  }
  return obstacles;
}

// From cuDNN 9 and CUDA 12 on, the driver compiles cuDNN's code for a GPU that came later.
bool cudnn_compiles_for_newer_gpus(const Build& build) {
  return build.cudnn && build.cudnn->major() >= 9 && (!build.cuda || build.cuda->major() >= 12);
}

Obstacles too_new_for(const Build& build, int capability, const Architecture& architecture) {
  Obstacles obstacles;
  if (build.cuda && build.cuda->last < architecture.first_cuda.first) {
    const Source& source =
        capability == 75 ? support_table().turing_source : support_table().architecture_source;
    obstacles.push_back(
        {cuda_build_text(build),
         fmt::format("{} needs CUDA {} or later", architecture.name, architecture.first_cuda.text),
         build.cuda_known, source.address});
  }
  // Code runs on later GPUs of the same major capability.
  const auto ends_before = [&](int64_t newest) { return newest / 10 < capability / 10; };
  const auto ends_at = [](const std::string& subject, int64_t newest) {
    return fmt::format("{} has code up to compute capability {}", subject,
                       capability_text(static_cast<int>(newest)));
  };
  const std::vector<CudnnSupport> rows = cudnn_rows(build.cudnn);
  const std::string cudnn = build.cudnn ? "cuDNN " + build.cudnn->text : "cuDNN";
  if (build.cudnn_newest_gpu > 0) {
    if (ends_before(build.cudnn_newest_gpu))
      obstacles.push_back({cudnn, ends_at(cudnn, build.cudnn_newest_gpu), true, ""});
  } else if (!rows.empty() && ends_before(rows.back().gpus.newest)) {
    const Source& source = rows.back().source;
    obstacles.push_back(
        {cudnn, ends_at(cudnn, rows.back().gpus.newest), build.cudnn_known && source.stated, source.address});
  }
  if (!build.capabilities.empty() && ends_before(std::ranges::max(build.capabilities))) {
    obstacles.push_back({"this build of " + build.framework,
                         ends_at("this build of " + build.framework, std::ranges::max(build.capabilities)),
                         build.capabilities_known,
                         build.capabilities_known ? "" : support_table().torch_source.address});
  }
  return obstacles;
}

Finding gpu_finding(std::string_view age, const Gpu& gpu, const Architecture& architecture,
                    const Build& build, Obstacles obstacles) {
  std::stable_partition(obstacles.begin(), obstacles.end(), [](const Obstacle& o) { return o.known; });
  const Obstacle& main = obstacles.front();
  Finding finding{
      fmt::format("gpu-too-{}", age), build.ran ? Severity::warning : Severity::error, certain_if(main.known),
      fmt::format("The {} is {}too {} for {}.", gpu.name, probably_unless(main.known), age, main.subject)};
  finding.evidence.push_back(fmt::format("the {} has compute capability {} ({})", gpu.name,
                                         capability_text(gpu.compute_capability), architecture.name));
  for (const Obstacle& obstacle : obstacles) {
    finding.evidence.push_back(obstacle.fact);
    if (!obstacle.source.empty() && !contains(finding.sources, obstacle.source)) {
      finding.sources.emplace_back(obstacle.source);
    }
  }
  if (!build.cuda_source.empty()) {
    finding.evidence.push_back(fmt::format("{} was released for CUDA {}, whichever toolkit is installed",
                                           build.framework, build.cuda->text));
    if (!contains(finding.sources, build.cuda_source)) finding.sources.push_back(build.cuda_source);
  }
  if (build.ran) finding.evidence.emplace_back("the calls that were tried did pass");
  return finding;
}

void check_gpu(const Machine& machine, const Gpu& gpu, const Build& build, Findings& findings) {
  const Architecture* architecture = architecture_of(gpu.compute_capability);
  if (architecture == nullptr) return;
  if (const Obstacles old = too_old_for(build, gpu.compute_capability, machine); !old.empty()) {
    Finding& finding = findings.emplace_back(gpu_finding("old", gpu, *architecture, build, old));
    if (!machine.cudnn_inferred_from.empty()) finding.evidence.push_back(machine.cudnn_inferred_from);
    finding.fix = architecture->last_builds.empty()
                      ? "Install a build that has code for this GPU."
                      : fmt::format("Use builds that still cover {}. The last are {}.", architecture->name,
                                    architecture->last_builds);
  } else if (const Obstacles young = too_new_for(build, gpu.compute_capability, *architecture);
             !young.empty()) {
    Finding& finding = findings.emplace_back(gpu_finding("new", gpu, *architecture, build, young));
    finding.fix = fmt::format(
        "Install builds of the framework and of cuDNN that were made for CUDA {} or later. A framework's "
        "wheel brings its own CUDA, so a newer toolkit alone changes nothing.",
        architecture->first_cuda.text);
    if (build.capabilities.empty() && cudnn_compiles_for_newer_gpus(build) && machine.failures.empty()) {
      finding.severity = Severity::warning;
      finding.evidence.emplace_back("this cuDNN can still run most calls by compiling them on first use");
      finding.sources.emplace_back(support_table().forward_compatibility_source.address);
    }
  }
}

// The least driver that runs a build at all.
const std::string& least_driver(const CudaSupport& row) {
  if (row.version.major() < 11) return row.paired_driver;
  return cuda_row(Release::parse(std::to_string(row.version.major())))->paired_driver;
}

void check_driver(const Machine& machine, const Build& build, Findings& findings) {
  const CudaSupport* row = cuda_row(build.cuda);
  if (row == nullptr || !(machine.driver || machine.driver_cuda)) return;
  const auto older_than = [&](const std::string& driver) {
    return machine.driver && machine.driver->last < Version::parse(driver).value();
  };
  const std::string have =
      machine.driver ? "Driver " + machine.driver->text : "A driver for CUDA " + machine.driver_cuda->text;
  // The CUDA version that the driver reports comes first, since a compatibility package can raise it.
  const bool by_major = machine.driver_cuda && row->version.major() >= 11;
  if (by_major ? machine.driver_cuda->major() < row->version.major() : older_than(least_driver(*row))) {
    findings.push_back(
        {"driver-too-old",
         build.ran ? Severity::warning : Severity::error,
         certain_if(build.cuda_known),
         fmt::format("{} is {}too old for {}.", have, probably_unless(build.cuda_known),
                     cuda_build_text(build)),
         {fmt::format("CUDA {} needs driver {} or later", build.cuda->text, least_driver(*row))},
         fmt::format("Upgrade the driver to {} or later if the GPU allows it, or install builds for {}.",
                     least_driver(*row),
                     machine.driver_cuda ? "CUDA " + machine.driver_cuda->text : "an older CUDA"),
         {support_table().cuda_driver_source.address}});
    return;
  }
  const std::vector<CudnnSupport> rows = cudnn_rows(build.cudnn);
  if (row->version.major() == 13 && !build.ran && !rows.empty() && machine.driver &&
      machine.driver->major() < rows.front().cuda13_driver) {
    findings.push_back(
        {"driver-too-old",
         Severity::warning,
         Confidence::probable,
         fmt::format("{} is probably too old for cuDNN {}.", have, build.cudnn->text),
         {fmt::format("its CUDA 13 build is reported to need driver {}", rows.front().cuda13_driver)},
         "Upgrade the driver, or use an earlier cuDNN.",
         {rows.front().source.address}});
  } else if (build.cuda_known && !build.ran && older_than(row->paired_driver)) {
    findings.push_back(
        {"driver-behind-build",
         Severity::info,
         Confidence::certain,
         fmt::format("{} is older than the one that came with CUDA {}. That is allowed; only code "
                     "compiled at run time from newer PTX needs more.",
                     have, build.cuda->text),
         {},
         fmt::format("If an error mentions PTX, upgrade the driver to {} or later.", row->paired_driver),
         {support_table().cuda_driver_source.address}});
  }
}

}  // namespace

void check_gpu_support(const Machine& machine, Findings& findings) {
  for (const Build& build : builds_on(machine)) {
    for (const Gpu& gpu : machine.gpus) check_gpu(machine, gpu, build, findings);
  }
}

void check_driver_support(const Machine& machine, Findings& findings) {
  for (const Build& build : builds_on(machine)) check_driver(machine, build, findings);
}

void check_table_covers(const Machine& machine, Findings& findings) {
  Strings unknown;
  const auto note = [&](const std::string& what) {
    if (!contains(unknown, what)) unknown.push_back(what);
  };
  for (const Build& build : builds_on(machine)) {
    if (build.cudnn && cudnn_rows(build.cudnn).empty()) note("cuDNN " + build.cudnn->text);
    if (build.cuda && build.cuda_source.empty() && cuda_row(build.cuda) == nullptr)
      note("CUDA " + build.cuda->text);
  }
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.compute_capability > 0 && architecture_of(gpu.compute_capability) == nullptr) {
      note("compute capability " + capability_text(gpu.compute_capability));
    }
  }
  for (const Framework& framework : machine.frameworks) {
    if (framework.name == "PyTorch" && framework.version &&
        framework.version->first > support_table().torch_wheels.back().versions.last) {
      note(framework.text());
    }
  }
  if (unknown.empty()) return;
  findings.push_back(
      {"not-known",
       Severity::info,
       Confidence::certain,
       fmt::format("Not known to the support table, and so not judged by it: {}.", join(unknown)),
       {fmt::format("the table ends at cuDNN {}, CUDA {} and PyTorch {}",
                    short_text(support_table().cudnn.back().versions.last),
                    support_table().cuda.back().version.text,
                    short_text(support_table().torch_wheels.back().versions.last))},
       "Look the versions up in NVIDIA's support matrix for that cuDNN."});
}

}  // namespace dnnrepro
