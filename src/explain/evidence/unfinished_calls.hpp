#pragma once

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/ending.hpp"

namespace dnnrepro {

// The calls that the GPU never finished, because it faulted or because the process crashed or hung.
class UnfinishedCalls {
 public:
  // `kind` says how far it got: crashed on the host, faulted on the GPU, or never begun there.
  void add(Incident::Kind kind, Incident incident);
  // For a call that returned after the GPU had faulted. Only the first counts.
  void add_after_fault(const watcher::Entry* entry, Incident incident);

  bool empty() const { return calls_.empty(); }
  // Which call, if any, was running when the GPU faulted with this error.
  Incident fault(const std::string& gpu_error) const;
  std::vector<Incident> crashes(const Ending& ending, bool died, bool hung) const;

 private:
  std::vector<Incident> calls_;
  std::optional<Incident> first_after_fault_;
};

}  // namespace dnnrepro
