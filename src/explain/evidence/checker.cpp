#include "explain/evidence/checker.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <utility>

namespace dnnrepro {
namespace {

// A program whose shapes change at each step has new calls without end.
constexpr double kSecondsAtFirst = 60;
constexpr double kShareAfterwards = 0.05;
constexpr double kShareOfRepeats = 0.03;  // a part of that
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

bool Checker::has_time_for_repeats() const {
  const std::lock_guard lock(mutex_);
  return seconds_on_repeats_ < kShareOfRepeats * age_.seconds();
}

void Checker::add(Priority priority, std::function<void()> check) {
  const std::lock_guard lock(mutex_);
  jobs_.insert(std::ranges::upper_bound(jobs_, priority, {}, &Job::priority), {priority, std::move(check)});
  ++unfinished_;
  changed_.notify_all();
}

int64_t Checker::waiting() const {
  const std::lock_guard lock(mutex_);
  return unfinished_;
}

void Checker::drop_waiting(Priority from) {
  const std::lock_guard lock(mutex_);
  for (; !jobs_.empty() && jobs_.back().priority >= from; --unfinished_) jobs_.pop_back();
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
    if (job.priority == Priority::repeat) seconds_on_repeats_ += watch.seconds();
    --unfinished_;
    changed_.notify_all();
  }
}

}  // namespace dnnrepro
