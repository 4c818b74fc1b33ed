// How much a change could save a job, on a model of a host that builds plans and queues calls.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "explain/evidence/time_ledger.hpp"
#include "model/case/load.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

TimeAccount account_of(const TimeLedger& ledger) {
  return ledger.account({0, SharedMemory::make(sizeof(watcher::TraceBuffer))});
}

class ModelJob {
 public:
  // The times are in microseconds.
  void call(size_t identity, unsigned on_host, unsigned on_gpu, uint64_t stream = 0, uint64_t context = 0) {
    constexpr size_t kQueueDepth = 256;
    std::deque<uint64_t>& ends = ends_.try_emplace({context, stream}, 1, 0).first->second;
    if (ends.size() >= kQueueDepth) {
      now_ = std::max(now_, ends.front());
      ends.pop_front();
    }
    if (!kinds_.contains(identity)) {
      const auto kind = std::make_shared<CallKind>(
          CallKind{.context = context, .layer = identity, .task = identity, .identity = identity});
      kinds_[identity] = {kind, std::make_shared<DistinctCall>()};
      kinds_[identity].distinct->in_use = true;
    }
    watcher::Entry entry{};
    entry.stream = stream;
    entry.was_queued = end_of_last_call_ > now_;
    entry.times.began = 1000 * now_;
    ledger_.see_call(kinds_[identity], entry);
    ledger_.see_gpu_time(kinds_[identity], 0, 1000 * on_gpu);
    ends.push_back(std::max(now_, ends.back()) + on_gpu);
    now_ += on_host;
    hosts_own_ += on_host;
    end_of_last_call_ = ends.back();
    last_end_ = std::max(last_end_, ends.back());
  }
  void wait() { now_ = std::max(now_, last_end_); }

  // Over what a GPU that took no time would really save.
  double slack_over_truth() const {
    return 1e6 * account_of(ledger_).host_slack / static_cast<double>(last_end_ - hosts_own_);
  }
  double slack_over_time() const {
    return 1e6 * account_of(ledger_).host_slack / static_cast<double>(last_end_);
  }

 private:
  TimeLedger ledger_;
  std::map<size_t, KnownKind> kinds_;
  uint64_t now_ = 1;
  uint64_t hosts_own_ = 0;
  uint64_t last_end_ = 0;
  uint64_t end_of_last_call_ = 0;
  std::map<std::pair<uint64_t, uint64_t>, std::deque<uint64_t>> ends_;  // of each stream's calls
};

TEST(Pace, OfAHostThatRunsAheadBoundsTheGain) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const size_t calls = 1 + random() % 4;
    const unsigned on_host = 10 + random() % 70;
    ModelJob job;
    for (size_t call = 0; call < 2000 * calls; ++call) job.call(call % calls, on_host, 100);
    EXPECT_NEAR(job.slack_over_truth(), 1, 0.01) << calls << " calls a step, of " << on_host;
  }
}

TEST(Pace, IsTheHostsUsualOneAndNotItsBest) {
  ModelJob job;
  for (int step = 0; step < 5000; ++step) job.call(0, step / 8 % 10 == 3 ? 30 : 70, 100);
  EXPECT_NEAR(job.slack_over_truth(), 1, 0.05);
}

