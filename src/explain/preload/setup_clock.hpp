#pragma once

#include <utility>

#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// Times what a thread does to get a plan: describing a graph, asking the heuristics, and building. A
// framework does much of that between its calls to cuDNN, so short gaps count too.
class SetupClock {
 public:
  bool is_running() const { return last_ != 0; }

  auto time(auto call, bool is_heuristic = false) {
    const uint64_t start = tick();
    const auto status = call();
    last_ = nanoseconds();
    times_.setting_up += last_ - start;
    if (is_heuristic) times_.in_heuristics += last_ - start;
    return status;
  }

  // For a call that computes, and begins now.
  HostTimes take() {
    times_.began = tick();
    last_ = 0;
    return std::exchange(times_, {});
  }

 private:
  // Longer than any that cudnn-frontend was seen to leave, and shorter than a step of other work.
  static constexpr uint64_t kLongestGap = 5'000'000;

  uint64_t tick() {
    const uint64_t now = nanoseconds();
    if (is_running() && now - last_ < kLongestGap) times_.setting_up += now - last_;
    return now;
  }

  HostTimes times_{};
  uint64_t last_ = 0;
};

}  // namespace dnnrepro::watcher
