#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "run/gpu/driver.hpp"

namespace dnnrepro {

// Holds the GPU back while work is queued behind it, so that the host's speed plays no part in that work's
// time. It must outlive the next synchronise.
class Gate {
 public:
  void close(const Driver& driver) {
    open_ = gave_way_ = false;
    driver.call_in_stream(&Gate::wait, this);
  }

  void open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    opened_.notify_one();
  }

  // After a synchronise: whether a call had to wait for the GPU, or filled its queue.
  bool gave_way() const { return gave_way_; }

 private:
  static constexpr std::chrono::milliseconds kLongestWait{20};

  static void wait(void* self) {
    auto& gate = *static_cast<Gate*>(self);
    std::unique_lock lock(gate.mutex_);
    if (!gate.opened_.wait_for(lock, kLongestWait, [&] { return gate.open_; })) gate.gave_way_ = true;
  }

  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = true;
  bool gave_way_ = false;
};

}  // namespace dnnrepro
