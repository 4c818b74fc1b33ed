#include "results/check/compare.hpp"

#include <array>
#include <cfloat>
#include <mutex>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "results/check/limits.hpp"
#include "results/check/sample.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kCompareBlock = 1024;
constexpr int64_t kLeastRuns = 24;
constexpr size_t kWorstKept = 8;
// Independent errors of this many elements correlate with the values by about 0.2.
constexpr int64_t kLeastToCorrelate = 32;
constexpr double kCloseCorrelation = 0.9;

struct Miss {
  Element element;
  double severity;  // the error over its limit
  const char* problem;

  bool operator<(const Miss& other) const {
    return std::pair(other.severity, element.index) < std::pair(severity, other.element.index);
  }
};

// What a piece of the output adds to the verdict.
struct Tally {
  int64_t checked = 0;
  int64_t graded = 0;  // those with a floor
  int64_t wrong = 0;
  int64_t unknowable = 0;
  double peak = 0;
  double floors = 0;
  double squared_errors = 0;  // in floors
  double squared_values = 0;
  double errors_times_values = 0;
  bool zeros_would_fail = false;
  Miss nearest{{}, -1, ""};  // of the graded ones, whether it passes or not
  double nearest_floor = 0;
  std::vector<Miss> worst;
  std::optional<WrongMapBuilder> map;  // made at the first wrong element

  void count_wrong(const Miss& miss, const Ints& shape) {
    ++wrong;
    keep(miss);
    if (!map) map.emplace(shape);
    map->mark_wrong(miss.element.index);
  }

  void keep(const Miss& miss) {
    if (worst.size() == kWorstKept && !(miss < worst.back())) return;
    worst.insert(std::upper_bound(worst.begin(), worst.end(), miss), miss);
    if (worst.size() > kWorstKept) worst.pop_back();
  }

  void add(const Tally& other) {
    checked += other.checked;
    graded += other.graded;
    wrong += other.wrong;
    unknowable += other.unknowable;
    peak = std::max(peak, other.peak);
    floors += other.floors;
    squared_errors += other.squared_errors;
    squared_values += other.squared_values;
    errors_times_values += other.errors_times_values;
    zeros_would_fail = zeros_would_fail || other.zeros_would_fail;
    if (other.nearest < nearest)
      std::tie(nearest, nearest_floor) = std::pair(other.nearest, other.nearest_floor);
    for (const Miss& miss : other.worst) keep(miss);
    if (map && other.map) map->add(*other.map);
    if (!map) map = other.map;
  }
};

class Comparison {
 public:
  Comparison(const Expected& expected, const Tensors& outputs, const Excuse& excuse)
      : expected_(expected),
        excuse_(excuse),
        outputs_(outputs),
        actual_(outputs.at(expected.name)),
        limits_(expected, actual_.type()) {}

  void check_all() {
    const int64_t run = std::min(expected_.sample_run, kCompareBlock);
    in_pieces((actual_.count() + run - 1) / run, expected_.operations_per_element * static_cast<double>(run),
              [&](int64_t first_run, int64_t last_run, Tally& tally) {
                const int64_t last = std::min(last_run * run, actual_.count());
                for (int64_t first = first_run * run; first < last; first += kCompareBlock)
                  check_block(first, std::min(kCompareBlock, last - first), tally);
              });
    if (total_.map) total_.map->mark_all_compared();
  }

  void check_sample(uint64_t seed) {
    const int64_t run = std::min(expected_.sample_run, kCompareBlock);
    Ints starts = sample_indices(actual_.layout(), size_of(actual_.type()),
                                 std::max<int64_t>(sample_size(expected_) / run, kLeastRuns), seed);
    for (int64_t& index : starts) index -= index % run;
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    in_pieces(std::ssize(starts), expected_.operations_per_element * static_cast<double>(run),
              [&](int64_t first, int64_t last, Tally& tally) {
                for (; first < last; ++first)
                  check_block(starts[first], std::min(run, actual_.count() - starts[first]), tally);
              });
    if (!is_all_finite(actual_)) check_non_finite();
    if (!total_.map) return;
    for (const int64_t start : starts)
      total_.map->mark_compared(start, std::min(run, actual_.count() - start));
  }

