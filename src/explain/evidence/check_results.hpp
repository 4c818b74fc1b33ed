#pragma once

#include "explain/evidence/distinct_call.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// What the checks against the reference found in one process.
class CheckResults {
 public:
  explicit CheckResults(SharedState& shared) : shared_(shared) {}

  void record(const KnownKind& known, const CallPlace& place, const std::shared_ptr<const Snapshot>& snapshot,
              const Inspection& inspection);
  // These leave out an autotuner's trials.
  std::vector<Incident> wrong() const { return in_use(wrong_); }
  std::vector<Incident> imprecise() const { return in_use(imprecise_); }
  double nearest() const { return nearest_; }  // see Coverage

 private:
  struct Failed {
    Incident incident;
    KnownKind known;
  };

  static std::vector<Incident> in_use(const std::vector<Failed>& checks);

  SharedState& shared_;
  std::vector<Failed> wrong_;
  std::vector<Failed> imprecise_;
  double nearest_ = 0;
};

}  // namespace dnnrepro
