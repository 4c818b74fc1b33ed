// Several workers on one GPU, and tensors large enough for huge pages and pinned transfers.
#include <gmock/gmock.h>

#include <deque>
#include <future>

#include "model/case/load.hpp"
#include "ops/op.hpp"
#include "run/runner.hpp"
#include "run/worker_pool.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

// Each keeps its worker for longer than another case waits for one.
OnStandIn run_slow_convolutions(const std::string& settings, const Strings& flags = {}) {
  Strings command{"run", "--jobs", "3"};
  for (const int filters : {2, 3, 4})
    command.push_back(
        fmt::format("{{op: conv, shape: [1, 4, 6, 6], filters: {}, kernel: 3, only: y}}", filters));
  command.insert(command.end(), flags.begin(), flags.end());
  return {R"({"compile_seconds": 0.5, "total_mib": 81920, )" + settings + "}", command};
}

TEST(StartingOrder, PutsSlowReferencesFirstAndKeepsTheRest) {
  std::vector<Case> cases;
  for (const int time : {2, 1000, 20, 6000, 3}) {
    cases.push_back(
        parse_cases(
            fmt::format("{{op: rnn, cell: lstm, time: {}, batch: 16, input_size: 900, hidden_size: 600}}",
                        time),
            all_ops())
            .at(0));
  }
  EXPECT_THAT(starting_order(cases, true), testing::ElementsAre(3, 1, 0, 2, 4));
  EXPECT_THAT(starting_order(cases, false), testing::ElementsAre(0, 1, 2, 3, 4));
}

TEST(WorkerPool, GrowsOnlyForACaseThatWaitsAndPrefersAReadyWorker) {
  WorkerPool pool;
  pool.allow(2, 4);
  const WorkerPool::Seat* only = &WorkerPool::Lease(pool).seat();
  EXPECT_EQ(&WorkerPool::Lease(pool).seat(), only);
  EXPECT_FALSE(pool.is_shared());
  {
    const WorkerPool::Lease first(pool);
    const WorkerPool::Lease second(pool);
    second.seat().is_ready = true;
  }
  EXPECT_TRUE(pool.is_shared());
  EXPECT_NE(&WorkerPool::Lease(pool).seat(), only);
}

TEST(WorkerPool, StaysWithinItsLimitAndKeepsItsLastSeat) {
  WorkerPool pool;
  std::future<bool> waiting;
  {
    const WorkerPool::Lease first(pool);
    waiting = std::async(std::launch::async, [&] { return WorkerPool::Lease(pool).abandon(); });
    EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(500)), std::future_status::timeout);
  }
  EXPECT_FALSE(waiting.get());
}

TEST(WorkerPool, StartsNoThirdWorkerWhileTwoAreStarting) {
  WorkerPool pool;
  pool.allow(8, 4);
  std::future<const WorkerPool::Seat*> waiting;
  const WorkerPool::Lease first(pool);
  const WorkerPool::Lease second(pool);
  waiting = std::async(std::launch::async,
                       [&]() -> const WorkerPool::Seat* { return &WorkerPool::Lease(pool).seat(); });
  EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(700)), std::future_status::timeout);
  second.seat().is_ready = true;
  EXPECT_THAT(waiting.get(), testing::Not(testing::AnyOf(&first.seat(), &second.seat())));
}

TEST(WorkerPool, HasMoreThanFourWorkersOnlyWhileSomeCompile) {
  WorkerPool pool;
  pool.allow(8, 4);
  std::future<void> waiting;
  std::deque<WorkerPool::Lease> busy;
  while (busy.size() < 4) busy.emplace_back(pool).seat().is_ready = true;
  waiting = std::async(std::launch::async, [&] { const WorkerPool::Lease fifth(pool); });
  EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(700)), std::future_status::timeout);
  busy.front().seat().setting_up_since = WorkerPool::Clock::now();
  EXPECT_EQ(waiting.wait_for(std::chrono::seconds(60)), std::future_status::ready);
}

TEST(SeveralWorkers, EachCaseGetsItsOwnVerdictAndTime) {
  const OnStandIn run = run_slow_convolutions(
      R"("context_seconds": 0.1, "faults": [{"do": "corrupt", "when": {"filters": 3}}])");
  EXPECT_EQ(run.verdicts(), (Strings{"pass", "wrong", "pass"}));
  EXPECT_TRUE(run.result(0).contains("timing") && run.result(2).contains("timing"));
}

TEST(SeveralWorkers, WaitingBehindAHungCaseIsNoHang) {
  const OnStandIn run = run_slow_convolutions(
      R"("faults": [{"do": "hang", "when": {"filters": {"from": 3}}}])", {"--timeout", "2"});
  EXPECT_EQ(run.verdicts(), (Strings{"pass", "hang", "hang"}));
}

TEST(SeveralWorkers, AGpuInExclusiveModeGetsOneAndNoBlame) {
  EXPECT_EQ(run_slow_convolutions(R"("exclusive": true)").verdicts(), (Strings{"pass", "pass", "pass"}));
  const OnStandIn crashing = run_slow_convolutions(R"("exclusive": true, "faults": [{"do": "crash"}])");
  EXPECT_EQ(crashing.verdicts(), (Strings{"crash", "crash", "crash"}));
}

TEST(LargeTensors, ArriveWholeAndTheirLastElementIsWatched) {
  // 68 MB: one piece of pinned memory, and part of a second.
  const Strings command{"run", "--no-timing", "{op: reduce, shape: [17, 1000, 1000], axes: [2]}"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings{"pass"});
  const OnStandIn changed(fault("change_input_end"), command);
  EXPECT_EQ(changed.verdicts(), Strings{"wrong"});
  EXPECT_THAT(changed.out, testing::HasSubstr("[16, 999, 999]"));
}

}  // namespace
}  // namespace dnnrepro::test
