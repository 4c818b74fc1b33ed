#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.hpp"

namespace dnnrepro {

// Runs checks one after another while the program goes on, in a bounded share of the time.
class Checker {
 public:
  Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  // False while checks have had their share of the time.
  bool has_time() const;
  // Calls that have been checked before get a share of their own.
  bool has_time_for_repeats() const;

  enum class Priority { failure, first, another_size, repeat };
  void add(Priority priority, std::function<void()> check);
  int64_t waiting() const;  // the one under way included
  // Drops those of this priority and below.
  void drop_waiting(Priority from);

 private:
  struct Job {
    Priority priority;
    std::function<void()> check;
  };

  void work();

  Stopwatch age_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;

  int64_t unfinished_ = 0;
  double seconds_spent_ = 0;
  double seconds_on_repeats_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace dnnrepro
