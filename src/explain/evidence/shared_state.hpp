#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "explain/evidence/capture.hpp"
#include "explain/evidence/checker.hpp"
#include "import/importer.hpp"

namespace dnnrepro {

// A share of a budget, given back when its last copy is destroyed. Null if there was too little left.
using Reservation = std::shared_ptr<void>;

// What all the processes of one watched program have in common.
class SharedState {
 public:
  explicit SharedState(const CaptureOptions& given) : options(given) {}

  const CaptureOptions& options;
  std::atomic<int64_t> kinds_seen{};
  Checker checker;

  // The importer, for as long as the lock is held.
  template <class Use>
  void with_importer(Use use) {
    const std::lock_guard lock(mutex_);
    use(importer_);
  }

  // Counts watched calls towards the cases that `capture` makes. `place` orders them by their first calls.
  void import_calls(const CallKind& kind, int64_t place, const CallOutcome& outcome);
  // Notes which of cuDNN's files a process has mapped. Its parts load late, so this may be called often.
  void look_at_libraries(int64_t process, double seconds_between);
  // Each has a budget of host memory.
  Reservation reserve_dump(int64_t bytes) { return reserve(dump_bytes_, bytes); }
  Reservation reserve_evidence(int64_t bytes) { return reserve(evidence_bytes_, bytes); }
  // For `capture --tensors`: one call of each part of each case, while the budget lasts.
  bool claim_sample(const CallKind& kind);
  void add_sample(const Snapshot& snapshot);

  void fill_in(Captured& captured);

 private:
  using Counter = std::shared_ptr<std::atomic<int64_t>>;

  static Reservation reserve(const Counter& used, int64_t bytes);

  std::mutex mutex_;
  Importer importer_;
  std::map<int64_t, Stopwatch> looked_;
  fs::path library_;
  Strings libraries_;
  std::set<std::string> unwatched_;
  std::set<std::string> frameworks_;
  std::string python_;
  Counter dump_bytes_ = std::make_shared<std::atomic<int64_t>>();
  Counter evidence_bytes_ = std::make_shared<std::atomic<int64_t>>();
  int64_t sample_bytes_ = 0;
  std::set<std::pair<size_t, std::string>> sampled_parts_;
  std::set<std::pair<size_t, std::string>> sampled_tensors_;
  std::map<std::string, Snapshot> samples_;
};

}  // namespace dnnrepro
