#pragma once

#include "explain/evidence/failed_calls.hpp"
#include "explain/evidence/gpu_trace.hpp"
#include "explain/evidence/non_finite.hpp"
#include "explain/evidence/time_ledger.hpp"
#include "explain/evidence/unfinished_calls.hpp"

namespace dnnrepro {

// Reads a process's calls in the order in which the GPU finishes them: those that it makes itself, from its
// trace buffer, and those that its CUDA graphs replay.
class TraceReader {
 public:
  struct Summary {
    int64_t seen = 0;
    int64_t scanned = 0;
    int64_t in_graphs = 0;
    std::optional<uint64_t> first_unscanned{};  // see CallPlace::sequence
    bool has_unfollowed_work = false;  // some of cuDNN's kernels ran without the watcher's round them
    CallHistory::Seen last_finished{};
    double seconds_stalled = 0;  // for which the GPU had finished no call when the process ended
    std::set<uint64_t> streams{};
    NonFiniteTracker non_finite{};
    TimeLedger times{};
  };
  // Gets the tensors that were kept of a call. `has_failed` if its outputs are not finite.
  using OnKept =
      std::function<void(const KnownKind&, const CallHistory::Seen&, const KeptFiles&, bool has_failed)>;

  TraceReader(CallHistory& history, FailedCalls& failed, UnfinishedCalls& unfinished, OnKept on_kept)
      : history_(history), failed_(failed), unfinished_(unfinished), on_kept_(std::move(on_kept)) {}

  void add_gpu(uint64_t context, std::shared_ptr<SharedMemory> memory) {
    gpus_.emplace(context, std::move(memory));
  }
  void add_copy(const watcher::Parcel& parcel, std::shared_ptr<SharedMemory> memory);
  // What a call that never gave its outputs was given; null if that was not copied.
  std::shared_ptr<const Snapshot> inputs_of(uint64_t ordinal, const KnownKind& known) const;

  void note_progress();
  // Up to this ordinal. Stops at the first unfinished call, unless the process has ended.
  void read_calls(uint64_t last, bool process_ended);
  // Those that were over at note_progress().
  void read_replays(bool process_ended);
  // For when the program is over, and no thread will make another call.
  void end_runs();
  // A sweep may start thousands of processes, so each gives back its memory.
  void close();

  const Summary& summary() const { return summary_; }
  TimeLedger& times() { return summary_.times; }

 private:
  // A call that was recorded into a graph.
  struct Site {
    KnownKind known;
    CallHistory::Seen call;
    uint64_t last_sequence = 0;
  };

  bool is_over(const watcher::Entry& entry);
  void read_call(const watcher::Entry& entry, KnownKind& known);
  void add_site(const watcher::Entry& entry, const KnownKind& known);
  void read_replays(GpuTrace& gpu, unsigned before);
  void read_run(const KnownKind& known, CallHistory::Seen call, const watcher::Progress* progress);
  bool read_scan(const KnownKind& known, const CallHistory::Seen& call, const watcher::Finding& finding);
  void pass_over();
  void count_run(uint32_t thread, const KnownKind& known);

  CallHistory& history_;
  FailedCalls& failed_;
  UnfinishedCalls& unfinished_;
  OnKept on_kept_;
  uint64_t next_ordinal_ = 1;
  Stopwatch since_progress_;
  std::map<uint64_t, GpuTrace> gpus_;     // by context
  std::map<uint64_t, KeptFiles> copies_;  // by ordinal
  std::map<uint64_t, uint8_t> parcels_;   // that have come for each, even if they could not be mapped
  std::map<uint64_t, Site> sites_;        // by ordinal
  std::map<uint32_t, KnownKind> last_;    // by thread
  Summary summary_;
};

}  // namespace dnnrepro
