#pragma once

#include "results/check/result.hpp"
#include "run/gate.hpp"
#include "run/gpu/executor.hpp"

namespace dnnrepro {

// Times the compute calls of a plan that has run, with CUDA events.
class Timer {
 public:
  Timer(Driver& driver, const Cudnn& cudnn) : driver_(driver), cudnn_(cudnn) {}

  // A few samples after one warm-up.
  Timing quick(const Executor& executor);
  // Samples until the median is steady. The manual gives the rules.
  Timing careful(const Executor& executor, bool cold_l2);

 private:
  struct Samples {
    Reals forward;
    Reals backward;
    Reals total;
    Reals launch;
  };

  void sample(const Executor& executor, int64_t count, const DeviceMemory* flush, Samples& samples,
              bool gated = false);
  Samples sample_until_steady(const Executor& executor, int64_t batch, const DeviceMemory* flush, bool gated);
  double copy_gb_per_s();

  Driver& driver_;
  const Cudnn& cudnn_;
  Gate gate_;
  double copy_gb_per_s_ = 0;
};

}  // namespace dnnrepro
