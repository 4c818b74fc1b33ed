#include "explain/evidence/process.hpp"

#include "base/interrupt.hpp"

namespace dnnrepro {
namespace {

constexpr double kSecondsOfAHang = 10;
constexpr double kLauncherExitSeconds = 60;  // that it may take to end after one of its processes has died

// The part of a policy that follows from the kind of call alone.
watcher::Policy basic_policy(const CallKind& kind) {
  watcher::Policy policy;
  policy.region_count = kind.regions.size();
  std::ranges::copy(kind.regions, policy.regions.begin());
  const LiveTensors* live = kind.live();
  if (live == nullptr || kind.recorded) return policy;
  // Both passes are given the forward call's inputs, which stay where they are in between.
  std::vector<uint64_t> links = live->links;
  for (const PlacedTensor& tensor : live->links.empty() ? kind.tensors : std::vector<PlacedTensor>()) {
    if (!tensor.written && !tensor.spec.name.starts_with('d')) links.push_back(tensor.pointer.address);
  }
  std::copy_n(links.begin(), std::min(links.size(), policy.links.size()), policy.links.begin());
  policy.wants_source = !kind.backward;
  if (live->varies) policy.ask_after = 1;
  size_t count = 0;
  for (const auto& [address, value] : kind.values) {
    if (live->varies || value.first.memory == Argument::Pointer::Memory::gpu) continue;
    if (count < policy.values.size()) {
      policy.values[count++] = {address, value.second.size()};
    } else {
      policy.ask_after = 1;  // the watcher cannot tell whether this one has changed
    }
  }
  return policy;
}

}  // namespace

WatchedProcess::WatchedProcess(SharedState& shared, size_t cudnn, CallHistory history)
    : shared_(shared), cudnn_(cudnn), history_(std::move(history)) {
  trace().save_from = shared.options.to_save.from;
  trace().save_before = shared.options.to_save.before;
  trace().keep_log = !shared.options.keep_log.empty();
  trace().scans = shared.options.checks;
}

void WatchedProcess::name_source(uint32_t number, Strings lines) {
  const std::lock_guard lock(mutex_);
  history_.sources[number] = std::move(lines);
}

std::optional<Call> WatchedProcess::plan_details(int64_t plan) {
  const std::lock_guard lock(mutex_);
  return plans_.contains(plan) ? std::optional(plans_.at(plan)) : std::nullopt;
}

void WatchedProcess::keep_plan_details(int64_t plan, const Call& details) {
  const std::lock_guard lock(mutex_);
  plans_.emplace(plan, details);
  if (plans_.size() > watcher::kMaxPolicies / 4) plans_.erase(plans_.begin());
}

std::shared_ptr<const CallKind> WatchedProcess::kind_with_policy(uint64_t policy) {
  const std::lock_guard lock(mutex_);
  return history_.kinds.contains(policy) ? history_.kinds.at(policy).kind : nullptr;
}

void WatchedProcess::note_breach(const std::shared_ptr<const CallKind>& kind, const CallPlace& place) {
  if (!breach_)
    breach_ = {.kind = Incident::Kind::breach, .call = place, .subject = kind, .detail = kind->breach};
}

WatchedProcess::Decision WatchedProcess::decide(const std::shared_ptr<const CallKind>& kind,
                                                const watcher::Report& report) {
  const std::lock_guard lock(mutex_);
  Decision decision{basic_policy(*kind)};
  watcher::Policy& policy = decision.policy;
  auto& kinds = history_.kinds;
  policy.id = kinds.empty() ? 1 : kinds.rbegin()->first + 1;
  if (kinds.size() >= watcher::kMaxPolicies) {
    const KnownKind oldest = kinds.extract(kinds.begin()).mapped();
    shared_.import_calls(*oldest.kind, oldest.place, {.repeats = oldest.calls});
  }
  const KnownKind& known = kinds[policy.id] = {kind, schedule_.distinct_call_of(*kind), ++shared_.kinds_seen};
  trace().skip_dump[policy.id % watcher::kMaxPolicies] = known.distinct->is_wrong ? 1 : 0;
  if (!kind->breach.empty()) {
    policy.ask_after = 1;  // the next call's data may be sound
    note_breach(kind, history_.place_of({report.ordinal, report.source, kind}));
  }
  if (shared_.options.checks) {
    dumps_.offer(*kind, shared_, policy);
    decision.snapshot = schedule_.snapshot_to_take(known, report, policy);
    // The watcher waits for the GPU before it reports an outcome, which shows whether a bad pointer faulted.
    policy.report_outcome = decision.snapshot != nullptr || !kind->misplaced.empty();
  } else if (kind->c && kind->live() != nullptr && !kind->recorded && shared_.claim_sample(*kind)) {
    decision.snapshot = std::make_shared<Snapshot>(Snapshot{kind, report.ordinal});
  }
  return decision;
}

void WatchedProcess::begin_call(const watcher::Report& report, const std::shared_ptr<Snapshot>& snapshot) {
  const std::lock_guard lock(mutex_);
  unfinished_.set_under_way(report.thread, snapshot);
}

void WatchedProcess::end_call(const watcher::Report& report,
                              const std::shared_ptr<const Snapshot>& snapshot) {
  const std::lock_guard lock(mutex_);
  unfinished_.set_under_way(report.thread, nullptr);
  const KnownKind* known = history_.known_at(report.ordinal);
  if (known == nullptr) return;
  if (snapshot != nullptr) {
    schedule_.keep_for_backward_call(snapshot);
    check_later(*known, report.ordinal, snapshot->bytes(), [snapshot] { return snapshot; });
  } else if (known->distinct->stage == DistinctCall::Stage::waiting) {
    known->distinct->stage = DistinctCall::Stage::wanted;
    known->distinct->unchecked_because = "it failed, or its tensors could not be read";
  }
}

void WatchedProcess::check_later(const KnownKind& known, uint64_t ordinal, int64_t bytes,
                                 std::function<std::shared_ptr<const Snapshot>()> make_snapshot) {
  const CallPlace place = history_.place_at(ordinal, known);
  shared_.checker.add(bytes, [self = shared_from_this(), known, place, make = std::move(make_snapshot)] {
    std::shared_ptr<const Snapshot> snapshot;
    Inspection inspection{Inspection::Outcome::unchecked, "it was interrupted"};
    try {
      snapshot = make();
      inspection = inspect_call(*snapshot);
    } catch (const std::exception& error) {
      inspection.detail = fmt::format("its check failed: {}", error.what());
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): it stays unchecked
    }
    const std::lock_guard lock(self->mutex_);
    self->results_.record(known, place, snapshot, inspection);
  });
}

