#pragma once

#include <deque>
#include <unordered_map>

#include "explain/evidence/non_finite.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// All that is known of one watched process. Any thread may call it.
class WatchedProcess : public std::enable_shared_from_this<WatchedProcess> {
 public:
  // What to do about a call that is about to be made.
  struct Decision {
    watcher::Policy policy{};
    std::shared_ptr<Snapshot> snapshot{};  // if it is wanted; it holds what earlier calls carry over
  };

  WatchedProcess(SharedState& shared, int id, size_t cudnn, std::optional<std::string> visible_devices,
                 std::shared_ptr<SharedMemory> trace);

  int id() const { return id_; }
  size_t cudnn() const { return cudnn_; }

  // The watcher's reports. These are in admission.cpp.
  void name_source(uint32_t number, Strings lines);
  std::optional<Call> plan_details(int64_t plan);
  void keep_plan_details(int64_t plan, const Call& details);
  Decision decide(const std::shared_ptr<const CallKind>& kind, const watcher::Report& report);
  void begin_call(const watcher::Report& report, const std::shared_ptr<Snapshot>& snapshot);
  // Null if the tensors could not be read.
  void end_call(const watcher::Report& report, const std::shared_ptr<const Snapshot>& snapshot);
  std::shared_ptr<const CallKind> kind_with_policy(uint64_t policy);
  void fail(const watcher::Report& report, Incident incident);

  // Takes in the calls that have ended on the GPU, or once the process has ended all that are left.
  void follow_calls(bool finally = false);
  // Whether the last thing that it did was to build a graph.
  bool ended_at_a_graph() const { return trace().next_call_at_last_graph == trace().calls + 1; }
  bool has_unfollowed_work() const { return has_unfollowed_work_; }
  bool has_ended() const { return since_end_.has_value(); }
  bool has_unscanned_calls() const { return first_unscanned_.has_value(); }
  bool ran_into_gpu_error() const { return trace().gpu_error != 0; }

  // These are in incidents.cpp.
  std::vector<Incident> incidents(const Ending& ending, Strings& notes);
  void add_coverage(Coverage& coverage);
  void give_calls_to_importer(bool ended_badly);

 private:
  struct DumpBuffer {
    std::shared_ptr<SharedMemory> memory;
    int64_t reserved = 0;
    std::vector<Reservation> reservations{};
    watcher::DumpBuffer& header() const { return *reinterpret_cast<watcher::DumpBuffer*>(memory->data()); }
  };
  struct Failed {
    Incident incident;
    KnownKind known;
  };
  struct Thread {
    std::optional<KnownKind> last{};             // of the calls that have been taken in
    std::shared_ptr<const CallKind> last_new{};  // the latest that was asked about
    std::optional<Failed> failed{};              // until the thread's next call shows that it went on
    std::shared_ptr<const Snapshot> under_way{};
  };
  // A call whose ring entry has been looked up.
  struct Seen {
    uint64_t ordinal = 0;
    uint32_t source = 0;
    std::shared_ptr<const CallKind> kind{};
  };

  watcher::TraceBuffer& trace() const { return *reinterpret_cast<watcher::TraceBuffer*>(trace_->data()); }
  KnownKind* known_at(uint64_t ordinal);
  std::optional<uint64_t> linked_call(const CallKind& kind, uint64_t ordinal, std::span<const uint64_t> links,
                                      bool forward_only);
  CallPlace place_of(const Seen& call, std::span<const uint64_t> links = {});
  CallPlace place_at(uint64_t ordinal, const KnownKind& known);

  KnownKind& remember(const std::shared_ptr<const CallKind>& kind, uint64_t policy);
  void offer_dump(const CallKind& kind, watcher::Policy& policy);
  std::shared_ptr<Snapshot> snapshot_to_take(KnownKind& known, const watcher::Report& report,
                                             watcher::Policy& policy);
  void check_later(const KnownKind& known, const CallPlace& place, int64_t bytes,
                   std::function<std::shared_ptr<const Snapshot>()> snapshot);
  void record(const KnownKind& known, const CallPlace& place, const std::shared_ptr<const Snapshot>& snapshot,
              const Inspection& inspection);

  void take_in(uint64_t ordinal, KnownKind& known);
  void take_in_scan(uint64_t ordinal, const KnownKind& known, watcher::Word finding);
  void empty_dumps(bool finally);
  void survive(Thread& thread, const CallKind* next);
  void fold(const KnownKind& known, const CallOutcome& outcome);
  bool ended_with(const Ending& ending) const;
  std::optional<Incident> fault_incident(const Ending& ending);

  SharedState& shared_;
  int id_;
  size_t cudnn_;
  std::optional<std::string> visible_devices_;
  std::shared_ptr<SharedMemory> trace_;

  std::mutex mutex_;
  std::map<uint64_t, KnownKind> kinds_;  // by their policy's ID
  uint64_t newest_policy_ = 0;
  std::unordered_map<size_t, std::shared_ptr<DistinctCall>> distinct_;
  std::map<int64_t, Call> plans_;
  std::map<uint32_t, Strings> sources_;
  std::map<uint32_t, Thread> threads_;
  std::map<int64_t, DumpBuffer> dumps_;  // by context
  std::deque<std::shared_ptr<const Snapshot>> carried_;

  uint64_t next_ordinal_ = 1;  // the first call that has not been taken in
  Stopwatch since_progress_;
  double seconds_stalled_ = 0;  // when it ended
  std::optional<Stopwatch> since_end_;
  Seen last_sound_;
  std::optional<uint64_t> first_unscanned_;
  bool has_unfollowed_work_ = false;
  int64_t warm_ups_ = 0;
  int64_t scanned_ = 0;
  double nearest_ = 0;
  NonFiniteTracker trail_;
  std::vector<Failed> wrong_;
  std::vector<Failed> imprecise_;
  std::optional<Incident> breach_;
  std::optional<Incident> first_after_fault_;
  std::vector<Incident> unfinished_;  // calls that were under way when it all ended
  std::vector<Incident> survived_;
  std::map<std::string, int64_t> refusals_survived_;
};

}  // namespace dnnrepro