TEST(Pace, IsNotTakenFromWaitsInStepsOfSeveralLengths) {
  ModelJob job;
  for (int step = 0; step < 1000; ++step) {
    job.call(0, 50, 10'000);
    if (step % 50 == 0) job.call(1, 50, 20'000);
    job.wait();
  }
  EXPECT_GT(job.slack_over_truth(), 0.99);
}

TEST(Pace, IsNotTakenFromAWaitInTheMiddleOfEachStep) {
  ModelJob job;
  for (int step = 0; step < 1000; ++step) {
    job.call(0, 10, 100);
    job.wait();
    job.call(1, 10, 10'000);
    if (step % 100 == 0) job.wait();
  }
  EXPECT_GT(job.slack_over_truth(), 0.99);
}

TEST(Pace, IsNotTakenFromAHostThatAFullQueueHoldsBack) {
  for (const size_t calls : {10, 40, 100, 300}) {
    ModelJob job;
    for (size_t call = 0; call < 200 * calls; ++call) job.call(call % calls, 10, 100);
    EXPECT_GT(job.slack_over_truth(), 0.98) << calls << " calls a step";
  }
}

TEST(Pace, OfOnePhaseDoesNotBoundAnother) {
  ModelJob job;
  for (int step = 0; step < 5000; ++step) job.call(0, 800, 1000);
  for (int step = 0; step < 100; ++step) {
    job.call(1, 50, 55'000);
    job.wait();
  }
  EXPECT_NEAR(job.slack_over_truth(), 1, 0.01);
}

TEST(Pace, IsNotTakenFromCallsThatRunSideBySide) {
  for (const auto& [stream, context] : {std::pair(1, 0), std::pair(0, 1)}) {
    ModelJob job;
    for (int step = 0; step < 1000; ++step) {
      job.call(0, 10, 1000);
      job.call(1, 10, 300, stream, context);
      job.wait();
    }
    EXPECT_GT(job.slack_over_truth(), 0.99) << "stream " << stream << " of GPU " << context;
  }
}

// A step has 100 layers, for which the GPU takes `gpu_share` of the host's time on average.
ModelJob deep_model(unsigned seed, double gpu_share, bool waits) {
  ModelJob job;
  for (int step = 0; step < 100; ++step) {
    std::mt19937 random(seed);
    for (size_t layer = 0; layer < 100; ++layer) {
      const unsigned on_host = 50 + random() % 100;
      job.call(layer, on_host, static_cast<unsigned>(gpu_share * static_cast<double>(20 + random() % 160)));
    }
    if (waits) job.wait();
  }
  return job;
}

TEST(HostWaits, OfAJobThatTheHostBoundsAreTooShortForACost) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    for (const double gpu_share : {0.3, 0.6, 0.8})
      EXPECT_LT(deep_model(seed, gpu_share, seed % 2 == 0).slack_over_time(), 0.06)
          << seed << " " << gpu_share;
  }
}

TEST(HostWaits, OfAJobThatTheGpuBoundsAreFound) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    for (const double gpu_share : {1.5, 3.0, 10.0})
      EXPECT_GT(deep_model(seed, gpu_share, seed % 2 == 0).slack_over_truth(), 0.9)
          << seed << " " << gpu_share;
  }
}

TEST(HostWaits, ForOneSlowCallAmongManyQuickOnesAreFound) {
  ModelJob job;
  for (int step = 0; step < 200; ++step) {
    for (size_t layer = 0; layer < 20; ++layer) job.call(layer, 100, layer == 17 ? 5000 : 30);
    job.wait();
  }
  EXPECT_NEAR(job.slack_over_truth(), 1, 0.1);
}

TEST(HostWaits, OfLayersThatAreTimedOneAfterAnotherAreAllFound) {
  ModelJob job;
  for (size_t call = 0; call < 6000; ++call) {
    job.call(call / 300, 20, 400);
    job.wait();
  }
  EXPECT_GT(job.slack_over_truth(), 0.99);
}

// In each of 20 steps, each of four threads takes a second for each engine of a new size. They start `lag`
// seconds apart.
TimeAccount::Line planned_by_threads(double lag, size_t engines) {
  struct Planned {
    double seconds;
    uint32_t thread;
    size_t task;
    size_t engine;
    auto operator<=>(const Planned&) const = default;
  };
  std::vector<Planned> calls;
  for (size_t step = 0; step < 20; ++step) {
    for (uint32_t thread = 0; thread < 4; ++thread) {
      for (size_t engine = 0; engine < engines; ++engine)
        calls.push_back({static_cast<double>(100 * step + engine + 1) + lag * thread, thread,
                         1 + 4 * step + thread, engine});
    }
  }
  std::ranges::sort(calls);
  const Case conv = parse_cases("{op: conv, shape: [1, 2, 3, 3], filters: 2, kernel: 1}", all_ops()).at(0);
  TimeLedger ledger;
  for (const Planned& call : calls) {
    watcher::Entry entry{};
    entry.thread = call.thread;
    entry.times.began = static_cast<uint64_t>(1e9 * (1 + call.seconds));
    entry.times.setting_up = call.engine == 0 ? 1'000'000'000 : 0;
    const CallKind kind{.c = conv, .task = call.task, .identity = 10 * call.task + call.engine};
    ledger.see_call({std::make_shared<CallKind>(kind), std::make_shared<DistinctCall>()}, entry);
  }
  return account_of(ledger).lines.at(0);
}

TEST(HostTime, ThatThreadsSpendSideBySideCountsOnce) {
  for (const size_t engines : {1, 3}) {
    for (const double lag : {0.0, 0.25, 1.0, 10.0}) {
      const TimeAccount::Line line = planned_by_threads(lag, engines);
      const auto each = static_cast<double>(engines);
      EXPECT_NEAR(line.first_plans.seconds + line.replanning.seconds + line.retuning.seconds,
                  20 * (each + 3 * std::min(lag, each)), 1e-6)
          << engines << " engines, " << lag << " s apart";
    }
  }
}

}  // namespace
}  // namespace dnnrepro::test