void WatchedProcess::fail(const watcher::Report& report, Incident incident) {
  const std::lock_guard lock(mutex_);
  const bool computes = report.kind == watcher::Report::Kind::outcome;
  const KnownKind* known = computes ? history_.known_at(report.ordinal) : nullptr;
  incident.call = known != nullptr ? history_.place_at(report.ordinal, *known)
                                   : history_.place_of({report.ordinal, report.source, incident.subject});
  if (!incident.subject->breach.empty()) note_breach(incident.subject, *incident.call);
  if (report.gpu_error != 0)
    unfinished_.add_after_fault(known != nullptr ? &trace().entry(report.ordinal) : nullptr, incident);
  if (incident.failure && (report.gpu_error == 0 || !shared_.options.checks))
    failed_.add(report.thread, std::move(incident), known);
}

void WatchedProcess::follow_calls(bool process_ended) {
  const std::lock_guard lock(mutex_);
  if (since_end_) return;
  if (process_ended || shared_.checker.has_room()) {
    dumps_.drain(history_,
                 [&](uint64_t ordinal, const KnownKind& known, const std::shared_ptr<SharedMemory>& copy) {
                   check_later(known, ordinal, copy->bytes(), [kind = known.kind, ordinal, copy] {
                     return std::make_shared<Snapshot>(kept_snapshot(*kind, ordinal, copy));
                   });
                 });
  }
  reader_.read(process_ended);
  if (!process_ended) return;
  since_end_.emplace();
  // A sweep may start thousands of processes, so each gives back its descriptors and memory.
  history_.memory->close_path();
  dumps_ = {};
  schedule_.drop_snapshots();
  plans_.clear();
}

