// How much a quicker GPU could save a job, on a model of a host that queues calls for one stream.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "explain/evidence/time_ledger.hpp"

namespace dnnrepro::test {
namespace {

class ModelJob {
 public:
  // The times are in microseconds.
  void call(size_t identity, unsigned on_host, unsigned on_gpu) {
    constexpr size_t kQueueDepth = 256;
    if (ends_.size() >= kQueueDepth) {
      now_ = std::max(now_, ends_.front());
      ends_.pop_front();
    }
    if (!kinds_.contains(identity)) {
      const auto kind = std::make_shared<CallKind>(CallKind{.task = identity, .identity = identity});
      kinds_[identity] = {kind, std::make_shared<DistinctCall>()};
      kinds_[identity].distinct->in_use = true;
    }
    watcher::Entry entry{};
    entry.times.began = 1000 * now_;
    ledger_.see_call(kinds_[identity], entry);
    ledger_.see_gpu_time(kinds_[identity], 0, 1000 * on_gpu);
    now_ += on_host;
    hosts_own_ += on_host;
    ends_.push_back(std::max(now_, ends_.back()) + on_gpu);
  }
  void wait() { now_ = std::max(now_, ends_.back()); }

  // Over what a GPU that took no time would really save.
  double slack_over_truth() const {
    const CallHistory history{0, SharedMemory::make(sizeof(watcher::TraceBuffer))};
    return 1e6 * ledger_.account(history).host_slack / static_cast<double>(ends_.back() - hosts_own_);
  }

 private:
  TimeLedger ledger_;
  std::map<size_t, KnownKind> kinds_;
  uint64_t now_ = 1;
  uint64_t hosts_own_ = 0;
  std::deque<uint64_t> ends_{0};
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

TEST(Pace, OfOnePhaseDoesNotBoundAnother) {
  ModelJob job;
  for (int step = 0; step < 5000; ++step) job.call(0, 800, 1000);
  for (int step = 0; step < 100; ++step) {
    job.call(1, 50, 55'000);
    job.wait();
  }
  EXPECT_NEAR(job.slack_over_truth(), 1, 0.01);
}

}  // namespace
}  // namespace dnnrepro::test
