#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace dnnrepro {

// Keeps the work in flight within a total, such as of bytes. A larger piece runs alone.
class Budget {
 public:
  class Share {
   public:
    Share(Budget& budget, double amount)
        : budget_(budget),
          amount_(static_cast<int64_t>(std::min(amount, static_cast<double>(budget.total_)))) {
      std::unique_lock lock(budget_.mutex_);
      budget_.returned_.wait(lock, [&] { return budget_.taken_ + amount_ <= budget_.total_; });
      budget_.taken_ += amount_;
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.taken_ -= amount_;
      budget_.returned_.notify_all();
    }

   private:
    Budget& budget_;
    int64_t amount_;
  };

  explicit Budget(int64_t total) : total_(total) {}

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  int64_t total_;
  int64_t taken_ = 0;
};

}  // namespace dnnrepro
