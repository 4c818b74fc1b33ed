#pragma once

#include <algorithm>
#include <cstdint>

namespace dnnrepro {

// How quickly the host queues the steps that have one kind of call. A faster engine cannot make them faster
// than that.
class Pace {
 public:
  // When the call was made, how long the GPU took for all the cuDNN calls before it, and how often those
  // changed their stream.
  void see(double seconds, double gpu_seconds, int64_t stream_changes) {
    if (calls_++ % kCallsInAWindow != 0) return;
    // Calls on several streams overlap, so even a host that waits for them would seem to be ahead.
    const bool is_known = calls_ > 1 && stream_changes == stream_changes_ && gpu_seconds > gpu_seconds_;
    const double share = is_known ? std::max(seconds - seconds_, 0.0) / (gpu_seconds - gpu_seconds_) : 1;
    // A full queue holds the host back too. It was not full if the host went on gaining in the next window.
    if (std::max(last_share_, share) < kShareThatIsAhead) {
      sum_of_shares_ += last_share_;
      ++windows_ahead_;
    }
    last_share_ = share;
    seconds_ = seconds;
    gpu_seconds_ = gpu_seconds;
    stream_changes_ = stream_changes;
  }

  // The host's own time, as a share of the GPU's. It is 0 unless the host was seen to run ahead, since its
  // gaps may be waits for the GPU, which would shrink too.
  double host_share() const { return windows_ahead_ > 0 ? sum_of_shares_ / windows_ahead_ : 0; }

 private:
  // A host that waits in each step can still be one step ahead, which makes a share of 7/8.
  static constexpr int64_t kCallsInAWindow = 8;
  static constexpr double kShareThatIsAhead = 0.85;

  int64_t calls_ = 0;
  double seconds_ = 0;  // these three are of the window's start
  double gpu_seconds_ = 0;
  int64_t stream_changes_ = 0;
  double last_share_ = 1;
  double sum_of_shares_ = 0;
  double windows_ahead_ = 0;
};

}  // namespace dnnrepro
