#pragma once

#include <deque>
#include <unordered_map>

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// Chooses which of a process's calls are checked against the reference. The watcher copies the first of each
// kind by itself, if it has the time. From then on, this asks for the one that has gone longest without a
// check.
class CheckSchedule {
 public:
  CheckSchedule(SharedState& shared, CallHistory& history) : shared_(shared), history_(history) {}

  std::shared_ptr<DistinctCall> distinct_call_of(const CallKind& kind);
  // Tells the watcher how to read this kind's scans, and whether its tensors are of any use.
  void advise(const KnownKind& known) const;
  void ask_for_a_sample();
  void count_kept(int64_t bytes) { kept_bytes_ += bytes; }

  Checker::Priority priority_of(const KnownKind& known);
  // False if it is not to be checked. A backward call gets the tensors that only its forward call was given.
  bool admit(const KnownKind& known, Snapshot& snapshot, std::span<const uint64_t> links);
  void keep_for_backward_call(const std::shared_ptr<const Snapshot>& snapshot);
  void drop_snapshots() { carried_.clear(); }

  void add_coverage(Coverage& coverage) const;

 private:
  void request(const KnownKind& known, watcher::Advice::Request how) const;

  SharedState& shared_;
  CallHistory& history_;
  std::unordered_map<size_t, std::shared_ptr<DistinctCall>> distinct_;  // by identity
  std::unordered_map<size_t, int> sizes_checked_;                       // by layer
  size_t sweep_at_ = 2 * watcher::kMaxKinds;
  Coverage forgotten_;  // of the distinct calls that no kind refers to any more
  std::deque<std::shared_ptr<const Snapshot>> carried_;
  Stopwatch age_;
  int64_t kept_bytes_ = 0;
  Stopwatch since_request_;
  int64_t requests_ = 0;
};

}  // namespace dnnrepro