  TensorCheck verdict() const {
    const Tally& t = total_;
    TensorCheck check{
        .name = expected_.name, .elements = actual_.count(), .checked = t.checked, .wrong = t.wrong};
    const double peak = t.peak > 0 ? t.peak : 1;
    std::vector<Miss> worst = t.worst;
    bool zeros_would_fail = t.zeros_would_fail;
    if (t.graded > 0) {
      const auto count = static_cast<double>(t.graded);
      const double gate = limits_.spread(count, t.floors / count);
      const double spread = std::sqrt(t.squared_errors / count) / gate;
      const bool by_spread = t.wrong == 0 && spread > t.nearest.severity;
      check.limit = (by_spread ? gate * t.floors / count : t.nearest.element.limit) / peak;
      check.error = check.limit * (by_spread ? spread : t.nearest.severity);
      zeros_would_fail = zeros_would_fail || std::sqrt(t.squared_values / count) > gate;
      if (t.wrong == 0 && spread > 1) {
        worst = {t.nearest};
        worst[0].element.limit = gate * t.nearest_floor;
        worst[0].problem = "spread";
      }
    }
    check.vacuous = !zeros_would_fail && worst.empty();
    check.unknowable = t.unknowable;
    check.peak = t.peak;
    check.is_scaled =
        t.graded >= kLeastToCorrelate &&
        std::abs(t.errors_times_values) > kCloseCorrelation * std::sqrt(t.squared_errors * t.squared_values);
    if (t.map) check.map = t.map->finish();
    if (worst.empty()) check.unchecked = why_unchecked(check.vacuous);
    for (Miss& miss : worst) {
      miss.element.at = coordinates_of(miss.element.index, actual_.shape());
      check.worst.push_back(miss.element);
    }
    if (worst.empty()) return check;
    check.problem = worst[0].problem;
    if (std::isinf(worst[0].severity)) {
      const double distance = std::abs(worst[0].element.value - worst[0].element.expected);
      check.error = distance > 0 ? distance / peak : INFINITY;
      check.limit = std::isfinite(distance) ? 0 : check.limit;
    }
    return check;
  }

 private:
  // Poison and other non-finite values are cheap to find anywhere.
  // The reference then says whether they are right.
  void check_non_finite() {
    in_pieces(actual_.count(), 0, [&](int64_t first, int64_t last, Tally& tally) {
      std::array<double, kCompareBlock> block{};
      for (; first < last && tally.checked + tally.unknowable < 2; first += kCompareBlock) {
        const std::span<double> values(block.data(), std::min(kCompareBlock, last - first));
        actual_.read(first, values);
        const auto odd =
            std::find_if(values.begin(), values.end(), [](double v) { return !std::isfinite(v); });
        if (odd != values.end()) check_block(first + (odd - values.begin()), 1, tally);
      }
    });
  }

  std::string why_unchecked(bool zeros_would_pass) const {
    if (!expected_.doubt.empty()) return expected_.doubt;
    if (total_.unknowable > total_.checked) return "rounding or overflow could give it any value";
    // Where the right answer is 0, it is no weakness that zeros pass.
    return zeros_would_pass && total_.peak > limits_.floor(0, 0)
               ? "rounding could move it by more than its values"
               : "";
  }

  bool is_excused(int64_t index, double got, double value, const char* problem) const {
    return excuse_ && excuse_(coordinates_of(index, actual_.shape()), got, value, problem);
  }

  template <class Visit>
  void in_pieces(int64_t count, double operations, Visit visit) {
    std::mutex mutex;
    parallel_for(count, operations > 1e6 ? 1 : 4 * grain_for(operations), [&](int64_t first, int64_t last) {
      stop_if_interrupted();
      Tally tally;
      visit(first, last, tally);
      const std::lock_guard lock(mutex);
      total_.add(tally);
    });
  }

