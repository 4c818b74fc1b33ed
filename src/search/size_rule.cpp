#include "search/size_rule.hpp"

#include <fmt/core.h>

namespace dnnrepro {
namespace {

constexpr int64_t kLongestPeriod = 512;  // kernels work in tiles, whose sides are powers of two

class RuleFinder {
 public:
  RuleFinder(int64_t failing, int64_t passing, const FailsWith& fails_with)
      : rule_{.first = failing, .step = failing - passing, .tried = {{passing, false}, {failing, true}}},
        step_(failing - passing),
        fails_with_(fails_with) {}

  SizeRule find(int64_t original) {
    const int64_t first = rule_.first;
    if (original > first) probe(original);
    const int64_t whole_tiles = (first / kLongestPeriod + 1) * kLongestPeriod;
    // This has the remainder of the passing value under every period, so it passes if there is one.
    const int64_t like_passing = first - step_ + std::lcm(step_, kLongestPeriod);
    if (fits([](int64_t) { return true; },
             {first + step_, whole_tiles, like_passing, 2 * first + 5 * step_})) {
      rule_.kind = SizeRule::Kind::from;
      return rule_;
    }
    const int64_t length = rule_.length = end_of_run() - first;
    for (int64_t period = 2; length > 0 && period <= kLongestPeriod; period *= 2) {
      const auto fails = [&](int64_t value) { return (value - first) % period < length; };
      const int64_t next = first + period;
      if (period <= length || !fits(fails, {next, next - step_, next + length, next + length - step_,
                                            next + period, next + period / 2, next + 2 * period}))
        continue;
      std::tie(rule_.kind, rule_.period) = std::pair(SizeRule::Kind::periodic, period);
      rule_.holds_below =
          std::ranges::all_of(Ints{first - period, first - period + length - step_},
                              [&](int64_t value) { return value < 1 || probe(value) == true; });
      break;
    }
    return rule_;
  }

 private:
  std::optional<bool> probe(int64_t value) {
    if (rule_.tried.contains(value)) return rule_.tried.at(value);
    const std::optional<bool> fails = fails_with_(value);
    if (fails) rule_.tried[value] = *fails;
    return fails;
  }

  // Whether the values from the first on behave as the rule says: those that were tried, and these.
  bool fits(const std::function<bool(int64_t)>& fails, const Ints& witnesses) {
    const auto agrees = [&](const auto& seen) {
      return seen.first < rule_.first || fails(seen.first) == seen.second;
    };
    return std::ranges::all_of(rule_.tried, agrees) &&
           std::ranges::all_of(witnesses, [&](int64_t value) { return probe(value) == fails(value); });
  }

  // The first value above the failing ones that passes; 0 if none was found.
  int64_t end_of_run() {
    const int64_t last = rule_.tried.rbegin()->first;
    for (int64_t low = rule_.first, stride = step_; low < last; stride *= 2) {
      int64_t high = std::min(low + stride, last);
      const std::optional<bool> fails = probe(high);
      if (!fails) return 0;
      while (!*fails && high - low > step_) {
        const int64_t middle = low + std::max<int64_t>((high - low) / step_ / 2, 1) * step_;
        const std::optional<bool> middle_fails = probe(middle);
        if (!middle_fails) return 0;
        (*middle_fails ? low : high) = middle;
      }
      if (!*fails) return high;
      low = high;
    }
    return 0;
  }

  SizeRule rule_;
  int64_t step_;
  const FailsWith& fails_with_;
};

}  // namespace

Ints SizeRule::tried_values(bool failing) const {
  Ints values;
  for (const auto& [value, fails] : tried) {
    if (fails == failing) values.push_back(value);
  }
  return values;
}

std::string SizeRule::condition() const {
  const auto range = [&](int64_t from, int64_t to) {
    if (from % period == to % period)
      return from % period == 0 ? fmt::format("a multiple of {}", period)
                                : fmt::format("{} modulo {}", from % period, period);
    return fmt::format("{} to {} modulo {}", from % period, to % period, period);
  };
  const int64_t last = first + length - step;
  // Name the passing values where that is shorter, or where the failing ones go through 0.
  const bool names_passing = last % period < first % period || (length > step && length == period - step);
  const std::string remainders =
      names_passing ? "not " + range(last + step, first + period - step) : range(first, last);
  return holds_below ? remainders : fmt::format("{}, from {} on", remainders, with_commas(first));
}

SizeRule find_size_rule(int64_t failing, int64_t passing, int64_t original, const FailsWith& fails_with) {
  return RuleFinder(failing, passing, fails_with).find(original);
}

}  // namespace dnnrepro
