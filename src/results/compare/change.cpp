#include "results/compare/change.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace dnnrepro {
namespace {

// A call's time drifts from one process to the next: by a percent or two if a kernel takes the time, and by
// tens of percent if launching does. No spread within one process shows that, so these margins are fixed.
struct Margins {
  double kernel_bound;
  double launch_bound;
  double least_us;
  double launch_bound_us;
};
constexpr Margins kCarefulMargins{0.06, 0.75, 5, 100};
constexpr Margins kQueuedAheadMargins{0.06, 0.15, 3, 100};
constexpr Margins kQuickMargins{0.3, 2.0, 50, 300};  // a few samples, while the cores compute references
constexpr double kLaunchesPerBound = 1.5;            // launch times vary by this factor between runs
constexpr double kStandardErrors = 3;

constexpr double kErrorGrowth = 10;
constexpr double kLeastShareOfLimit = 0.01;
// The largest error of a few numbers is mostly luck.
constexpr int64_t kFewElements = 32;
constexpr double kLeastShareOfLimitForFew = 0.5;

Json parameters_of(const Result& result) {
  Json parameters = Json::parse(result.case_json, nullptr, false);
  return parameters.is_object() ? parameters : Json::object();
}

// The standard error of the median, as a share of it: for normal samples, 0.93 IQR / sqrt(n).
double uncertainty_of(const Timing& timing) {
  return 0.93 * timing.spread / std::sqrt(std::max<double>(1, static_cast<double>(timing.samples_us.size())));
}

const Margins& margins_for(const Timing& a, const Timing& b) {
  if (!is_trusted(a) || !is_trusted(b)) return kQuickMargins;
  return a.queued_ahead && b.queued_ahead ? kQueuedAheadMargins : kCarefulMargins;
}

bool lost_accuracy(const TensorCheck& before, const TensorCheck& after, bool same_inputs) {
  const bool few = after.checked > 0 && after.checked < kFewElements;
  if (few && !same_inputs) return false;
  return after.ratio() >= (few ? kLeastShareOfLimitForFew : kLeastShareOfLimit) &&
         after.error > kErrorGrowth * before.error && after.ratio() > kErrorGrowth * before.ratio();
}

// For two failures. A different kind of failure counts as new, unless it is the case's known defect.
std::optional<ChangeKind> kind_between_failures(const Result& before, const Result& after) {
  const bool outgrew_known =
      before.verdict == Verdict::known &&
      (before.wrong_tensors() != after.wrong_tensors() || contains(after.notes, kNotTheKnownFailure));
  if (before.signature() == after.signature() && !outgrew_known) return std::nullopt;
  if (is_failure(after.verdict)) return ChangeKind::broken;
  return is_failure(before.verdict) ? std::optional(ChangeKind::fixed) : std::nullopt;
}

std::optional<ChangeKind> kind_between(const Result& before, const Result& after) {
  if (is_failure(before.observed) && is_failure(after.observed)) return kind_between_failures(before, after);
  if (before.observed == after.observed) return std::nullopt;
  if (says_nothing(after.observed))
    return before.observed == Verdict::skipped ? ChangeKind::added : ChangeKind::now_skipped;
  if (says_nothing(before.observed))
    return is_failure(after.verdict) ? ChangeKind::broken : ChangeKind::added;
  if (before.observed == Verdict::pass && after.observed == Verdict::imprecise)
    return ChangeKind::less_accurate;
  return is_failure(after.observed) ? ChangeKind::broken : ChangeKind::fixed;
}

}  // namespace

const std::string& name_of(ChangeKind kind) {
  static const Strings names{"broken", "now-skipped", "different-bits", "less-accurate", "slower",
                             "fixed",  "faster",      "added",          "removed"};
  return names.at(static_cast<size_t>(kind));
}

bool same_workload(const Result& a, const Result& b) {
  if (a.fingerprint == b.fingerprint || a.fingerprint.empty() || b.fingerprint.empty()) return true;
  Json first = parameters_of(a);
  Json second = parameters_of(b);
  if (first == second) return false;  // the fingerprints differ, so a data file must
  first.erase("seed");
  second.erase("seed");
  return first == second;
}

std::string outcome_of(const Result& result) {
  return is_failure(result.observed) ? result.signature() : name_of(result.observed);
}

std::string outcome_text(const Result& result) {
  if (result.observed == Verdict::pass || result.reason.empty()) return printable(outcome_of(result));
  return fmt::format("{}: {}", name_of(result.observed), printable(result.reason));
}

