// Judges speed by more than one pair of times: a case by how its peers scatter, a GPU by all its cases, and a
// program by how often it makes each call.

#include <fmt/core.h>

#include <cmath>

#include "results/compare/compare.hpp"

namespace dnnrepro {
namespace {

// Fewer values say too little about how they scatter.
constexpr size_t kLeastPeers = 8;
constexpr size_t kLeastCases = 5;
// A normal value lies this far out once in 10^9, and a large fleet has some 10^6 times.
constexpr double kDeviations = 6;
// Healthy GPUs of one model differ by some percent in the clocks that they hold under load.
constexpr double kCarefulAllowance = 0.10;
constexpr double kQuickAllowance = 0.15;

double quantile_of(Reals values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

// The standard deviation of normal values, from the median distance to the median, which outliers cannot
// move.
double deviation_of(Reals values) {
  const double median = quantile_of(values, 0.5);
  for (double& value : values) value = std::abs(value - median);
  return 1.4826 * quantile_of(values, 0.5);
}

// How far from 0 one of these logarithms must be to stand out among the rest.
double scatter_of(const Reals& values) {
  return values.size() < kLeastPeers ? 0 : kDeviations * deviation_of(values);
}

double log_ratio_of(const Pairing& pairing) {
  return std::log(pairing.after->timing->median_us) - std::log(pairing.timed_against->timing->median_us);
}

// Some of one GPU's cases, as the logarithms of their times over the standard's.
struct Slowdowns {
  Reals values;
  bool trusted = true;

  double median() const { return quantile_of(values, 0.5); }
  // The allowance, and three standard errors of the median.
  double margin() const {
    return std::log1p(trusted ? kCarefulAllowance : kQuickAllowance) +
           3 * 1.2533 * deviation_of(values) / std::sqrt(static_cast<double>(values.size()));
  }
};

// A slow host slows all the calls that launching bounds, so those count only as far as they outgrew the
// launching.
std::vector<Slowdowns> slowdowns_by_gpu(const Comparison& comparison, bool only_kernel_bound) {
  std::vector<Slowdowns> all(comparison.machines.size());
  for (const Pairing& pairing : comparison.pairings) {
    if (pairing.timed_against == nullptr) continue;
    const Timing& before = *pairing.timed_against->timing;
    const Timing& after = *pairing.after->timing;
    const bool kernel_bound = kernel_share(before, after) == 1;
    if (only_kernel_bound && !kernel_bound) continue;
    const bool host_counts = !kernel_bound && !(before.queued_ahead && after.queued_ahead);
    const bool host_is_slower =
        before.launch_us > 0 && after.launch_us > before.launch_us && std::isfinite(after.launch_us);
    const double by_host =
        host_counts && host_is_slower ? std::log(after.launch_us) - std::log(before.launch_us) : 0;
    all[pairing.machine].values.push_back(log_ratio_of(pairing) - by_host);
    all[pairing.machine].trusted &= is_trusted(before) && is_trusted(after) && kernel_bound;
  }
  return all;
}

}  // namespace

void excuse_common_scatter(Comparison& comparison) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Pairing*>> by_model_and_case;
  for (Pairing& pairing : comparison.pairings) {
    if (pairing.timed_against != nullptr)
      by_model_and_case[{comparison.machines[pairing.machine].model, pairing.id}].push_back(&pairing);
  }
  for (const auto& [key, peers] : by_model_and_case) {
    Reals ratios;
    for (const Pairing* pairing : peers) ratios.push_back(log_ratio_of(*pairing));
    const double scatter = scatter_of(ratios);
    for (Pairing* pairing : peers) {
      if (std::abs(log_ratio_of(*pairing)) < scatter)
        std::erase_if(pairing->differences,
                      [](const Difference& difference) { return is_about_speed(difference.kind); });
    }
  }
}

void find_slow_gpus(Comparison& comparison) {
  // A lower clock may show only in the long kernels, and most cases are short.
  for (const bool only_kernel_bound : {true, false}) {
    const std::vector<Slowdowns> all = slowdowns_by_gpu(comparison, only_kernel_bound);
    std::map<std::string_view, Reals> medians;
    for (size_t gpu = 0; gpu < all.size(); ++gpu) {
      if (all[gpu].values.size() >= kLeastCases)
        medians[comparison.machines[gpu].model].push_back(all[gpu].median());
    }
    std::map<std::string_view, double> scatters;
    for (const auto& [model, values] : medians) scatters[model] = scatter_of(values);
    for (size_t gpu = 0; gpu < all.size(); ++gpu) {
      if (all[gpu].values.size() < kLeastCases) continue;
      RecordedGpu& machine = comparison.machines[gpu];
      const double margin = std::max(all[gpu].margin(), scatters[machine.model]);
      if (all[gpu].median() > margin)
        machine.slowdown = fmt::format(
            "{} together take {:.0f}% longer (margin {:.0f}%)",
            counted(std::ssize(all[gpu].values), only_kernel_bound ? "kernel-bound case" : "case"),
            100 * std::expm1(all[gpu].median()), 100 * std::expm1(margin));
    }
  }
}

std::optional<WeightedTime> weighted_time_of(const Comparison& comparison) {
  if (comparison.has_nodes() || comparison.machines.size() != 1) return std::nullopt;
  WeightedTime total;
  for (const Pairing& pairing : comparison.pairings) {
    const PackedResult* result = pairing.after != nullptr ? pairing.after : pairing.before;
    if (result->common->weight <= 0) continue;
    if (pairing.timed_against == nullptr) {
      ++total.left_out;
      continue;
    }
    const auto weight = static_cast<double>(result->common->weight);
    const WeightedTime::Part& part = total.parts.emplace_back(WeightedTime::Part{
        pairing.id, result->common->weight, weight * pairing.timed_against->timing->median_us,
        weight * result->timing->median_us});
    total.before_us += part.before_us;
    total.after_us += part.after_us;
    total.margin_us += part.before_us * timing_margin(pairing.timed_against->unpacked(), result->unpacked());
  }
  std::ranges::stable_sort(total.parts, std::greater(), [](const WeightedTime::Part& part) {
    return std::abs(part.after_us - part.before_us);
  });
  return total.parts.empty() ? std::nullopt : std::optional(total);
}

}  // namespace dnnrepro
