#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

namespace dnnrepro {

// How long the host may have waited for the GPU. A GPU that only keeps up with the host has no time to give
// back. A burst is a run of calls, each queued before the one before it had finished.
class HostWaits {
 public:
  struct Call {
    size_t place;  // its layer and its line
    bool was_queued;
    double seconds;      // when it was made
    double gpu_seconds;  // of all the cuDNN calls before it
    int64_t stream_changes;
  };

  void see(const Call& call) {
    if (!call.was_queued) {
      const double busy = call.gpu_seconds - first_.gpu_seconds;
      if (busy >= kLongBurst || call.stream_changes != first_.stream_changes) {
        seconds_ += busy;
      } else {
        // Only the last gap can hold a wait, since the queue was not empty after the others.
        by_place_[last_.place] += std::clamp(call.seconds - last_.seconds, 0.0, busy);
      }
      first_ = call;
    }
    last_ = call;
    if (++calls_ % kCallsInAWindow != 0) return;
    seconds_ += seconds_in_window();
    by_place_.clear();
  }

  double seconds(double gpu_seconds) const {
    return seconds_ + seconds_in_window() + gpu_seconds - first_.gpu_seconds;
  }

 private:
  // In one of so many seconds, a full queue or an event may have held the host back anywhere.
  static constexpr double kLongBurst = 0.05;
  // A program waits at few places in a step. If the GPU runs dry at many, the host is the slower one.
  static constexpr int64_t kCallsInAWindow = 256;
  static constexpr size_t kPlacesThatWait = 2;

  double seconds_in_window() const {
    std::vector<double> waits;
    for (const auto& [place, seconds] : by_place_) waits.push_back(seconds);
    std::ranges::sort(waits, std::greater());
    waits.resize(kPlacesThatWait);
    return std::reduce(waits.begin(), waits.end());
  }

  Call first_{};  // of the latest burst
  Call last_{};
  int64_t calls_ = 0;
  double seconds_ = 0;
  std::map<size_t, double> by_place_;
};

}  // namespace dnnrepro