std::optional<Difference> outcome_difference(const Result& before, const Result& after) {
  const std::optional<ChangeKind> kind = kind_between(before, after);
  if (!kind) return std::nullopt;
  return Difference{*kind, fmt::format("{} -> {}", outcome_of(before), outcome_text(after))};
}

std::optional<Difference> accuracy_difference(const Result& before, const Result& after) {
  if (!is_right(before.observed) || after.observed != before.observed) return std::nullopt;
  Strings details;
  for (const TensorCheck& now : after.tensors) {
    const auto then = std::find_if(before.tensors.begin(), before.tensors.end(),
                                   [&](const TensorCheck& tensor) { return tensor.name == now.name; });
    if (then == before.tensors.end() || !lost_accuracy(*then, now, before.fingerprint == after.fingerprint))
      continue;
    details.push_back(fmt::format("{}: error {:.1e} -> {:.1e} (limit {:.1e})", now.name, then->error,
                                  now.error, now.limit));
  }
  if (details.empty()) return std::nullopt;
  const std::string more =
      details.size() > 1 ? ", and " + counted(std::ssize(details) - 1, "other tensor") : "";
  return Difference{ChangeKind::less_accurate, details.front() + more};
}

std::string output_hashes_of(const Result& result) {
  std::string hashes;
  for (const TensorCheck& tensor : result.tensors) hashes += tensor.hash;
  return hashes;
}

bool has_time(const std::optional<Timing>& timing) {
  return timing && timing->median_us > 0 && std::isfinite(timing->median_us);
}

bool is_timed(const Result& result) { return ran_without_fault(result.observed) && has_time(result.timing); }

bool times_compare(const Result& a, const Result& b) {
  return is_timed(a) && is_timed(b) && a.timing->cold_l2 == b.timing->cold_l2 &&
         a.timing->careful == b.timing->careful;
}

const char* why_times_do_not_compare(const Result& before, const Result& after) {
  if (!ran_without_fault(before.observed) || !ran_without_fault(after.observed)) return nullptr;
  if (is_timed(before) != is_timed(after)) return "timed on one side only";
  if (!is_timed(before)) return nullptr;
  if (before.timing->careful != after.timing->careful)
    return "timed by `run` on one side and `bench` on the other";
  if (before.timing->cold_l2 != after.timing->cold_l2) return "timed with a cold L2 on one side only";
  // One time holds the host's launching and the other does not. Only a change beyond that counts.
  if (before.timing->queued_ahead != after.timing->queued_ahead && !speed_difference(before, after))
    return "queued ahead on one side only";
  return nullptr;
}

double kernel_share(const Timing& a, const Timing& b) {
  const double bound =
      std::max(margins_for(a, b).launch_bound_us, kLaunchesPerBound * std::max(a.launch_us, b.launch_us));
  // From 0 at the launch bound to 1 at one and a half times it, so that the rule has no cliff.
  return std::clamp(2 * (std::min(a.median_us, b.median_us) / bound - 1), 0.0, 1.0);
}

double timing_margin(const Result& a, const Result& b) {
  const Margins& margins = margins_for(*a.timing, *b.timing);
  const double shorter = std::min(a.timing->median_us, b.timing->median_us);
  const double drift =
      std::lerp(margins.launch_bound, margins.kernel_bound, kernel_share(*a.timing, *b.timing));
  return std::max(drift, margins.least_us / shorter) +
         kStandardErrors * std::hypot(uncertainty_of(*a.timing), uncertainty_of(*b.timing));
}

std::optional<Difference> speed_difference(const Result& before, const Result& after) {
  if (!times_compare(before, after)) return std::nullopt;
  const double ratio = after.timing->median_us / before.timing->median_us;
  const double margin = timing_margin(before, after);
  if (std::max(ratio, 1 / ratio) <= 1 + margin) return std::nullopt;
  Strings parts{fmt::format("{} -> {} ({:+.0f}%, margin {:.0f}%)",
                            human_microseconds(before.timing->median_us),
                            human_microseconds(after.timing->median_us), 100 * (ratio - 1), 100 * margin)};
  if (before.engine != after.engine)
    parts.push_back(fmt::format("engine {} -> {}", before.engine, after.engine));
  for (const std::string& disturbance : after.timing->disturbances) parts.push_back(disturbance);
  return Difference{ratio > 1 ? ChangeKind::slower : ChangeKind::faster, join(parts, "; ")};
}

}  // namespace dnnrepro
