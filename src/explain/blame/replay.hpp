#pragma once

#include "explain/blame/blame.hpp"

namespace dnnrepro {

// True if one of the explanation's findings settles the matter.
bool blame_findings(Explanation& e);

// Runs one call alone, and finds whose fault it is if it fails.
class Replay {
 public:
  Replay(const ExplainOptions& options, std::vector<Finding> findings)
      : options_(options), findings_(std::move(findings)), runner_(options.run) {}

  // Runs it a few times, unless it fails or `once` is set.
  Result run(const Case& c, bool once = false);
  // The blame stays unknown unless the result is a failure.
  Explanation explain(const Case& c, const Result& result);

 private:
  const ExplainOptions& options_;
  std::vector<Finding> findings_;
  Runner runner_;
};

// Adds a sentence if cuDNN is blamed for another failure than the program met.
void note_other_failure(Explanation& e, const std::optional<LoggedFailure>& programs);

}  // namespace dnnrepro
