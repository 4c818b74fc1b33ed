#pragma once

#include <cstring>

#include "explain/evidence/call_history.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// The host memory, one buffer for each of a process's CUDA contexts, into which the GPU copies the tensors of
// a call whose outputs turned non-finite.
class DumpBuffers {
 public:
  // Names a buffer in the policy, if the budget has room for this kind's tensors.
  void offer(const CallKind& kind, SharedState& shared, watcher::Policy& policy) {
    const int64_t bytes = static_cast<int64_t>(watcher::kDumpHeaderBytes) + bytes_of(kind);
    if (kind.regions.empty() || bytes > static_cast<int64_t>(watcher::kMaxDumpBytes)) return;
    Buffer& buffer = buffers_[kind.call.arguments["context"].integer()];
    if (buffer.memory == nullptr) {
      buffer.memory = SharedMemory::make(watcher::kMaxDumpBytes);
      if (buffer.memory == nullptr) return;
      buffer.header().turn = 1;
    }
    if (bytes > buffer.reserved) {
      const Reservation reservation = shared.reserve_dump(bytes - buffer.reserved);
      if (reservation == nullptr) return;
      buffer.reservations.push_back(reservation);
      buffer.reserved = bytes;
    }
    policy.dump_bytes = bytes;
    policy.dump_path = buffer.memory->path();
  }

  // Gives a copy of each full buffer to `take(ordinal, known, copy)`, and lets the GPU fill it again.
  template <class Take>
  void drain(CallHistory& history, Take take) {
    for (const auto& [context, buffer] : buffers_) {
      const uint64_t ordinal = buffer.memory != nullptr ? latest(buffer.header().ordinal) : 0;
      if (ordinal == 0) continue;
      const KnownKind* known = history.known_at(ordinal);
      if (const auto copy =
              known && !known->distinct->is_wrong ? SharedMemory::make(bytes_of(*known->kind)) : nullptr) {
        copy->close_path();
        std::memcpy(copy->data(), buffer.memory->data() + watcher::kDumpHeaderBytes, copy->bytes());
        take(ordinal, *known, copy);
      }
      buffer.header().ordinal = 0;
      __atomic_add_fetch(&buffer.header().turn, 1, __ATOMIC_RELEASE);
    }
  }

 private:
  struct Buffer {
    std::shared_ptr<SharedMemory> memory;
    int64_t reserved = 0;
    std::vector<Reservation> reservations{};
    watcher::DumpBuffer& header() const { return *reinterpret_cast<watcher::DumpBuffer*>(memory->data()); }
  };

  static int64_t bytes_of(const CallKind& kind) {
    int64_t bytes = 0;
    for (const watcher::Region& region : kind.regions) bytes += static_cast<int64_t>(region.kept_bytes());
    return bytes;
  }

  std::map<int64_t, Buffer> buffers_;
};

}  // namespace dnnrepro
