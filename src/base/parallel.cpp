#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

namespace dnnrepro {
namespace {

// Eigen runs a task on the spot when a queue holds 1,024, which would leave the whole loop to one thread.
// Queues do fill up, with the helpers of short loops that ended while every thread was in a long one.
constexpr int kMostQueued = 512;

std::atomic<int> sparing = 0;

// The caller waits only for helpers that have begun, so nested loops cannot deadlock. A helper that begins
// after the caller has returned finds no piece left, and never touches the body.
class Loop {
 public:
  Loop(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body)
      : count_(count), grain_(grain), body_(body) {}

  template <class BeforePiece>
  void work(BeforePiece before_piece) {
    std::unique_lock lock(mutex_);
    ++workers_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (int64_t first = 0; (first = next_.fetch_add(grain_)) < count_;) {
        before_piece();
        body_(first, std::min(first + grain_, count_));
      }
    } catch (...) {
      failure = std::current_exception();
      next_ = count_;
    }
    lock.lock();
    if (failure) failure_ = std::move(failure);
    if (--workers_ == 0) idle_.notify_one();
  }

  void finish() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return workers_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  int64_t count_;
  int64_t grain_;
  const std::function<void(int64_t, int64_t)>& body_;
  std::atomic<int64_t> next_{0};
  std::mutex mutex_;
  std::condition_variable idle_;
  int workers_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

FewCores::FewCores() { ++sparing; }
FewCores::~FewCores() { --sparing; }

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  if (count <= 0) return;
  if (count <= grain) return body(0, count);
  static const int threads = usable_cores() - 1;
  // Never destroyed: its threads outlive main.
  static auto* const pool = threads > 0 ? new Eigen::ThreadPool(threads) : nullptr;
  grain = std::max<int64_t>(grain, 1);
  const auto loop = std::make_shared<Loop>(count, grain, body);
  // Waking a thread costs more than many a piece, so none is woken that would find nothing to do.
  int64_t wanted = std::min<int64_t>(sparing > 0 ? threads / 4 : threads, (count - 1) / grain);
  static std::atomic<int> queued = 0;
  loop->work([&] {
    for (; wanted > 0 && queued < kMostQueued; --wanted) {
      ++queued;
      pool->Schedule([loop] {
        --queued;
        static std::atomic<int> helping = 0;
        if (++helping < (threads + 1) / 4 || sparing == 0) loop->work([] {});
        --helping;
      });
    }
  });
  loop->finish();
}

}  // namespace dnnrepro
