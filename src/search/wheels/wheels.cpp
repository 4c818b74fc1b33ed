#include "search/wheels/wheels.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"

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
Strings last_builds_in(const VersionRange& range, const Strings& releases) {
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

VersionRange VersionRange::parse(std::string_view text) {
  const size_t dots = text.find("..");
  const std::string_view end = dots == std::string_view::npos ? "" : text.substr(dots + 2);
  const std::optional<Version> first = Version::parse(text.substr(0, dots));
  std::optional<Version> last = Version::parse(end);
  if (!first || !last || has_text(end, ".."))
    reject("--versions: '{}' is not a range such as 9.10..9.20", printable(text));
  const size_t numbers = split(end, '.').size();
  if (numbers < 2) last->minor = INT_MAX;
  if (numbers < 3) last->patch = INT_MAX;
  if (*last < *first) reject("--versions: write the older version first in '{}'", printable(text));
  return {*first, *last};
}

fs::path default_wheel_cache() {
  fs::path base = environment_variable("XDG_CACHE_HOME");
  if (base.empty() && environment_variable("HOME").empty())
    reject("HOME is not set, so name a folder with --cache");
  if (base.empty()) base = fs::path(environment_variable("HOME")) / ".cache";
  return base / "dnnrepro" / "wheels";
}

std::vector<int> cuda_majors_for(std::string_view driver) {
  constexpr std::pair<int, int> kLeastDriver[] = {{13, 580}, {12, 525}, {11, 450}};
  const std::optional<Version> version = Version::parse(driver);
  if (!version)
    reject(
        "found no NVIDIA driver to choose wheels for; run `dnnrepro doctor`, or name a CUDA version with "
        "--cuda");
  std::vector<int> majors;
  for (const auto& [major, least] : kLeastDriver) {
    if (version->major >= least) majors.push_back(major);
  }
  if (majors.empty()) reject("driver {} is too old for any cuDNN wheel: they need 450 or newer", driver);
  return majors;
}

Wheels find_wheels(const std::string& python, const fs::path& cache, const VersionRange& range,
                   const std::vector<int>& cuda_majors, const RunsHere& runs_here) {
  Wheels best{python, fs::absolute(cache)};
  int64_t most_runnable = 0;
  Strings findings;
  for (const int major : cuda_majors) {
    const std::string package = fmt::format("nvidia-cudnn-cu{}", major);
    PipListing listing = listed_by_pip(python, package);
    for (const fs::path& cached : list_folder(cache / package)) listing.releases.push_back(cached.filename());
    const Strings releases = last_builds_in(range, listing.releases);
    const int64_t runnable = std::ranges::count_if(releases, [&](const std::string& release) {
      return !runs_here || runs_here(major, *Version::parse(release));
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
