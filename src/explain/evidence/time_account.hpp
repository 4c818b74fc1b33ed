#pragma once

#include <cmath>

#include "explain/evidence/call_kind.hpp"

namespace dnnrepro {

struct HostTime {
  int64_t count = 0;  // of plans, or of searches for an engine
  double seconds = 0;
  double in_heuristics = 0;  // these two are parts of it
  double loading = 0;        // a plan's first call, which loads its kernels

  HostTime& add(const HostTime& other, int sign = 1) {
    count += sign * other.count;
    seconds += sign * other.seconds;
    in_heuristics += sign * other.in_heuristics;
    loading += sign * other.loading;
    return *this;
  }
};

// Where one process's time in cuDNN went.
struct TimeAccount {
  // One op at one line of the program.
  struct Line {
    std::string source{};
    std::string op{};
    HostTime first_plans{};  // which any job needs
    HostTime replanning{};   // for layers whose sizes keep changing
    HostTime retuning{};
    Strings changing_sizes{};
    double gpu_seconds = 0;
  };
  struct Call {
    std::shared_ptr<const CallKind> kind;
    std::string source;
    int64_t calls;
    double seconds;  // of one
    double total() const { return seconds * static_cast<double>(calls); }
  };
  struct Moment {
    double seconds;
    int64_t plans;
    double planning_seconds;
    int64_t resident_bytes;
  };

  std::optional<std::string> visible_devices{};  // its CUDA_VISIBLE_DEVICES
  uint64_t began = 0;                            // its first cuDNN call, on the watcher's clock
  double seconds = 0;                            // from then on, less what the watcher itself took
  double watchers_seconds = 0;
  double launch_seconds = 0;
  double gpu_seconds = 0;
  double host_slack = HUGE_VAL;  // the most that a quicker GPU could save, before the host bounds the job
  std::vector<Line> lines{};
  std::vector<Call> calls{};  // those in use, with the most GPU time first
  std::vector<Moment> moments{};

  double cudnn_seconds() const {
    double sum = gpu_seconds;
    for (const Line& line : lines)
      sum += line.first_plans.seconds + line.replanning.seconds + line.retuning.seconds;
    return sum;
  }
};

}  // namespace dnnrepro
