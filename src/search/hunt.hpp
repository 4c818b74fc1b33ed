#pragma once

#include "run/runner.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

struct HuntFinding {
  Shrunk shrunk;
  Case first;              // as it was generated
  std::string known_as{};  // the ID of the corpus's case that shows the same defect
  int hits = 1;
  std::string doubt{};  // empty if it failed again in a fresh worker
  // With several cuDNNs, the versions on which the smallest case fails, and passes:
  Strings fails_on{};
  Strings passes_on{};
  bool is_regression = false;  // it passes on an older cuDNN than the one that it was found on
  double slowdown = 0;         // if set, the case is right, and this many times slower than on that cuDNN

  std::string sentence() const { return slowdown > 0 ? shrunk.result.reason : shrunk.sentence(); }
  // The smallest case, with an ID and a title.
  Case named() const;
  // The doubt, if any, as the end of a line.
  std::string caveat() const;
};

struct HuntOptions {
  std::vector<const Op*> ops{};
  double seconds = 60;
  int64_t most_cases = INT64_MAX;
  uint64_t seed = 0;
  double big_bytes = 0;        // if set, the cases are big ones of up to this size
  std::vector<Case> corpus{};  // its `known` defects are set aside
  std::function<void(const HuntFinding&)> on_finding{};
};

struct HuntObstacle {
  Result result;
  Runner* runner;
};

struct Hunt {
  int64_t tried = 0;
  int64_t compared = 0;  // with the reference
  int64_t refused = 0;
  int64_t skipped = 0;
  int64_t imprecise = 0;  // of those compared
  int64_t inconclusive = 0;
  std::vector<HuntFinding> findings{};
  std::optional<HuntObstacle> obstacle{};  // the machine's fault that ended the hunt
};

// Runs generated cases on each runner's cuDNN until the time is up, or Ctrl-C. Regressions come first.
// If the runners time their cases, those that a newer cuDNN made much slower are findings too.
Hunt hunt(const std::vector<Runner*>& runners, const HuntOptions& options);

Json hunt_json(const Hunt& hunt);

}  // namespace dnnrepro
