#pragma once

#include <chrono>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "explain/preload/channel.hpp"
#include "explain/preload/gpu.hpp"
#include "explain/preload/log_switch.hpp"

namespace dnnrepro::watcher {

class SourceFinder;

// cuDNN cannot be asked what a variant pack holds, so that is noted as it is set.
struct VariantPack {
  std::vector<int64_t> ids;
  std::vector<void*> pointers;
  bool overrides_shapes = false;
};

// A policy, and what has happened since dnnrepro gave it.
struct CachedPolicy {
  Policy policy;
  uint64_t values_hash = 0;
  std::atomic<uint64_t> calls{};
};

// It is never destroyed, since a program may call cuDNN until its last moment. A forked child is a new
// process to dnnrepro and gets a new one, so all that changes belongs here, and not in a static variable.
struct ProcessState {
  std::mutex mutex;                     // for the containers; never held while waiting for the GPU
  std::map<const void*, Cudnn> cudnns;  // by dlopen's handle
  std::list<Gpu> gpus;
  std::unordered_map<const void*, VariantPack> packs;
  std::unordered_map<const void*, uint64_t> plans;  // numbered, since a new plan may get an old one's address
  uint64_t plans_seen = 0;
  std::unordered_map<uint64_t, std::shared_ptr<CachedPolicy>> policies;  // by a hash of the description
  uint64_t newest_policy = 0;
  LogSwitch log;

  Channel keepalive;  // stays open, so that dnnrepro can tell when the process has ended
  std::array<char, 64> trace_path{};
  TraceBuffer* trace = nullptr;
  std::atomic<bool> detached{};  // dnnrepro is gone, and the program goes on alone
  std::atomic<Driver*> loaded_driver{};
  std::atomic<uint32_t> threads{};
  std::atomic<SourceFinder*> source_finder{};

  // Null if it is not to be watched. The first one opens the keepalive.
  const Cudnn* cudnn_in(const char* file);
  const Driver* driver();  // null until the program has loaded it
};

struct ThreadState {
  uint32_t number = 0;
  bool inside_cudnn = false;
  bool may_take_python_lock = false;
  std::chrono::steady_clock::time_point python_is_busy_until{};
  std::map<std::pair<const void*, const void*>, Target> targets;  // by function and caller
  Channel channel;
  uint64_t last_description = 0;  // its hash
  const void* unfinalized_graph = nullptr;
  std::string latest_rnn;    // the description of the call that set it up
  std::string unread_error;  // a message that the watcher took from cuDNN, kept for the program
};

// Takes no lock, since a forked child would inherit one that another thread held.
template <class T, class... Arguments>
T& get_or_create(std::atomic<T*>& slot, Arguments... arguments) {
  T* existing = slot;
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<T>(arguments...);
  return slot.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

ProcessState& this_process();
ThreadState& this_thread();

}  // namespace dnnrepro::watcher
