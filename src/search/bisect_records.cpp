// Bisects over saved records.

#include <array>
#include <set>

#include "base/error.hpp"
#include "base/version.hpp"
#include "results/report/facts.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {
namespace {

// Linux driver branches since CUDA 11.
constexpr std::array kDriverBranches{450, 455, 460, 465, 470, 495, 510, 515, 520, 525,
                                     530, 535, 545, 550, 555, 560, 565, 570, 575, 580};

std::set<std::string> values_of(const std::vector<NamedRecord>& records, std::string Environment::*field) {
  std::set<std::string> values;
  for (const NamedRecord& source : records) values.insert(source.record.environment.*field);
  values.erase("");
  return values;
}

BisectStep step_in(const NamedRecord& source, const WantedResult& wanted, const std::string& version) {
  BisectStep step{version.empty() ? "unknown" : version, source.name,
                  "the record has no result of this case"};
  step.environment = source.record.environment;
  const bool several_gpus = ran_on_several_gpus(source.record);
  for (const Result& result : source.record.results) {
    if (several_gpus && result.gpu != wanted.gpu) continue;
    if (result.id != wanted.id && (wanted.fingerprint.empty() || result.fingerprint != wanted.fingerprint))
      continue;
    step.result = result;
    step.untestable = Version::parse(version) ? "" : "the record names no version";
    if (result.id == wanted.id) break;
  }
  return step;
}

void require_one_workload(const std::vector<BisectStep>& steps, const std::string& id) {
  const auto has_result = [](const BisectStep& step) { return !step.result.id.empty(); };
  const auto first = std::ranges::find_if(steps, has_result);
  if (first == steps.end()) reject("no record has a result of {}", printable(id));
  for (const BisectStep& step : steps) {
    if (has_result(step) && !same_workload(first->result, step.result)) {
      reject("{} is not the same workload in {} and {}", printable(id), first->place, step.place);
    }
  }
}

// The middle one of those between the two sides that no record has tried.
std::string next_driver(const Bisection& bisection, const std::set<std::string>& tried,
                        const Strings& drivers) {
  const Version low = *Version::parse(bisection.before->version);
  const Version high = *Version::parse(bisection.after->version);
  std::map<Version, std::string> open;
  for (const std::string& driver : drivers) {
    const Version version = *Version::parse(driver);
    if (version > low && version < high) open[version] = driver;
  }
  for (const int branch : kDriverBranches) {
    if (drivers.empty() && branch > low.major && branch < high.major)
      open[{branch}] = fmt::format("{}.x", branch);
  }
  for (const std::string& driver : tried) {
    if (const std::optional<Version> version = Version::parse(driver))
      open.erase(drivers.empty() ? Version{version->major} : *version);
  }
  return open.empty() ? "" : std::next(open.begin(), (std::ssize(open) - 1) / 2)->second;
}

}  // namespace

Bisection bisect_records(const WantedResult& wanted, const std::vector<NamedRecord>& records,
                         const Strings& drivers, BisectOptions options) {
  for (const std::string& driver : drivers) {
    if (!Version::parse(driver))
      reject("--driver: '{}' is not a version such as 550.54.15", printable(driver));
  }
  const std::set<std::string> drivers_tried = values_of(records, &Environment::driver);
  const bool by_driver = drivers_tried.size() > 1;
  if (!by_driver && values_of(records, &Environment::cudnn).size() < 2) {
    reject(
        "the records must come from at least two drivers or two cuDNN versions; `compare` shows what differs "
        "between these");
  }
  std::vector<BisectStep> steps;
  for (const NamedRecord& source : records) {
    const Environment& environment = source.record.environment;
    steps.push_back(step_in(source, wanted, by_driver ? environment.driver : environment.cudnn));
  }
  require_one_workload(steps, wanted.id);
  const auto age = [](const BisectStep& step) {
    return std::pair(Version::parse(step.version), Version::parse(step.environment.cudnn));
  };
  std::ranges::stable_sort(steps, {}, age);

  options.steps_are_free = true;
  Bisection bisection = bisect(
      steps.size(), [&](size_t index, int /*runs*/) { return steps[index]; }, options);
  if (by_driver) bisection.subject = "driver";
  if (!bisection.found()) return bisection;
  if (by_driver) bisection.next = next_driver(bisection, drivers_tried, drivers);

  const auto note_if_differs = [&](std::string_view what, const std::string& before,
                                   const std::string& after) {
    if (before != after)
      bisection.notes.push_back(
          fmt::format("The {} differs too ({} and {}), and may be the cause.", what, before, after));
  };
  const auto model = [](const BisectStep& step) {
    return gpu_name({.environment = step.environment}, step.result.gpu);
  };
  if (by_driver)
    note_if_differs("cuDNN", bisection.before->environment.cudnn, bisection.after->environment.cudnn);
  note_if_differs("GPU", model(*bisection.before), model(*bisection.after));
  return bisection;
}

}  // namespace dnnrepro
