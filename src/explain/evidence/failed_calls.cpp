#include "explain/evidence/failed_calls.hpp"

#include "model/case/status.hpp"

namespace dnnrepro {

void FailedCalls::Sorted::add_survived(const Incident& incident, size_t most) {
  if (is_refusal(incident.failure->status)) {
    if (refusals.size() < most)
      ++refusals[fmt::format("{} with {}", incident.failure->call, incident.failure->status)];
  } else if (survived.size() < most) {
    survived.push_back(incident);
  }
}

void FailedCalls::add(uint32_t thread, Incident incident, const KnownKind* known) {
  if (pending_.contains(thread)) survive(thread, incident.subject.get());
  pending_.emplace(thread, Pending{std::move(incident),
                                   known != nullptr ? known->place : ++shared_.kinds_seen, known != nullptr});
}

void FailedCalls::see_call(uint32_t thread, uint64_t ordinal, const CallKind& kind) {
  if (!pending_.contains(thread)) return;
  // A call that computes nothing has the ordinal of the next one that does.
  const Pending& failed = pending_.at(thread);
  if (ordinal >= failed.incident.call->ordinal + (failed.computes ? 1 : 0)) survive(thread, &kind);
}

void FailedCalls::survive(uint32_t thread, const CallKind* next) {
  constexpr size_t kMaxSurvived = 4;
  const auto [incident, place, computes] = std::move(pending_.extract(thread).mapped());
  const bool retried = next != nullptr && next->is_other_engine_for(*incident.subject);
  shared_.import_calls(*incident.subject, place,
                       {.failure = incident.failure,
                        .retried = retried,
                        .gpu = incident.call->gpu,
                        .repeats = computes ? 0 : 1});
  if (!retried) earlier_.add_survived(incident, kMaxSurvived);
}

FailedCalls::Sorted FailedCalls::sorted(const Ending& ending, bool ended_with_program,
                                        uint64_t last_call) const {
  Sorted all = earlier_;
  if (!ending.is_over) return all;
  for (const auto& [thread, pending] : pending_) {
    const Incident& failed = pending.incident;
    // Other threads may go on for a moment. So unless an exception names cuDNN or the GPU, only the process's
    // very last call counts as fatal.
    const bool came_last = failed.call->ordinal >= last_call;
    const bool is_named = is_refusal(failed.failure->status) ? ending.blames_cudnn : ending.blames_gpu;
    if (ending.failed && ended_with_program && (ending.exception.empty() ? came_last : is_named)) {
      all.fatal.push_back(failed);
    } else {
      all.add_survived(failed, SIZE_MAX);
    }
  }
  return all;
}

bool FailedCalls::import_pending() {
  const bool any = !pending_.empty();
  while (!pending_.empty()) survive(pending_.begin()->first, nullptr);
  return any;
}

}  // namespace dnnrepro
