#include "run/worker_pool.hpp"

#include <algorithm>
#include <ranges>
#include <thread>

namespace dnnrepro {
namespace {

// About as long as a worker takes to start. Small cases queue for less.
constexpr std::chrono::milliseconds kLongestQueue{300};
// A set-up that takes longer than this is compiling a kernel.
constexpr std::chrono::milliseconds kLongestPlainSetUp{100};
// The driver starts contexts one after another. Two keep it busy, and the cases behind any more would be
// stuck while a ready worker idles.
constexpr int64_t kMostStarting = 2;

}  // namespace

// The driver takes a while to end a context, so they all end at once.
WorkerPool::~WorkerPool() {
  std::vector<std::jthread> ending;
  for (Seat& seat : seats_ | std::views::drop(1)) ending.emplace_back([&seat] { seat.retire_worker(); });
  seats_.front().retire_worker();
}

void WorkerPool::allow(int64_t seats, int64_t sharing_the_gpu) {
  const std::lock_guard lock(mutex_);
  most_seats_ = seats;
  most_sharing_ = sharing_the_gpu;
}

bool WorkerPool::is_shared() {
  const std::lock_guard lock(mutex_);
  return seats_.size() > 1;
}

// Null if the case does better to go on waiting.
WorkerPool::Seat* WorkerPool::seat_to_take() {
  const Clock::time_point now = Clock::now();
  Seat* empty = nullptr;
  int64_t busy = 0;
  int64_t starting = 0;
  int64_t compiling = 0;
  for (Seat& seat : seats_) {
    if (seat.is_abandoned) continue;
    if (seat.is_taken) {
      ++(seat.is_ready ? busy : starting);
      compiling += seat.setting_up_since.load() < now - kLongestPlainSetUp ? 1 : 0;
    } else if (seat.is_ready) {
      return &seat;
    } else if (empty == nullptr) {
      empty = &seat;
    }
  }
  if (starting >= kMostStarting || busy + starting - compiling >= most_sharing_) return nullptr;
  const bool has_waited = now - queue_began_ >= kLongestQueue;
  if (empty != nullptr) return has_waited || busy + starting == 0 ? empty : nullptr;
  return has_waited && std::ssize(seats_) < most_seats_ ? &seats_.emplace_back() : nullptr;
}

WorkerPool::Seat& WorkerPool::take() {
  std::unique_lock lock(mutex_);
  if (queueing_++ == 0) queue_began_ = Clock::now();
  Seat* seat = nullptr;
  while ((seat = seat_to_take()) == nullptr) freed_.wait_for(lock, kLongestPlainSetUp);
  --queueing_;
  seat->is_taken = true;
  return *seat;
}

void WorkerPool::give_back(Seat& seat) {
  const std::lock_guard lock(mutex_);
  seat.is_taken = seat.is_abandoned;
  freed_.notify_one();
}

bool WorkerPool::abandon(Seat& seat) {
  const std::lock_guard lock(mutex_);
  most_seats_ = 0;
  return seat.is_abandoned = std::ranges::count(seats_, false, &Seat::is_abandoned) > 1;
}

}  // namespace dnnrepro
