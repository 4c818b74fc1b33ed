#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.hpp"

namespace dnnrepro {

// Runs checks one after another while the program goes on, in bounded memory and time.
class Checker {
 public:
  Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  // False while checks have had their share of the time.
  bool has_time() const;
  bool has_room() const;
  // Holds up the caller, and so the program.
  void wait_for_room();
  void add(int64_t bytes, std::function<void()> check);
  int64_t waiting() const;  // the one under way included
  void drop_waiting();

 private:
  struct Job {
    int64_t bytes;
    std::function<void()> check;
  };

  bool is_full() const;
  void work();

  Stopwatch age_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  int64_t bytes_ = 0;
  int64_t unfinished_ = 0;
  double seconds_spent_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace dnnrepro
