#include "base/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

namespace dnnrepro::test {
namespace {

// As when one direction of an RNN takes its small steps while the other's large product has every thread.
TEST(ParallelFor, ALoopGetsHelpAfterManyShortOnesFoundEveryThreadBusy) {
  const int cores = usable_cores();
  if (cores < 2) GTEST_SKIP() << "one core has no helpers";
  std::latch all_busy(cores + 1);
  std::latch released(1);
  const std::jthread long_loop([&] {
    parallel_for(cores, 1, [&](int64_t, int64_t) {
      all_busy.count_down();
      released.wait();
    });
  });
  all_busy.arrive_and_wait();
  for (int i = 0; i < 4096; ++i) parallel_for(cores, 1, [](int64_t, int64_t) {});

  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> helped = false;
  parallel_for(10'000, 1, [&](int64_t piece, int64_t) {
    if (piece == 0) released.count_down();
    if (std::this_thread::get_id() != caller) helped = true;
    if (!helped) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_TRUE(helped);
}

}  // namespace
}  // namespace dnnrepro::test
