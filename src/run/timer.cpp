#include "run/timer.hpp"

#include <cmath>

#include "base/clock.hpp"

namespace dnnrepro {
namespace {

constexpr double kQuickMicroseconds = 1000;
constexpr double kBatchMicroseconds = 5000;
constexpr double kGatedLaunchMicroseconds = 1000;
constexpr double kLaunchBound = 3;  // below this many times the launching, a slow host could starve the GPU
// If queueing ahead makes a case this many times quicker, the events missed some of its work, as has been
// seen with an RNN. The case is then timed again without the gate.
constexpr double kLargestGainOfGate = 15;
constexpr double kWarmUpSeconds = 0.02;
constexpr double kLeastSeconds = 0.04;
constexpr double kMostSeconds = 0.5;
constexpr size_t kLeastSamples = 10;
constexpr size_t kMostSamples = 2000;
constexpr double kSteadyMedian = 0.002;  // its standard error, relative

double quantile(Reals values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<size_t>(place)], values[static_cast<size_t>(std::ceil(place))],
                   place - std::floor(place));
}

double relative_spread(const Reals& values) {
  const double median = quantile(values, 0.5);
  return median > 0 ? (quantile(values, 0.75) - quantile(values, 0.25)) / median : 0;
}

int64_t fitting(double microseconds, double each, int64_t least, int64_t most) {
  return std::clamp(static_cast<int64_t>(microseconds / std::max(each, 1.0)), least, most);
}

template <class Samples>
Timing summarise(const Executor& executor, const Samples& samples) {
  return {.median_us = quantile(samples.total, 0.5),
          .spread = relative_spread(samples.total),
          .forward_us = quantile(samples.forward, 0.5),
          .backward_us = quantile(samples.backward, 0.5),
          .first_call_us = executor.first_call_us(),
          .launch_us = quantile(samples.launch, 0.5),
          .workspace_bytes = executor.workspace_bytes()};
}

}  // namespace

// The runs are queued back to back, so that the GPU does not wait for the host between an event and a kernel.
void Timer::sample(const Executor& executor, int64_t count, const DeviceMemory* flush, Samples& samples,
                   bool gated) {
  const std::vector<BoundCall>& calls = executor.compute_calls();
  const auto backward =
      std::ranges::find_if(calls, [](const BoundCall& c) { return c.call->phase == Phase::backward; });
  const bool both = backward != calls.begin() && backward != calls.end();
  if (gated) gate_.close(driver_);
  for (int64_t run = 0; run < count; ++run) {
    executor.restore_state();
    if (flush != nullptr) driver_.fill(flush->address(), 0, 2 * driver_.l2_bytes());
    driver_.record(3 * run);
    const Stopwatch launching;
    for (auto call = calls.begin(); call != calls.end(); ++call) {
      if (both && call == backward) driver_.record(3 * run + 1);
      cudnn_.check((*call)(), call->call->function);
    }
    if (run == 0)
      samples.launch.push_back(1e6 * launching.seconds());  // later ones may wait for a full queue
    driver_.record(3 * run + 2);
  }
  gate_.open();
  driver_.synchronize(calls.back().call->function);
  for (int64_t run = count > 1 ? 1 : 0; run < count; ++run) {  // the first met an idle GPU
    const double total = driver_.microseconds_between(3 * run, 3 * run + 2);
    const double forward = both                      ? driver_.microseconds_between(3 * run, 3 * run + 1)
                           : backward == calls.end() ? total
                                                     : 0;
    samples.total.push_back(total);
    samples.forward.push_back(forward);
    samples.backward.push_back(total - forward);
  }
}

Timing Timer::quick(const Executor& executor) {
  Samples samples;
  sample(executor, 1, nullptr, samples);
  if (const double each = samples.total[0]; each < 20 * kQuickMicroseconds) {
    // The other cores are computing references and may stall the host, so the median needs three samples.
    samples = {};
    sample(executor, fitting(kQuickMicroseconds, each, 4, 8), nullptr, samples);
  }
  return summarise(executor, samples);
}

// Empty if the gate timed out and let the GPU start before all the calls were queued.
Timer::Samples Timer::sample_until_steady(const Executor& executor, int64_t batch, const DeviceMemory* flush,
                                          bool gated) {
  Samples samples;
  for (const Stopwatch watch; samples.total.size() < kMostSamples;) {
    sample(executor, batch, flush, samples, gated);
    if (gated && gate_.gave_way()) return {};
    const size_t count = samples.total.size();
    const bool steady = relative_spread(samples.total) / std::sqrt(count) < kSteadyMedian;
    if (count >= kLeastSamples && watch.seconds() > (steady ? kLeastSeconds : kMostSeconds)) break;
  }
  return samples;
}

Timing Timer::careful(const Executor& executor, bool cold_l2) {
  const double copy_rate = copy_gb_per_s();
  std::optional<DeviceMemory> flush;
  if (cold_l2) flush.emplace(driver_, 2 * driver_.l2_bytes());
  Samples samples;
  for (const Stopwatch warming; samples.total.empty() || warming.seconds() < kWarmUpSeconds;)
    sample(executor, 2, nullptr, samples);
  const double each = quantile(samples.total, 0.5);
  const double launch = quantile(samples.launch, 0.5);
  // Few runs fit behind the gate, since the driver's queue is short.
  const DeviceMemory* flushed = flush ? &*flush : nullptr;
  samples =
      each < kLaunchBound * launch
          ? sample_until_steady(executor, fitting(kGatedLaunchMicroseconds, launch, 1, 16), flushed, true)
          : Samples();
  const bool queued_ahead =
      !samples.total.empty() && quantile(samples.total, 0.5) * kLargestGainOfGate > each;
  if (!queued_ahead)
    samples = sample_until_steady(executor, fitting(kBatchMicroseconds, each, 4, 32), flushed, false);
  Timing timing = summarise(executor, samples);
  timing.careful = true;
  timing.queued_ahead = queued_ahead;
  timing.cold_l2 = cold_l2;
  timing.copy_gb_per_s = copy_rate;
  timing.samples_us = samples.total;
  return timing;
}

double Timer::copy_gb_per_s() {
  if (copy_gb_per_s_ > 0) return copy_gb_per_s_;
  const int64_t bytes = std::min(16 * driver_.l2_bytes(), driver_.free_bytes() / 4);
  const DeviceMemory from(driver_, bytes);
  const DeviceMemory to(driver_, bytes);
  constexpr size_t kCopies = 6;
  driver_.fill(from.address(), kPoison, bytes);
  for (size_t copy = 0; copy <= kCopies; ++copy) {
    driver_.copy(to.address(), from.address(), bytes);
    driver_.record(copy);
  }
  driver_.synchronize("cuMemcpyDtoD");
  const double microseconds = driver_.microseconds_between(0, kCopies) / kCopies;
  return copy_gb_per_s_ =
             microseconds > 0 ? 2e-3 * static_cast<double>(bytes) / microseconds : 0;  // read and written
}

}  // namespace dnnrepro