std::optional<Incident> WatchedProcess::fault_incident(const Ending& ending, bool ended_with_program) {
  const std::string error = ran_into_gpu_error()                         ? gpu_error_text(trace().gpu_error)
                            : unfinished_.empty() || !ended_with_program ? ""
                                                                         : ending.gpu_fault;
  if (error.empty()) return {};
  Incident incident = unfinished_.fault(error);
  incident.unseen_work = has_unfollowed_work();
  if (const auto& last = reader_.summary().last_finished; last.kind)
    incident.previous = history_.place_of(last);
  return incident;
}

std::vector<Incident> WatchedProcess::incidents(const Ending& ending, Strings& notes) {
  const std::lock_guard lock(mutex_);
  if (ending.is_over) reader_.end_runs();
  const TraceReader::Summary& summary = reader_.summary();
  // A worker that was killed long before the end has nothing to do with the program's final error.
  const bool ended_with_program =
      since_end_ && since_end_->seconds() - ending.since.seconds() < kLauncherExitSeconds;
  const std::optional<Incident> fault = fault_incident(ending, ended_with_program);
  // The process's own end counts, where it is known.
  Ending own = ending;
  own.failed = !ending.interrupted && (trace().has_exited ? trace().exit_status != 0 : ending.failed);
  FailedCalls::Sorted failed = failed_.sorted(own, ended_with_program, trace().calls);
  for (Incident& incident : failed.survived) incident.survived = true;

  std::vector<Incident> found;
  const auto add = [&](const std::vector<Incident>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  // Bad labels or lengths explain a fault, unless that came before them.
  const bool breach_came_first =
      breach_ && (!fault || !fault->call || breach_->call->ordinal <= fault->call->ordinal);
  if (breach_came_first && !(fault && fault->kind == Incident::Kind::earlier_fault))
    found.push_back(*breach_);
  if (fault) found.push_back(*fault);
  add(failed.fatal);
  if (!fault && ended_with_program)
    add(unfinished_.crashes(ending, !trace().has_exited,
                            ending.interrupted && summary.seconds_stalled > kSecondsOfAHang));
  add(results_.wrong());
  if (breach_ && !breach_came_first) found.push_back(*breach_);
  for (Incident& origin : summary.non_finite.origins(ending, notes)) {
    const auto is_same = [&](const Incident& other) {
      return other.kind == origin.kind && other.subject &&
             other.subject->identity == origin.subject->identity;
    };
    origin.unseen_work |= summary.first_unscanned && *summary.first_unscanned < origin.call->ordinal;
    if (std::ranges::none_of(found, is_same)) found.push_back(std::move(origin));
  }
  add(failed.survived);
  add(results_.imprecise());
  for (const auto& [refusal, count] : failed.refusals)
    notes.push_back(fmt::format("The program went on after {} of {}.", counted(count, "refusal"), refusal));
  return found;
}

void WatchedProcess::add_coverage(Coverage& coverage) {
  const std::lock_guard lock(mutex_);
  coverage.seen += static_cast<int64_t>(trace().calls) - reader_.summary().warm_ups;
  coverage.scanned += reader_.summary().scanned;
  coverage.nearest = std::max(coverage.nearest, results_.nearest());
  schedule_.add_coverage(coverage);
  for (const auto& [policy, known] : history_.kinds) {
    if (known.distinct->stage == DistinctCall::Stage::checked && known.kind->c)
      coverage.checked_ops.insert(known.kind->c->op());
  }
}

void WatchedProcess::give_calls_to_importer(bool ended_badly) {
  const std::lock_guard lock(mutex_);
  for (const auto& [policy, known] : history_.kinds)
    shared_.import_calls(*known.kind, known.place, {.repeats = known.calls});
  const bool any_failed = failed_.import_pending();
  const KnownKind* last = history_.known_at(trace().calls);
  if (ended_badly && !any_failed && last != nullptr && !ended_at_a_graph())
    shared_.import_calls(*last->kind, last->place,
                         {.last_before_crash = true, .gpu = last->kind->gpu, .repeats = 0});
}

}  // namespace dnnrepro
