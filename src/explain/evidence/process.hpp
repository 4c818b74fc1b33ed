#pragma once

#include <mutex>

#include "explain/evidence/check_results.hpp"
#include "explain/evidence/check_schedule.hpp"
#include "explain/evidence/mailbox.hpp"
#include "explain/evidence/trace_reader.hpp"

namespace dnnrepro {

// One watched process. It hands each report to the part that deals with it. Its lock is for the checker's
// thread.
class WatchedProcess : public std::enable_shared_from_this<WatchedProcess> {
 public:
  WatchedProcess(SharedState& shared, int id, size_t cudnn, std::shared_ptr<SharedMemory> trace);

  int id() const { return history_.process; }
  size_t cudnn() const { return cudnn_; }

  void take(const watcher::Parcel& parcel, std::shared_ptr<SharedMemory> memory);
  void note_progress();
  // Reads what it had done at note_progress(), or all that is left once it has ended.
  void follow(bool process_ended);

  // Whether the last thing that it did was to build a graph.
  bool ended_at_a_graph() const { return trace().next_call_at_last_graph == trace().calls + 1; }
  bool has_ended() const { return since_end_.has_value(); }
  bool has_unscanned_calls() const { return reader_.summary().first_unscanned.has_value(); }
  bool ran_into_gpu_error() const { return trace().gpu_error != 0; }

  std::vector<Incident> incidents(const Ending& ending, Strings& notes);
  void add_coverage(Coverage& coverage);
  TimeAccount time_account();
  void give_calls_to_importer(bool ended_badly);

 private:
  watcher::TraceBuffer& trace() const { return history_.trace(); }
  void take(const Message& message);
  void take_hello(const Argument& body);
  void take_kind(const Message& message);
  void take_failure(const Message& message);
  std::shared_ptr<const CallKind> kind_in(const Message& message) const;
  void note_breach(const std::shared_ptr<const CallKind>& kind, const CallPlace& place);
  void take_kept(const KnownKind& known, const CallHistory::Seen& call, const KeptFiles& files,
                 bool has_failed);
  std::optional<Incident> fault_incident(const Ending& ending, bool ended_with_program);

  SharedState& shared_;
  size_t cudnn_;
  std::mutex mutex_;
  CallHistory history_;
  CheckSchedule schedule_{shared_, history_};
  CheckResults results_{shared_};
  FailedCalls failed_{shared_};
  UnfinishedCalls unfinished_;
  TraceReader reader_;
  std::string python_;  // empty for any other program
  uint64_t calls_noted_ = 0;
  uint64_t mailbox_noted_ = 0;
  std::optional<Incident> breach_;  // the first
  std::optional<Stopwatch> since_end_;
};

}  // namespace dnnrepro
