#include "explain/evidence/time_ledger.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "search/edit.hpp"

namespace dnnrepro {
namespace {

// A layer that is used at a few scales has a plan for each. From here on, its sizes keep changing.
constexpr int64_t kManyPlans = 8;
constexpr size_t kMaxLayers = 8192;
constexpr size_t kMaxTimed = 1024;
constexpr size_t kMaxMoments = 400;

double seconds_of(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

}  // namespace

// PyTorch makes backward calls on a thread with no Python.
uint32_t TimeLedger::source_for(const CallKind& kind, uint32_t own) {
  if (forward_sources_.size() > 2 * watcher::kMaxKinds) forward_sources_.clear();
  uint32_t& forward = forward_sources_[kind.workload];
  if (own != 0 && (forward == 0 || !kind.backward)) forward = own;
  return forward;
}

TimeLedger::Layer& TimeLedger::layer_of(const CallKind& kind, uint32_t source) {
  size_t hash = kind.layer + source;
  if (layers_.size() >= kMaxLayers && !layers_.contains(hash)) hash = 0;
  return layers_.try_emplace(hash, Layer{source, kind.op}).first->second;
}

void TimeLedger::see_call(const KnownKind& known, const watcher::Entry& entry) {
  const CallKind& kind = *known.kind;
  const watcher::HostTimes& times = entry.times;
  if (began_ == 0) began_ = times.began - times.setting_up;
  const std::pair stream(kind.context, entry.stream);
  if (std::exchange(context_and_stream_, stream) != stream) ++stream_changes_;
  if (const auto timed = timed_.find(kind.identity); timed != timed_.end() && !kind.recorded)
    timed->second.pace.see(seconds_of(times.began), seconds_of(gpu_nanoseconds_), stream_changes_);
  waits_.see({kind.layer + entry.source, entry.was_queued, seconds_of(times.began),
              seconds_of(gpu_nanoseconds_), stream_changes_});
  last_call_ = std::max(last_call_, times.began);
  if (runs_.size() > kMaxThreads) runs_.erase(runs_.begin());
  Run& run = runs_[entry.thread];
  if (run.task != kind.task) run = {kind.task, kind.identity, times.began};
  if (std::exchange(run.identity, kind.identity) != kind.identity && run.layer != nullptr) {
    see_other_engine(entry, run);
  } else if (times.setting_up > 0 && kind.c) {
    see_new_plan(kind, entry, run);
  } else {
    launch_seconds_ += seconds_of(times.in_call);
  }
}

// The seconds of that stretch that no other thread has claimed, since time spent side by side passes once.
double TimeLedger::claim_host_time(uint64_t nanoseconds, uint64_t until) {
  const uint64_t unclaimed = until - std::min(until, claimed_until_);
  claimed_until_ += unclaimed;
  return seconds_of(std::min(nanoseconds, unclaimed));
}

void TimeLedger::see_new_plan(const CallKind& kind, const watcher::Entry& entry, Run& run) {
  const watcher::HostTimes& times = entry.times;
  Layer& layer = layer_of(kind, source_for(kind, entry.source));
  run.layer = &layer;
  run.counted_until = times.began + times.in_call;
  const uint64_t whole = times.setting_up + times.in_call;
  const double seconds = claim_host_time(whole, run.counted_until);
  const double share = seconds / seconds_of(whole);
  run.set_up = {1, seconds, share * seconds_of(times.in_heuristics), share * seconds_of(times.in_call)};
  ++plans_;
  planning_seconds_ += run.set_up.seconds;
  if (layer.first.count == 0) {
    layer.first = run.set_up;
    run.is_first = true;
  } else {
    layer.planning.add(run.set_up);
  }
  for (const Size& size : sizes_of(*kind.c)) {
    const auto [known, is_new] = layer.sizes.try_emplace(size.name(), size.value);
    if (std::exchange(known->second, size.value) != size.value) ++layer.changes[size.name()];
  }
}

// An autotuner builds a plan for each engine, and then times them one after another, waiting for each.
void TimeLedger::see_other_engine(const watcher::Entry& entry, Run& run) {
  const uint64_t now = entry.times.began;
  HostTime search{0, claim_host_time(now - std::min(now, run.counted_until), now)};
  run.counted_until = now;
  if (run.is_first) {
    run.layer->first.add(search);
    return;
  }
  if (run.set_up.count > 0) {
    // Without the search, the heuristics would still be asked.
    const HostTime building{0, run.set_up.seconds - run.set_up.in_heuristics, 0, run.set_up.loading};
    run.layer->planning.add(building, -1);
    search.add(building).count = 1;
    run.set_up = {};
  }
  run.layer->tuning.add(search);
}

void TimeLedger::see_gpu_time(const KnownKind& known, uint32_t source, unsigned nanoseconds) {
  if (timed_.size() >= kMaxTimed) {
    const auto total = [](const Timed& timed) { return seconds_of(timed.calls * timed.least_nanoseconds); };
    std::vector<double> totals;
    for (const auto& [identity, timed] : timed_) totals.push_back(total(timed));
    std::ranges::nth_element(totals, totals.begin() + kMaxTimed / 4);
    std::erase_if(timed_, [&](const auto& entry) {
      const bool is_minor = total(entry.second) <= totals[kMaxTimed / 4];
      if (is_minor) forgotten_gpu_seconds_ += total(entry.second);
      return is_minor;
    });
  }
  Timed& timed = timed_.try_emplace(known.kind->identity, Timed{known}).first->second;
  if (timed.source == 0) timed.source = source_for(*known.kind, source);
  ++timed.calls;
  gpu_nanoseconds_ += nanoseconds;
  if (known.kind->recorded) ++stream_changes_;  // a graph may be replayed on any
  // The least, since a GPU that is waiting for the host is timed too.
  if (nanoseconds > 0 && (timed.least_nanoseconds == 0 || nanoseconds < timed.least_nanoseconds))
    timed.least_nanoseconds = nanoseconds;
}

void TimeLedger::look_at_memory(int process) {
  const double now = seconds_of(watcher::nanoseconds() - began_);
  if (began_ == 0 || (!moments_.empty() && now < moments_.back().seconds + seconds_between_moments_)) return;
  // Its pages in memory, and how many of those belong to files or are shared, as the watcher's are.
  const Strings pages = split(try_read_file(fmt::format("/proc/{}/statm", process)).value_or(""), ' ');
  if (pages.size() < 3 || pages[1] == "0") return;
  moments_.push_back(
      {now, plans_, planning_seconds_, (std::stoll(pages[1]) - std::stoll(pages[2])) * getpagesize()});
  if (moments_.size() < kMaxMoments) return;
  for (size_t i = 0; i < kMaxMoments / 2; ++i) moments_[i] = moments_[2 * i];
  moments_.resize(kMaxMoments / 2);
  seconds_between_moments_ *= 2;
}

TimeAccount TimeLedger::account(const CallHistory& history) const {
  if (began_ == 0) return {};
  const watcher::TraceBuffer& trace = history.trace();
  TimeAccount account{.visible_devices = history.visible_devices,
                      .began = began_,
                      .watchers_seconds = seconds_of(trace.copying_nanoseconds + trace.other_nanoseconds),
                      .launch_seconds = launch_seconds_,
                      .gpu_seconds = forgotten_gpu_seconds_,
                      .moments = moments_};
  account.seconds =
      seconds_of((ended_ != 0 ? ended_ : watcher::nanoseconds()) - began_) - account.watchers_seconds;
  const auto text_of = [&](uint32_t source) {
    return history.sources.contains(source) ? history.sources.at(source).line : "";
  };
  using Key = std::pair<std::string, std::string>;
  std::map<Key, TimeAccount::Line> lines;
  std::map<Key, std::map<std::string, int64_t>> changes;
  for (const auto& [hash, layer] : layers_) {
    const Key key{text_of(layer.source), layer.op};
    TimeAccount::Line& line = lines[key];
    line.first_plans.add(layer.first);
    const bool keeps_changing = 1 + layer.planning.count >= kManyPlans;
    (keeps_changing ? line.replanning : line.first_plans).add(layer.planning);
    (keeps_changing ? line.retuning : line.first_plans)
        .add({keeps_changing ? layer.tuning.count : 0, layer.tuning.seconds});
    if (keeps_changing && layer.tuning.count > 0) {
      // The first size had a search too. Its time is mixed with loading cuDNN, so it counts as a usual one.
      const double usual = layer.tuning.seconds / static_cast<double>(layer.tuning.count);
      const double most = layer.first.seconds - layer.first.in_heuristics;
      HostTime search{0, std::min(usual, most)};
      search.loading = std::max(search.seconds - (most - layer.first.loading), 0.0);
      line.first_plans.add(search, -1);
      ++line.retuning.add(search).count;
    }
    for (const auto& [size, count] : layer.changes) changes[key][size] += keeps_changing ? count : 0;
  }
  double queuing_seconds = 0;
  for (const auto& [identity, timed] : timed_) {
    const TimeAccount::Call call{timed.known.kind, text_of(timed.source), timed.calls,
                                 seconds_of(timed.least_nanoseconds)};
    if (!timed.known.distinct->in_use) continue;
    account.calls.push_back(call);
    account.gpu_seconds += call.total();
    queuing_seconds += timed.pace.host_share() * call.total();
    lines[{call.source, call.kind->op.empty() ? call.kind->call.function : call.kind->op}].gpu_seconds +=
        call.total();
  }
  const double stepping = seconds_of(last_call_ - began_) - planning_seconds_ - account.watchers_seconds;
  account.host_slack = std::min(std::max(stepping, account.gpu_seconds) - queuing_seconds,
                                waits_.seconds(seconds_of(gpu_nanoseconds_)));
  std::ranges::sort(account.calls, std::greater(), &TimeAccount::Call::total);
  for (auto& [key, line] : lines) {
    std::tie(line.source, line.op) = key;
    int64_t most = 0;
    for (const auto& [size, count] : changes[key]) most = std::max(most, count);
    for (const auto& [size, count] : changes[key]) {
      if (2 * count > most) line.changing_sizes.push_back(size);
    }
    account.lines.push_back(std::move(line));
  }
  return account;
}

}  // namespace dnnrepro
