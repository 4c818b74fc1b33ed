#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/host.hpp"

namespace dnnrepro {

// Keeps the work in flight within a part of the host's memory. A larger piece runs alone.
class MemoryBudget {
 public:
  class Share {
   public:
    Share(MemoryBudget& budget, double bytes)
        : budget_(budget), bytes_(static_cast<int64_t>(std::min(bytes, static_cast<double>(budget.total_)))) {
      std::unique_lock lock(budget_.mutex_);
      budget_.returned_.wait(lock, [&] { return budget_.taken_ + bytes_ <= budget_.total_; });
      budget_.taken_ += bytes_;
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.taken_ -= bytes_;
      budget_.returned_.notify_all();
    }

   private:
    MemoryBudget& budget_;
    int64_t bytes_;
  };

  explicit MemoryBudget(double part_of_host)
      : total_(static_cast<int64_t>(part_of_host * static_cast<double>(total_host_memory()))) {}

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  int64_t total_;
  int64_t taken_ = 0;
};

}  // namespace dnnrepro
