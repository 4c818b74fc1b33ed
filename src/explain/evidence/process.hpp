#pragma once

#include "explain/evidence/check_results.hpp"
#include "explain/evidence/check_schedule.hpp"
#include "explain/evidence/dump_buffers.hpp"
#include "explain/evidence/trace_reader.hpp"

namespace dnnrepro {

// One watched process. It hands each report to the part that deals with it, under one lock, so any thread may
// call it.
class WatchedProcess : public std::enable_shared_from_this<WatchedProcess> {
 public:
  // What to do about a call that is about to be made.
  struct Decision {
    watcher::Policy policy{};
    std::shared_ptr<Snapshot> snapshot{};  // to be filled with its tensors; null if they are not wanted
  };

  WatchedProcess(SharedState& shared, size_t cudnn, CallHistory history);

  int id() const { return history_.process; }
  size_t cudnn() const { return cudnn_; }

  // The watcher's reports.
  void name_source(uint32_t number, Strings lines);
  std::optional<Call> plan_details(int64_t plan);
  void keep_plan_details(int64_t plan, const Call& details);
  Decision decide(const std::shared_ptr<const CallKind>& kind, const watcher::Report& report);
  void begin_call(const watcher::Report& report, const std::shared_ptr<Snapshot>& snapshot);
  // `snapshot` is null if the tensors could not be read.
  void end_call(const watcher::Report& report, const std::shared_ptr<const Snapshot>& snapshot);
  std::shared_ptr<const CallKind> kind_with_policy(uint64_t policy);
  void fail(const watcher::Report& report, Incident incident);

  // Reads the calls that the GPU has finished, or all that are left once the process has ended.
  void follow_calls(bool process_ended);
  // Whether the last thing that it did was to build a graph.
  bool ended_at_a_graph() const { return trace().next_call_at_last_graph == trace().calls + 1; }
  bool has_unfollowed_work() const { return reader_.summary().has_unfollowed_work; }
  bool has_ended() const { return since_end_.has_value(); }
  bool has_unscanned_calls() const { return reader_.summary().first_unscanned.has_value(); }
  bool ran_into_gpu_error() const { return trace().gpu_error != 0; }

  std::vector<Incident> incidents(const Ending& ending, Strings& notes);
  void add_coverage(Coverage& coverage);
  void give_calls_to_importer(bool ended_badly);

 private:
  watcher::TraceBuffer& trace() const { return history_.trace(); }
  void note_breach(const std::shared_ptr<const CallKind>& kind, const CallPlace& place);
  void check_later(const KnownKind& known, uint64_t ordinal, int64_t bytes,
                   std::function<std::shared_ptr<const Snapshot>()> make_snapshot);
  std::optional<Incident> fault_incident(const Ending& ending, bool ended_with_program);

  SharedState& shared_;
  size_t cudnn_;
  std::mutex mutex_;
  CallHistory history_;
  CheckSchedule schedule_{shared_, history_};
  CheckResults results_{shared_};
  DumpBuffers dumps_;
  FailedCalls failed_{shared_};
  UnfinishedCalls unfinished_;
  TraceReader reader_{history_, failed_, unfinished_};
  std::map<int64_t, Call> plans_;   // the details of the latest, by their numbers
  std::optional<Incident> breach_;  // the first
  std::optional<Stopwatch> since_end_;
};

}  // namespace dnnrepro
