// What a watched process's record comes to, once it has ended.
#include "explain/evidence/process.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

constexpr double kSecondsOfAHang = 10;
constexpr double kLauncherExitSeconds = 60;  // for a launcher, after one of its processes has died

}  // namespace

// A worker that was killed long before the end has nothing to do with the program's last words.
bool WatchedProcess::ended_with(const Ending& ending) const {
  return since_end_ && since_end_->seconds() - ending.since.seconds() < kLauncherExitSeconds;
}

// A GPU reports a fault late, and to whichever call comes next. The marks that the watcher's kernels leave
// show whether any of cuDNN's were running.
std::optional<Incident> WatchedProcess::fault_incident(const Ending& ending) {
  const std::string error = trace().gpu_error != 0                       ? gpu_error_text(trace().gpu_error)
                            : unfinished_.empty() || !ended_with(ending) ? ""
                                                                         : ending.gpu_fault;
  if (error.empty()) return {};
  const auto running = std::ranges::find(unfinished_, Incident::Kind::faulted, &Incident::kind);
  const bool seen_at_once = first_after_fault_ && first_after_fault_->kind == Incident::Kind::faulted;
  Incident incident = seen_at_once                   ? *first_after_fault_
                      : running != unfinished_.end() ? *running
                      : first_after_fault_ && (unfinished_.empty() || first_after_fault_->call->ordinal <=
                                                                          unfinished_[0].call->ordinal)
                          ? *first_after_fault_
                      : !unfinished_.empty() ? unfinished_[0]
                                             : Incident{Incident::Kind::earlier_fault};
  // cuDNN's kernels hold no assertions.
  if (incident.kind != Incident::Kind::faulted || error == kDeviceAssert)
    incident.kind = Incident::Kind::earlier_fault;
  incident.gpu_error = error;
  incident.unseen_work = has_unfollowed_work_;
  if (last_sound_.kind != nullptr) incident.previous = place_of(last_sound_);
  return incident;
}

std::vector<Incident> WatchedProcess::incidents(const Ending& ending, Strings& notes) {
  const std::lock_guard lock(mutex_);
  std::vector<Incident> found;
  std::vector<Incident> survived = survived_;
  std::map<std::string, int64_t> refusals = refusals_survived_;
  const std::optional<Incident> fault = fault_incident(ending);
  // Bad labels or lengths explain a fault, unless that came before them.
  const bool breach_came_first =
      breach_ && (!fault || !fault->call || breach_->call->ordinal <= fault->call->ordinal);
  if (breach_came_first && !(fault && fault->kind == Incident::Kind::earlier_fault))
    found.push_back(*breach_);
  if (fault) found.push_back(*fault);

  for (const auto& [number, thread] : threads_) {
    if (ending.is_over && thread.last) thread.last->distinct->end_run();
    if (!thread.failed || !ending.is_over) continue;
    const Incident& failed = thread.failed->incident;
    // Other threads may go on for a moment. Without the program's word for it, none must have.
    const bool came_last = failed.call->ordinal >= trace().calls;
    const bool is_named = is_refusal(failed.failure->status) ? ending.blames_cudnn : ending.blames_gpu;
    if (ending.failed && ended_with(ending) && (ending.exception.empty() ? came_last : is_named)) {
      found.push_back(failed);
    } else if (is_refusal(failed.failure->status)) {
      ++refusals[fmt::format("{} with {}", failed.failure->call, failed.failure->status)];
    } else {
      survived.push_back(failed);
    }
  }
  const bool hung = ending.interrupted && seconds_stalled_ > kSecondsOfAHang;
  for (Incident incident : fault || !ended_with(ending) ? std::vector<Incident>() : unfinished_) {
    const bool crashed =
        incident.kind == Incident::Kind::crashed && ending.failed && ending.exception.empty();
    if (!crashed && !(hung && incident.kind != Incident::Kind::earlier_fault)) continue;
    incident.kind = Incident::Kind::crashed;
    incident.detail =
        hung ? "had not come back when the program was stopped" : "was under way when the process ended";
    found.push_back(std::move(incident));
  }

  for (const Failed& wrong : wrong_) {
    if (wrong.known.distinct->in_use) found.push_back(wrong.incident);
  }
  if (breach_ && !breach_came_first) found.push_back(*breach_);
  for (Incident& origin : trail_.origins(ending, notes)) {
    const auto is_it = [&](const Incident& other) {
      return other.kind == origin.kind && other.subject &&
             other.subject->identity == origin.subject->identity;
    };
    origin.unseen_work = origin.unseen_work || (first_unscanned_ && *first_unscanned_ < origin.call->ordinal);
    if (std::ranges::none_of(found, is_it)) found.push_back(std::move(origin));
  }
  for (Incident& incident : survived) {
    incident.survived = true;
    found.push_back(std::move(incident));
  }
  for (const Failed& imprecise : imprecise_) {
    if (imprecise.known.distinct->in_use) found.push_back(imprecise.incident);
  }
  for (const auto& [refusal, count] : refusals)
    notes.push_back(fmt::format("The program went on after {} of {}.", counted(count, "refusal"), refusal));
  return found;
}

void WatchedProcess::add_coverage(Coverage& coverage) {
  const std::lock_guard lock(mutex_);
  coverage.seen += static_cast<int64_t>(trace().calls) - warm_ups_;
  coverage.scanned += scanned_;
  coverage.nearest = std::max(coverage.nearest, nearest_);
  for (const auto& [identity, distinct] : distinct_) {
    ++(distinct->stage == DistinctCall::Stage::checked ? coverage.checked
                                                       : coverage.unchecked[distinct->unchecked_because]);
    coverage.imprecise += distinct->is_imprecise ? 1 : 0;
  }
}

void WatchedProcess::give_calls_to_importer(bool ended_badly) {
  const std::lock_guard lock(mutex_);
  bool any_failed = false;
  for (const auto& [policy, known] : kinds_) fold(known, {.repeats = known.calls});
  for (auto& [number, thread] : threads_) {
    any_failed = any_failed || thread.failed;
    if (thread.failed) survive(thread, nullptr);
  }
  const KnownKind* last = known_at(trace().calls);
  if (ended_badly && !any_failed && last != nullptr && !ended_at_a_graph())
    fold(*last, {.last_before_crash = true, .gpu = last->kind->gpu, .repeats = 0});
}

}  // namespace dnnrepro
