#pragma once

#include <unordered_map>

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/host_waits.hpp"
#include "explain/evidence/pace.hpp"
#include "explain/evidence/time_account.hpp"

namespace dnnrepro {

// Adds up what one process's cuDNN calls cost it, in bounded memory.
class TimeLedger {
 public:
  // Each call that the program makes or records, for the host's time.
  void see_call(const KnownKind& known, const watcher::Entry& entry);
  // Each call that the GPU finishes. `nanoseconds` is 0 if it was too short to time.
  void see_gpu_time(const KnownKind& known, uint32_t source, unsigned nanoseconds);
  // Now and then, while the process lives.
  void look_at_memory(int process);
  void close() { ended_ = watcher::nanoseconds(); }

  TimeAccount account(const CallHistory& history) const;

 private:
  // The calls of one layer, whatever their sizes: one line and module, and one CallKind::layer.
  struct Layer {
    uint32_t source = 0;
    std::string op{};
    HostTime planning{};
    HostTime tuning{};
    HostTime first{};                        // of its first plan, which no change would save
    std::map<std::string, int64_t> sizes{};  // of its latest plan
    std::map<std::string, int64_t> changes{};
  };
  // One thread's calls in a row that compute the same.
  struct Run {
    size_t task = 0;
    size_t identity = 0;
    uint64_t counted_until = 0;
    Layer* layer = nullptr;
    bool is_first = false;  // it is its layer's first plan
    HostTime set_up{};      // before its first call, and counted as planning until it proves to be a search
  };
  struct Timed {
    KnownKind known;
    uint32_t source = 0;
    int64_t calls = 0;
    unsigned least_nanoseconds = 0;
    Pace pace{};
  };

  uint32_t source_for(const CallKind& kind, uint32_t own);
  Layer& layer_of(const CallKind& kind, uint32_t source);
  double claim_host_time(uint64_t nanoseconds, uint64_t until);
  void see_new_plan(const CallKind& kind, const watcher::Entry& entry, Run& run);
  void see_other_engine(const watcher::Entry& entry, Run& run);

  uint64_t began_ = 0;
  uint64_t last_call_ = 0;
  uint64_t ended_ = 0;
  uint64_t claimed_until_ = 0;
  uint64_t gpu_nanoseconds_ = 0;
  std::pair<uint64_t, uint64_t> context_and_stream_;  // of the last call
  int64_t stream_changes_ = 0;
  HostWaits waits_;
  std::unordered_map<size_t, uint32_t> forward_sources_;  // by workload
  std::map<size_t, Layer> layers_;
  std::map<uint32_t, Run> runs_;             // by thread
  std::unordered_map<size_t, Timed> timed_;  // by identity
  double forgotten_gpu_seconds_ = 0;
  double launch_seconds_ = 0;
  int64_t plans_ = 0;
  double planning_seconds_ = 0;
  std::vector<TimeAccount::Moment> moments_;
  double seconds_between_moments_ = 0.05;
};

}  // namespace dnnrepro
