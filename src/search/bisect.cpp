#include "search/bisect.hpp"

#include <cmath>

#include "base/error.hpp"
#include "results/compare/change.hpp"

namespace dnnrepro {
namespace {

// A failure that comes every other time is then seen to be flaky in three searches of four.
constexpr int kRunsOfAFailure = 3;
constexpr double kChanceOfAMiss = 0.01;
constexpr int kMostRuns = 300;

std::string why_untestable(const Result& result, const BisectOptions& options) {
  if (result.observed == Verdict::skipped || result.blames_environment()) return outcome_text(result);
  if (result.observed == Verdict::inconclusive && !options.slower_percent) return outcome_text(result);
  if (!options.slower_percent || is_timed(result)) return {};
  return ran_without_fault(result.observed) ? "it was not timed"
                                            : "only a pass is timed, and it gave " + outcome_text(result);
}

class VersionSearch {
 public:
  VersionSearch(const BisectAttempt& attempt, const BisectOptions& options)
      : attempt_(attempt), options_(options) {}

  Bisection run(size_t count) {
    // A version that only seemed to pass has led the search astray.
    for (bool sure = false; !sure;) {
      const std::optional<size_t> passing = search(count);
      sure = !passing || still_passes(*passing);
    }
    for (const size_t index : order_) bisection_.steps.push_back(tried_.at(index));
    return std::move(bisection_);
  }

 private:
  // Gives the side of the change that passes, if there is one.
  std::optional<size_t> search(size_t count) {
    bisection_ = {};
    size_t low = 0;
    while (low < count && !testable(low)) ++low;
    size_t high = count;
    while (high > low + 1 && !testable(high - 1)) --high;
    if (high <= low + 1) return std::nullopt;
    --high;

    oldest_ = &tried_.at(low).result;
    size_t last = high;
    while (options_.steps_are_free && last > low &&
           (!testable(last) || change_at(last) == BisectChange::none))
      --last;
    bisection_.change = change_at(last);
    if (bisection_.found()) {
      note_if_undone(last, high);
      high = last;
      narrow(low, high);
      note_if_another_failure(high, last);
    }
    bisection_.before = tried_.at(low);
    bisection_.after = tried_.at(high);
    note_if_within_noise(tried_.at(low).result, tried_.at(high).result);
    if (bisection_.change == BisectChange::broken) return low;
    return bisection_.change == BisectChange::fixed ? std::optional(high) : std::nullopt;
  }

  bool testable(size_t index) {
    if (!tried_.contains(index)) {
      order_.push_back(index);
      BisectStep& step = tried_[index] = run_version(index, 1);
      // A hang takes too long to repeat.
      if (options_.runs > 0 && step.untestable.empty() && step.result.observed != Verdict::hang)
        run_up_to(index, std::max(options_.runs, is_failure(step.result.observed) ? kRunsOfAFailure : 1));
      if (options_.report) options_.report(step);
    }
    return tried_.at(index).untestable.empty();
  }

  BisectStep run_version(size_t index, int runs) const {
    BisectStep step = attempt_(index, runs);
    if (step.untestable.empty()) step.untestable = why_untestable(step.result, options_);
    return step;
  }

  void run_up_to(size_t index, int runs) {
    BisectStep& step = tried_.at(index);
    if (step.result.runs >= runs) return;
    BisectStep more = run_version(index, runs - step.result.runs);
    const int all = step.result.runs + more.result.runs;
    const int failed = step.result.failed_runs + more.result.failed_runs;
    if (!is_failure(step.result.observed)) step = std::move(more);
    step.result.runs = all;
    step.result.failed_runs = failed;
  }

