#include "explain/evidence/checker.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <utility>

#include "base/host.hpp"

namespace dnnrepro {
namespace {

// A program whose shapes change at each step has new calls without end.
constexpr double kSecondsAtFirst = 60;
constexpr double kShareAfterwards = 0.05;
constexpr int64_t kMaxWaiting = 16;
constexpr int kNiceness = 10;

}  // namespace

Checker::Checker() : thread_([this] { work(); }) {}

Checker::~Checker() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool Checker::has_time() const {
  const std::lock_guard lock(mutex_);
  return seconds_spent_ < kSecondsAtFirst + kShareAfterwards * age_.seconds();
}

bool Checker::is_full() const {
  static const int64_t most_bytes = std::min<int64_t>(total_host_memory() / 16, int64_t{2} << 30);
  return unfinished_ >= kMaxWaiting || bytes_ >= most_bytes;
}

bool Checker::has_room() const {
  const std::lock_guard lock(mutex_);
  return !is_full();
}

void Checker::wait_for_room() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_full(); });
}

void Checker::add(int64_t bytes, std::function<void()> check) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back({bytes, std::move(check)});
  bytes_ += bytes;
  ++unfinished_;
  changed_.notify_all();
}

int64_t Checker::waiting() const {
  const std::lock_guard lock(mutex_);
  return unfinished_;
}

void Checker::drop_waiting() {
  const std::lock_guard lock(mutex_);
  for (; !jobs_.empty(); jobs_.pop_back(), --unfinished_) bytes_ -= jobs_.back().bytes;
  changed_.notify_all();
}

void Checker::work() {
  // Checks run at a lower priority than the program. The reference's threads inherit it from this one.
  // On Linux, 0 names this thread alone.
  setpriority(PRIO_PROCESS, 0, std::max(kNiceness, getpriority(PRIO_PROCESS, 0)));
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (closing_) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    const Stopwatch watch;
    std::exchange(job.check, nullptr)();
    lock.lock();
    seconds_spent_ += watch.seconds();
    bytes_ -= job.bytes;
    --unfinished_;
    changed_.notify_all();
  }
}

}  // namespace dnnrepro