  void check_block(int64_t first, size_t length, Tally& tally) const {
    std::array<double, kCompareBlock> values, noise, got;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    expected_.fill(first, {values.data(), length}, {noise.data(), length});
    actual_.read(first, {got.data(), length});
    for (size_t k = 0; k < length; ++k) {
      if (noise[k] == Expected::kUndefined) continue;
      const int64_t index = first + static_cast<int64_t>(k);
      if (noise[k] >= 0 && std::isfinite(values[k]) && std::isfinite(got[k])) {
        if (!is_excused(index, got[k], values[k], "value")) grade(index, got[k], values[k], noise[k], tally);
        continue;
      }
      const char* problem = ungraded_problem(index, got[k], values[k], noise[k], tally);
      ++(problem == nullptr && noise[k] == Expected::kUnknowable ? tally.unknowable : tally.checked);
      if (problem != nullptr && !is_excused(index, got[k], values[k], problem)) {
        const bool has_limit = noise[k] >= 0 && std::isfinite(values[k]);
        tally.count_wrong(
            {{index, {}, got[k], values[k], has_limit ? limits_.element(values[k], noise[k]) : 0},
             INFINITY,
             problem},
            actual_.shape());
      }
    }
  }

  void grade(int64_t index, double got, double value, double noise, Tally& tally) const {
    const double floor = limits_.floor(value, noise);
    const double limit = limits_.element(value, noise);
    const double error = std::abs(got - value);
    const double per_floor = 1 / floor;
    ++tally.checked;
    ++tally.graded;
    tally.peak = std::max(tally.peak, std::abs(value));
    tally.floors += floor;
    tally.squared_errors += (error * per_floor) * (error * per_floor);
    tally.squared_values += (value * per_floor) * (value * per_floor);
    tally.errors_times_values += ((got - value) * per_floor) * (value * per_floor);
    tally.zeros_would_fail = tally.zeros_would_fail || std::abs(value) > limit;
    if (error <= limit && error <= tally.nearest.severity * limit) return;
    const Miss miss{{index, {}, got, value, limit}, std::min(error / limit, DBL_MAX), "value"};
    if (miss < tally.nearest) std::tie(tally.nearest, tally.nearest_floor) = std::pair(miss, floor);
    if (error <= limit) return;
    tally.count_wrong(miss, actual_.shape());
  }

  // For elements that are right or wrong with no degree. Null if it is right.
  const char* ungraded_problem(int64_t index, double got, double value, double noise, Tally& tally) const {
    const bool poisoned = (std::isnan(got) || is_index(actual_.type())) && actual_.holds_poison(index);
    if (noise == Expected::kUnknowable) return poisoned ? "unwritten" : nullptr;
    if (std::isfinite(value)) tally.peak = std::max(tally.peak, std::abs(value));
    if (noise == Expected::kUntouched) return poisoned ? nullptr : "written";
    if (poisoned) return "unwritten";
    if (noise == Expected::kInvariant) {
      tally.zeros_would_fail = tally.zeros_would_fail || !expected_.holds(index, 0, outputs_);
      return expected_.holds(index, got, outputs_) ? nullptr : "invariant";
    }
    tally.zeros_would_fail = tally.zeros_would_fail || value != 0;
    if (got == value || (std::isnan(got) && std::isnan(value))) return nullptr;
    if (std::isfinite(got) && std::isfinite(value) && noise == Expected::kExact) return "value";
    if (std::isfinite(value) && noise != Expected::kExact) {
      const double limit = limits_.element(value, noise);
      const bool either_sign = !(std::abs(value) > limit);
      if (std::isnan(limit) ||
          (limits_.may_overflow(value, limit) && (either_sign || (std::isinf(got) && got * value > 0))))
        return nullptr;
    }
    return "non-finite";
  }

  const Expected& expected_;
  const Excuse& excuse_;
  const Tensors& outputs_;
  const Tensor& actual_;
  Limits limits_;
  Tally total_;
};

}  // namespace

TensorCheck compare_output(const Expected& expected, const Tensors& outputs, uint64_t seed,
                           const Excuse& excuse) {
  Comparison comparison(expected, outputs, excuse);
  const bool sampled = needs_sampling(expected, outputs.at(expected.name).count());
  sampled ? comparison.check_sample(seed) : comparison.check_all();
  TensorCheck check = comparison.verdict();
  check.sampled = sampled;
  return check;
}

}  // namespace dnnrepro
