#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace dnnrepro {

// How quickly the host makes one kind of call. A faster engine cannot make a job faster than that.
class Pace {
 public:
  void see(uint64_t ordinal, double seconds) {
    if (calls_ == 0) first_ = {ordinal, seconds};
    if (calls_ > 0) least_gap_ = std::clamp(seconds - last_.seconds, 0.0, least_gap_);
    last_ = {ordinal, seconds};
    ++calls_;
  }

  // The most that a quicker GPU could save a job with so many calls in all, and so much GPU time in them.
  // Nothing if this kind does not tell.
  std::optional<double> slack(uint64_t all_calls, double gpu_seconds) const {
    const bool spans_the_job = calls_ > 1 && 20 * (last_.ordinal - first_.ordinal) >= 19 * all_calls;
    const double on_host = least_gap_ * static_cast<double>(calls_);
    // Unless the host was seen to run ahead of the GPU, its gaps may be waits, which would shrink too.
    if (!spans_the_job || on_host >= gpu_seconds) return {};
    return std::max(last_.seconds - first_.seconds, gpu_seconds) - on_host;
  }

 private:
  struct Call {
    uint64_t ordinal = 0;
    double seconds = 0;
  };

  int64_t calls_ = 0;
  Call first_;
  Call last_;
  double least_gap_ = 1e9;
};

}  // namespace dnnrepro
