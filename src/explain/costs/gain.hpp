#pragma once

#include "explain/costs/alternatives.hpp"

namespace dnnrepro {

// One call, and a faster way to make it.
struct Gain {
  const TimeAccount::Call* call;
  Way own;
  Way better;

  // The watcher's time may hold a wait for the host, and a replay's a cold cache, so the smaller counts.
  double seconds() const {
    const double each = std::min(call->seconds, own.microseconds / 1e6);
    return each * static_cast<double>(call->calls) * (1 - better.microseconds / own.microseconds);
  }
  // A way with fewer kernels spares the host too.
  double host_seconds() const {
    return static_cast<double>(call->calls) * (own.launch_microseconds - better.launch_microseconds) / 1e6;
  }
};

// What the job would gain from all of these, before its host bounds it.
inline double seconds_saved(const std::vector<Gain>& gains, const TimeAccount& times) {
  double on_gpu = 0;
  double on_host = 0;
  for (const Gain& gain : gains) {
    on_gpu += gain.seconds();
    on_host += gain.host_seconds();
  }
  return std::min(on_gpu, times.host_slack + std::max(on_host, 0.0));
}

}  // namespace dnnrepro
