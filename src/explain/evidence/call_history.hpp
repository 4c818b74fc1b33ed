#pragma once

#include "explain/evidence/distinct_call.hpp"
#include "explain/evidence/incident.hpp"

namespace dnnrepro {

inline constexpr size_t kMaxThreads = 1024;  // of one process, whose latest calls are remembered

// Reads a word that the GPU writes.
inline watcher::Word latest(const watcher::Word& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

// A process's latest calls, by their ordinals: the kind of each, and the line of Python that made it.
struct CallHistory {
  struct Seen {
    uint64_t ordinal = 0;
    uint32_t source = 0;
    std::shared_ptr<const CallKind> kind{};
  };

  const int process;
  const std::optional<std::string> visible_devices;
  const std::shared_ptr<SharedMemory> memory;
  std::map<uint64_t, KnownKind> kinds{};  // by their policy's ID
  std::map<uint32_t, Strings> sources{};

  watcher::TraceBuffer& trace() const { return *reinterpret_cast<watcher::TraceBuffer*>(memory->data()); }
  // Null if the call, or its kind, is too old to be remembered.
  KnownKind* known_at(uint64_t ordinal);
  // The latest earlier call of the same case that was given one of these addresses.
  std::optional<uint64_t> linked_call(const CallKind& kind, uint64_t ordinal, std::span<const uint64_t> links,
                                      bool forward_only);
  CallPlace place_of(const Seen& call, std::span<const uint64_t> links = {});
  CallPlace place_at(uint64_t ordinal, const KnownKind& known);
};

}  // namespace dnnrepro
