#pragma once

#include <deque>
#include <unordered_map>

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// Chooses which of a process's calls are checked against the reference: one of each distinct call.
class CheckSchedule {
 public:
  CheckSchedule(SharedState& shared, CallHistory& history) : shared_(shared), history_(history) {}

  std::shared_ptr<DistinctCall> distinct_call_of(const CallKind& kind);
  // Null if this call's tensors are not wanted; the policy then says when to ask again. A backward call's
  // snapshot starts with the tensors that only its forward call was given.
  std::shared_ptr<Snapshot> snapshot_to_take(const KnownKind& known, const watcher::Report& report,
                                             watcher::Policy& policy);
  void keep_for_backward_call(const std::shared_ptr<const Snapshot>& snapshot);
  void drop_snapshots() { carried_.clear(); }
  void add_coverage(Coverage& coverage) const;

 private:
  SharedState& shared_;
  CallHistory& history_;
  std::unordered_map<size_t, std::shared_ptr<DistinctCall>> distinct_;  // by identity
  std::map<uint32_t, std::shared_ptr<const CallKind>> last_asked_;      // by thread
  std::deque<std::shared_ptr<const Snapshot>> carried_;
};

}  // namespace dnnrepro
