#include "search/bisect.hpp"

#include "base/error.hpp"
#include "results/compare/change.hpp"

namespace dnnrepro {
namespace {

std::string why_untestable(const Result& result, const BisectOptions& options) {
  if (result.observed == Verdict::skipped || result.blames_environment()) return outcome_text(result);
  if (result.observed == Verdict::inconclusive && !options.slower_percent) return outcome_text(result);
  if (!options.slower_percent || is_timed(result)) return {};
  return ran_without_fault(result.observed) ? "it was not timed"
                                            : "only a pass is timed, and it gave " + outcome_text(result);
}

class VersionSearch {
 public:
  VersionSearch(const std::function<BisectStep(size_t)>& attempt, const BisectOptions& options)
      : attempt_(attempt), options_(options) {}

  Bisection run(size_t count) {
    size_t low = 0;
    while (low < count && !testable(low)) ++low;
    size_t high = count;
    while (high > low + 1 && !testable(high - 1)) --high;
    if (high <= low + 1) return std::move(bisection_);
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
    return std::move(bisection_);
  }

 private:
  bool testable(size_t index) {
    if (!tried_.contains(index)) {
      BisectStep step = attempt_(index);
      if (step.untestable.empty()) step.untestable = why_untestable(step.result, options_);
      if (options_.report) options_.report(step);
      bisection_.steps.push_back(step);
      tried_.emplace(index, std::move(step));
    }
    return tried_.at(index).untestable.empty();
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

  const std::function<BisectStep(size_t)>& attempt_;
  const BisectOptions& options_;
  std::map<size_t, BisectStep> tried_;
  const Result* oldest_ = nullptr;
  Bisection bisection_;
};

}  // namespace

int Bisection::exit_status() const {
  if (found()) return kExitFine;
  return change == BisectChange::none ? kExitFailed : kExitAllSkipped;
}

Bisection bisect(size_t count, const std::function<BisectStep(size_t)>& attempt,
                 const BisectOptions& options) {
  return VersionSearch(attempt, options).run(count);
}

}  // namespace dnnrepro
