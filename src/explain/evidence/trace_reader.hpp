#pragma once

#include "explain/evidence/failed_calls.hpp"
#include "explain/evidence/non_finite.hpp"
#include "explain/evidence/unfinished_calls.hpp"

namespace dnnrepro {

// Reads a process's calls from its trace buffer, in order, as the GPU finishes them.
class TraceReader {
 public:
  struct Summary {
    int64_t scanned = 0;
    int64_t warm_ups = 0;
    std::optional<uint64_t> first_unscanned{};
    bool has_unfollowed_work = false;  // some of cuDNN's kernels ran without the watcher's round them
    CallHistory::Seen last_finished{};
    double seconds_stalled = 0;  // for which the GPU had finished no call when the process ended
    NonFiniteTracker non_finite{};
  };

  TraceReader(CallHistory& history, FailedCalls& failed, UnfinishedCalls& unfinished)
      : history_(history), failed_(failed), unfinished_(unfinished) {}

  // Stops at the first unfinished call, unless the process has ended.
  void read(bool process_ended);
  // For when the program is over, and no thread will make another call.
  void end_runs();
  const Summary& summary() const { return summary_; }

 private:
  void read_call(uint64_t ordinal, KnownKind& known);
  void read_scan(uint64_t ordinal, const KnownKind& known, watcher::Word finding);
  void count_run(uint32_t thread, const KnownKind& known);

  CallHistory& history_;
  FailedCalls& failed_;
  UnfinishedCalls& unfinished_;
  uint64_t next_ordinal_ = 1;
  Stopwatch since_progress_;
  std::map<uint32_t, KnownKind> last_;  // by thread
  Summary summary_;
};

}  // namespace dnnrepro
