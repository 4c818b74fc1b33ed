#pragma once

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/ending.hpp"

namespace dnnrepro {

// The calls that the GPU never finished, because it faulted or because the process crashed or hung.
class UnfinishedCalls {
 public:
  // The inputs of the call that a thread is in; null once it has returned.
  void set_under_way(uint32_t thread, const std::shared_ptr<const Snapshot>& snapshot);
  void add(const watcher::Entry& entry, Incident incident);
  // For a call that returned after the GPU had faulted. Only the first counts.
  void add_after_fault(const watcher::Entry* entry, Incident incident);

  bool empty() const { return calls_.empty(); }
  // Which call, if any, was running when the GPU faulted with this error.
  Incident fault(const std::string& gpu_error) const;
  std::vector<Incident> crashes(const Ending& ending, bool died, bool hung) const;

 private:
  std::map<uint32_t, std::shared_ptr<const Snapshot>> under_way_;
  std::vector<Incident> calls_;
  std::optional<Incident> first_after_fault_;
};

}  // namespace dnnrepro
