#include "explain/evidence/unfinished_calls.hpp"

namespace dnnrepro {

void UnfinishedCalls::add(Incident::Kind kind, Incident incident) {
  incident.kind = kind;
  if (incident.kind != Incident::Kind::earlier_fault || calls_.empty()) calls_.push_back(std::move(incident));
}

void UnfinishedCalls::add_after_fault(const watcher::Entry* entry, Incident incident) {
  const bool begun = entry != nullptr && latest(entry->progress.begun) == incident.call->ordinal;
  incident.kind = begun ? Incident::Kind::faulted : Incident::Kind::earlier_fault;
  if (!first_after_fault_) first_after_fault_ = std::move(incident);
}

// A GPU reports a fault late, and to whichever call comes next. The marks that the watcher's kernels leave
// show whether any of cuDNN's were running.
Incident UnfinishedCalls::fault(const std::string& gpu_error) const {
  const auto running = std::ranges::find(calls_, Incident::Kind::faulted, &Incident::kind);
  const auto& reported = first_after_fault_;
  Incident incident = reported && reported->kind == Incident::Kind::faulted ? *reported
                      : running != calls_.end()                             ? *running
                      : reported && (empty() || reported->call->ordinal <= calls_[0].call->ordinal)
                          ? *reported
                      : !empty() ? calls_[0]
                                 : Incident{Incident::Kind::earlier_fault};
  // cuDNN's kernels hold no assertions.
  if (incident.kind != Incident::Kind::faulted || gpu_error == kDeviceAssert)
    incident.kind = Incident::Kind::earlier_fault;
  incident.gpu_error = gpu_error;
  return incident;
}

std::vector<Incident> UnfinishedCalls::crashes(const Ending& ending, bool died, bool hung) const {
  std::vector<Incident> found;
  for (Incident incident : calls_) {
    const bool crashed =
        incident.kind == Incident::Kind::crashed && died && ending.is_over && !ending.interrupted;
    if (!crashed && !(hung && incident.kind != Incident::Kind::earlier_fault)) continue;
    incident.kind = Incident::Kind::crashed;
    // When one rank raises an exception, its launcher kills the others wherever they are.
    incident.tentative = !hung && ending.failed && !ending.exception.empty();
    incident.detail =
        hung ? "had not come back when the program was stopped" : "was under way when the process ended";
    found.push_back(std::move(incident));
  }
  return found;
}

}  // namespace dnnrepro
