#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace dnnrepro {
namespace {

struct Loop {
  int64_t count;
  int64_t grain;
  const std::function<void(int64_t, int64_t)>& body;
  std::atomic<int64_t> next{0};
  int helpers = 0;
  std::exception_ptr failure{};
};

class Pool {
 public:
  Pool() {
    for (int i = 0; i < threads_; ++i) std::thread([this] { help(); }).detach();
  }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    open_.push_back(&loop);
    // Waking a thread costs more than many a piece, so none is woken that would find nothing to do.
    if (const int64_t spare_pieces = (loop.count - 1) / loop.grain; spare_pieces < threads_) {
      for (int64_t woken = 0; woken < spare_pieces; ++woken) work_arrived_.notify_one();
    } else {
      work_arrived_.notify_all();
    }
    drain(loop, lock);
    helper_left_.wait(lock, [&] { return loop.helpers == 0; });
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  void help() {
    std::unique_lock lock(mutex_);
    while (true) {
      work_arrived_.wait(lock, [&] { return !open_.empty(); });
      Loop& loop = *open_.back();
      ++loop.helpers;
      drain(loop, lock);
      if (--loop.helpers == 0) helper_left_.notify_all();
    }
  }

  void drain(Loop& loop, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (int64_t first = 0; (first = loop.next.fetch_add(loop.grain)) < loop.count;) {
        loop.body(first, std::min(first + loop.grain, loop.count));
      }
    } catch (...) {
      failure = std::current_exception();
      loop.next = loop.count;
    }
    lock.lock();
    if (failure) loop.failure = failure;
    std::erase(open_, &loop);
  }

  int threads_ = usable_cores() - 1;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable helper_left_;
  std::vector<Loop*> open_;
};

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  if (count <= 0) return;
  if (count <= grain) return body(0, count);
  static Pool* const pool = new Pool;  // never destroyed: its threads outlive main
  Loop loop{count, std::max<int64_t>(grain, 1), body};
  pool->run(loop);
}

}  // namespace dnnrepro
