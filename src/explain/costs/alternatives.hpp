#pragma once

#include "base/clock.hpp"
#include "explain/costs/costs.hpp"

namespace dnnrepro {

// One way to make a call, and what it takes alone on the GPU.
struct Way {
  Case c;
  double microseconds;
  double launch_microseconds;  // on the host
  int64_t workspace_bytes;
  int64_t engine;  // -1 if it has none
  bool is_deterministic;
};

// Times a program's calls with other engines and in the other layout, within a budget of time.
class Alternatives {
 public:
  explicit Alternatives(const RunOptions& run);

  // Each gives nothing if cuDNN does not take it, or the time is up.
  std::optional<Way> own(const CallKind& kind);
  std::optional<Way> by_heuristic(const CallKind& kind);
  std::optional<Way> in_layout(const CallKind& kind, const std::string& layout);
  // The likeliest first, for about this long. A second search of one call gives the same.
  const std::vector<Way>& offered(const CallKind& kind, double seconds);

  bool is_right(const Case& c);
  // With the smallest batch at which the one engine is still nearly as much slower.
  SlowEngine smallest(const CallKind& kind, const Way& own, const Way& faster);

 private:
  std::optional<Way> time(const std::optional<Case>& c, bool backward);

  Runner timer_;
  RunOptions checking_;
  Stopwatch age_;
  std::map<std::string, std::optional<Way>> ways_;  // by the case and the pass
  std::map<size_t, std::vector<Way>> offered_;      // by identity
};

}  // namespace dnnrepro
