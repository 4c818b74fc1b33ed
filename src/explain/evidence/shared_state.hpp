#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "doctor/machine/nvidia_smi.hpp"
#include "explain/evidence/capture.hpp"
#include "explain/evidence/checker.hpp"
#include "import/importer.hpp"

namespace dnnrepro {

// A share of a budget, given back when its last copy is destroyed. Null if there was too little left.
using Reservation = std::shared_ptr<void>;

// The interpreter, from a process's first argument, since a virtual environment's is only a link. Empty for
// another program.
std::string python_at(const fs::path& program, const fs::path& folder);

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
  // Notes a library that a process has loaded, if it is a framework's or cuDNN's.
  void note_library(const fs::path& file, const std::string& python);
  // For a process that the watcher does not reach. cuDNN's parts load late, so this may be called often.
  void look_at_libraries(int64_t process, double seconds_between);

  // Who holds a full GPU's memory. nvidia-smi is slow, so a recent answer stands.
  Strings memory_holders(const Gpu& gpu);

  // From a budget of host memory.
  Reservation reserve_evidence(int64_t bytes) const;

  // For `capture --tensors`: one call of each part of each case, while the budget lasts.
  bool claim_sample(const CallKind& kind);
  void add_sample(const Snapshot& snapshot);

  void fill_in(Captured& captured);

 private:
  std::mutex mutex_;
  Importer importer_;
  std::map<int64_t, Stopwatch> looked_;
  fs::path library_;
  Strings libraries_;
  std::set<std::string> unwatched_;
  std::set<std::string> frameworks_;
  std::string python_;
  std::optional<Stopwatch> since_asking_for_holders_;
  Strings memory_holders_;
  std::shared_ptr<std::atomic<int64_t>> evidence_bytes_ = std::make_shared<std::atomic<int64_t>>();
  int64_t sample_bytes_ = 0;
  std::set<std::pair<size_t, std::string>> sampled_parts_;
  std::set<std::pair<size_t, std::string>> sampled_tensors_;
  std::map<std::string, Snapshot> samples_;
};

}  // namespace dnnrepro
