#include "search/wheels/wheels.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"
#include "doctor/rules/support_table.hpp"

namespace dnnrepro {
namespace {

constexpr double kListingSeconds = 300;

struct PipListing {
  Strings releases;
  std::string error_text;  // the end of pip's output, if it failed
};

PipListing listed_by_pip(const std::string& python, const std::string& package) {
  constexpr std::string_view kHeading = "Available versions:";
  const Finished pip = run_process(
      {python, "-m", "pip", "--disable-pip-version-check", "--no-input", "index", "versions", package}, {},
      kListingSeconds);
  stop_if_interrupted();
  for (const std::string& line : split(pip.out, '\n')) {
    if (line.starts_with(kHeading))
      return {split(replace_all(line.substr(kHeading.size()), ",", " "), ' '), {}};
  }
  const Strings complaints = split(pip.err, '\n');
  if (!pip.status) return {{}, "pip did not answer in time"};
  return {{}, complaints.empty() ? "pip listed no versions" : printable(complaints.back())};
}

// Pre-releases and other names that are not plain numbers are left out.
Strings last_builds_in(const Release& range, const Strings& releases) {
  std::map<Version, std::string> builds;
  for (const std::string& release : releases) {
    const std::optional<Version> version = Version::parse(release);
    if (!version || !range.holds(*version)) continue;
    std::string& last = builds[*version];
    if (std::pair(release.size(), release) > std::pair(last.size(), last)) last = release;
  }
  Strings ordered;
  for (const auto& [version, release] : builds) ordered.push_back(release);
  return ordered;
}

}  // namespace

Release version_range(std::string_view text) {
  const size_t dots = text.find("..");
  const std::string_view end = dots == std::string_view::npos ? "" : text.substr(dots + 2);
  const std::optional<Release> first = Release::parse(text.substr(0, dots));
  const std::optional<Release> last = Release::parse(end);
  if (!first || !last || has_text(end, ".."))
    reject("--versions: '{}' is not a range such as 9.10..9.20", printable(text));
  if (last->last < first->first) reject("--versions: write the older version first in '{}'", printable(text));
  return Release::spanning(*first, *last);
}

fs::path default_wheel_cache() {
  fs::path base = environment_variable("XDG_CACHE_HOME");
  if (base.empty() && environment_variable("HOME").empty())
    reject("HOME is not set, so name a folder with --cache");
  if (base.empty()) base = fs::path(environment_variable("HOME")) / ".cache";
  return base / "dnnrepro" / "wheels";
}

std::vector<int> cuda_majors_for(std::string_view driver) {
  const std::optional<Version> version = Version::parse(driver);
  if (!version)
    reject(
        "found no NVIDIA driver to choose wheels for; run `dnnrepro doctor`, or name a CUDA version with "
        "--cuda");
  std::vector<int> majors;
  for (const int major : {13, 12, 11}) {
    if (version->major >= std::stoi(first_driver_for(major))) majors.push_back(major);
  }
  if (majors.empty()) reject("driver {} is too old for any cuDNN wheel: they need 450 or newer", driver);
  return majors;
}

bool can_run_wheel(int driver_branch, int capability, int cuda_major, const Version& cudnn) {
  const bool needs_newer_driver = std::ranges::any_of(support_table().cudnn, [&](const CudnnSupport& row) {
    return cuda_major == 13 && row.versions.holds(cudnn) && driver_branch < row.cuda13_driver;
  });
  if (needs_newer_driver || capability == 0) return !needs_newer_driver;
  const bool gpu_too_old = std::ranges::any_of(support_table().cuda, [&](const CudaSupport& row) {
    return row.version.major() == cuda_major && capability < row.oldest_gpu;
  });
  const Architecture* architecture = architecture_of(capability);
  return !gpu_too_old && (architecture == nullptr || architecture->first_cuda.major() <= cuda_major);
}

Wheels find_wheels(const std::string& python, const fs::path& cache, const Release& range,
                   const Environment& machine, int gpu, int cuda_major) {
  const int capability = std::cmp_less(gpu, machine.gpus.size()) ? machine.gpus[gpu].compute_capability : 0;
  Wheels best{python, fs::absolute(cache)};
  int64_t most_runnable = 0;
  Strings findings;
  for (const int major : cuda_major != 0 ? std::vector{cuda_major} : cuda_majors_for(machine.driver)) {
    const std::string package = fmt::format("nvidia-cudnn-cu{}", major);
    PipListing listing = listed_by_pip(python, package);
    for (const fs::path& cached : list_folder(cache / package)) listing.releases.push_back(cached.filename());
    const Strings releases = last_builds_in(range, listing.releases);
    const int64_t runnable = std::ranges::count_if(releases, [&](const std::string& release) {
      return cuda_major != 0 || can_run_wheel(Version::parse(machine.driver)->major, capability, major,
                                              *Version::parse(release));
    });
    findings.push_back(fmt::format(
        "{}: {}", package,
        listing.error_text.empty() ? counted(std::ssize(releases), "version") : listing.error_text));
    if (runnable < std::ssize(releases))
      findings.back() += fmt::format(", of which this driver and GPU can run {}", runnable);
    if (runnable <= most_runnable) continue;
    most_runnable = runnable;
    best.package = package;
    best.releases = releases;
  }
  if (most_runnable < 2)
    reject("--versions needs two or more versions in its range, and found:\n  {}", join(findings, "\n  "));
  return best;
}

}  // namespace dnnrepro