  // Runs it until the flakiest failure that any version has shown would have shown here too.
  bool still_passes(size_t index) {
    double rate = 1;
    for (const auto& [other, step] : tried_) {
      if (step.untestable.empty() && step.result.failed_runs > 0)
        rate = std::min(rate, 1.0 * step.result.failed_runs / step.result.runs);
    }
    if (rate == 1) return true;
    // Halved, since a few runs measure it only roughly.
    const double miss = 1 - rate / 2;
    BisectStep& step = tried_.at(index);
    const int wanted =
        static_cast<int>(std::min<double>(kMostRuns, std::ceil(std::log(kChanceOfAMiss) / std::log(miss))));
    if (options_.runs > 0 && step.result.runs < wanted) {
      run_up_to(index, wanted);
      if (options_.report) options_.report(step);
      if (!step.untestable.empty() || !is_right(step.result.observed)) return false;
      (bisection_.change == BisectChange::broken ? bisection_.before : bisection_.after) = step;
    }
    bisection_.notes.push_back(fmt::format(
        "The failure comes and goes, in as few as {:.0f}% of runs. At half that rate, {}'s {} had a chance "
        "of {:.2g}% to miss it.",
        100 * rate, step.version, counted(step.result.runs, "run"), 100 * std::pow(miss, step.result.runs)));
    return true;
  }

  // How a version differs from the oldest.
  BisectChange change_at(size_t index) const {
    const Result& result = tried_.at(index).result;
    if (options_.slower_percent) {
      const double bound = oldest_->timing->median_us * (1 + *options_.slower_percent / 100);
      return result.timing->median_us >= bound ? BisectChange::slower : BisectChange::none;
    }
    if (outcome_of(result) == outcome_of(*oldest_) ||
        (is_right(result.observed) && is_right(oldest_->observed)))
      return BisectChange::none;
    if (is_right(result.observed)) return BisectChange::fixed;
    return is_right(oldest_->observed) ? BisectChange::broken : BisectChange::fails_differently;
  }

  // A version counts as changed only if it shows the kind of change that is sought, not just any change.
  void narrow(size_t& low, size_t& high) {
    while (const std::optional<size_t> middle = testable_between(low, high)) {
      (change_at(*middle) == bisection_.change ? high : low) = *middle;
    }
    for (size_t index = low + 1; index < high; ++index)
      bisection_.untested.push_back(tried_.at(index).version);
  }

  // The one nearest to the middle.
  std::optional<size_t> testable_between(size_t low, size_t high) {
    const size_t middle = options_.steps_are_free ? low + 1 : (low + high) / 2;
    for (size_t distance = 0; distance < high - low; ++distance) {
      if (middle > low + distance && middle - distance < high && testable(middle - distance))
        return middle - distance;
      if (middle + distance + 1 < high && testable(middle + distance + 1)) return middle + distance + 1;
    }
    return std::nullopt;
  }

  void note_if_undone(size_t last_changed, size_t newest) {
    if (last_changed == newest) return;
    bisection_.notes.push_back(
        fmt::format("{} behaves like the oldest version again.", tried_.at(newest).version));
  }

  void note_if_another_failure(size_t first, size_t last) {
    const BisectStep& newest = tried_.at(last);
    if (outcome_of(tried_.at(first).result) == outcome_of(newest.result)) return;
    bisection_.notes.push_back(
        fmt::format("{} fails in another way: {}", newest.version, outcome_text(newest.result)));
  }

  void note_if_within_noise(const Result& before, const Result& after) {
    if (bisection_.change != BisectChange::slower || speed_difference(before, after)) return;
    bisection_.notes.push_back(
        times_compare(before, after)
            ? fmt::format("This last step is within the case's noise of {:.0f}%: the slowdown is gradual, or "
                          "is chance.",
                          100 * timing_margin(before, after))
            : "These two were timed in different ways, so the slowdown may not be real.");
  }

  const BisectAttempt& attempt_;
  const BisectOptions& options_;
  std::map<size_t, BisectStep> tried_;
  std::vector<size_t> order_;  // in which they were first tried
  const Result* oldest_ = nullptr;
  Bisection bisection_;
};

}  // namespace

int Bisection::exit_status() const {
  if (found()) return kExitFine;
  return change == BisectChange::none ? kExitFailed : kExitAllSkipped;
}

Bisection bisect(size_t count, const BisectAttempt& attempt, const BisectOptions& options) {
  return VersionSearch(attempt, options).run(count);
}

}  // namespace dnnrepro
