#pragma once

#include <span>

#include "explain/evidence/distinct_call.hpp"
#include "explain/evidence/incident.hpp"

namespace dnnrepro {

inline constexpr size_t kMaxThreads = 1024;  // of one process, whose latest calls are remembered

// Reads a word that the GPU writes.
inline watcher::Word latest(const watcher::Word& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

struct SourceLine {
  std::string line{};     // "train.py:20"
  std::string through{};  // see CallPlace
  std::string module{};
};

// A process's latest calls, by their ordinals: the kind of each, and the line of Python that made it.
struct CallHistory {
  struct Seen {
    uint64_t ordinal = 0;
    uint32_t source = 0;
    std::shared_ptr<const CallKind> kind{};
    int64_t step = 0;
    uint64_t sequence = 0;
  };

  const int process;
  const std::shared_ptr<SharedMemory> memory;
  std::optional<std::string> visible_devices{};
  std::optional<int64_t> rank{};
  std::map<uint64_t, KnownKind> kinds{};          // by their ID
  std::map<uint64_t, KnownKind> lately_called{};  // since a sample was last chosen
  std::map<uint32_t, SourceLine> sources{};
  uint64_t sequence = 0;                       // of the latest call that was read
  std::map<uint64_t, int64_t> module_steps{};  // by source and op
  std::vector<int64_t> steps{};                // of the calls in the ring

  watcher::TraceBuffer& trace() const { return memory->as<watcher::TraceBuffer>(); }

  // Null if the call, or its kind, is too old to be remembered.
  KnownKind* known_at(uint64_t ordinal);
  // The latest earlier call of the same case that was given one of these addresses.
  std::optional<uint64_t> linked_call(const CallKind& kind, uint64_t ordinal, std::span<const uint64_t> links,
                                      bool forward_only);
  int64_t& steps_of(uint32_t source, const KnownKind& known);
  // For each call in the ring, in order.
  Seen count_call(uint64_t ordinal, const KnownKind& known);

  // The line and the step, which for a backward call are those of its forward call.
  std::pair<uint32_t, int64_t> source_of(const Seen& call, std::span<const uint64_t> links);
  CallPlace place_of(const Seen& call);
  CallPlace place_at(uint64_t ordinal, const KnownKind& known);
};

}  // namespace dnnrepro
