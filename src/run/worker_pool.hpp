#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

#include "run/worker_process.hpp"

namespace dnnrepro {

// The workers of one GPU. A worker loads and compiles cuDNN's kernels one after another, so several keep the
// cores busy. There is a further one only when cases keep queueing. Any thread may call it.
class WorkerPool {
 public:
  using Clock = std::chrono::steady_clock;

  struct Seat {
    std::optional<WorkerProcess> worker;
    std::atomic<bool> is_ready = false;  // its worker has a context and a handle
    std::atomic<Clock::time_point> setting_up_since = Clock::time_point::max();
    bool is_taken = false;
    bool is_abandoned = false;

    void retire_worker() {
      worker.reset();
      is_ready = false;
    }
    void retire_used_worker() {
      if (worker && worker->served() > 0) retire_worker();
    }
  };

  // A seat, for as long as this lives.
  class Lease {
   public:
    explicit Lease(WorkerPool& pool) : pool_(pool), seat_(pool.take()) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { pool_.give_back(seat_); }

    Seat& seat() const { return seat_; }
    // Nobody gets this seat again, and no further one is added. False, with no effect, for the last seat.
    bool abandon() const { return pool_.abandon(seat_); }

   private:
    WorkerPool& pool_;
    Seat& seat_;
  };

  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // Of the seats, at most `sharing_the_gpu` are added for workers that are not compiling.
  void allow(int64_t seats, int64_t sharing_the_gpu);
  bool is_shared();  // there is more than one seat

 private:
  Seat& take();
  void give_back(Seat& seat);
  bool abandon(Seat& seat);
  Seat* seat_to_take();

  std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Seat> seats_ = std::list<Seat>(1);
  int64_t most_seats_ = 1;
  int64_t most_sharing_ = 1;
  int64_t queueing_ = 0;
  Clock::time_point queue_began_;
};

}  // namespace dnnrepro
