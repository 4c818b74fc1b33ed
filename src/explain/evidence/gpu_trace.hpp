#pragma once

#include <cstring>

#include "base/memory.hpp"
#include "explain/evidence/call_history.hpp"

namespace dnnrepro {

// What the watcher's kernels write for one CUDA context: a ring with each call that a graph has replayed, and
// two buffers with tensors.
class GpuTrace {
 public:
  explicit GpuTrace(std::shared_ptr<SharedMemory> memory) : memory_(std::move(memory)) {}

  // Replays are numbered from 1, and the numbers wrap round.
  unsigned next = 1;
  unsigned finished = 1;  // all before this one were over when the process was last looked at

  watcher::Progress& slot(unsigned replay) const {
    return memory_->as<watcher::GpuTrace>().replays[replay % watcher::kReplaySlots];
  }
  bool holds(unsigned replay) const {
    return laps_ahead(replay) == 0 && latest(slot(replay).end.scanned) != 0;
  }
  // It has ended, or the ring has gone on too far to wait for it.
  bool is_over(unsigned replay) const {
    return holds(replay) || laps_ahead(replay) > 0 || holds(replay + watcher::kReplaySlots / 2);
  }

  void note_progress() {
    for (const unsigned first = finished; finished - first < watcher::kReplaySlots && is_over(finished);)
      ++finished;
  }

  // A copy of this call's tensors if the GPU kept them, after which it may fill that buffer again.
  std::shared_ptr<SharedMemory> take_kept(const watcher::Progress::End& call) const {
    for (watcher::Kept* kept : buffers()) {
      if (latest(kept->ordinal) != call.scanned || kept->replays != call.replays) continue;
      uint64_t bytes = watcher::kKeptHeaderBytes;
      for (const watcher::Kept::Piece& piece : kept->pieces)
        bytes = std::max<uint64_t>(bytes, piece.start + piece.bytes);
      std::shared_ptr<SharedMemory> copy =
          bytes <= room() ? SharedMemory::make(static_cast<int64_t>(bytes)) : nullptr;
      if (copy != nullptr) {
        prefault(copy->data(), bytes);
        std::memcpy(copy->data(), kept, bytes);
      }
      release(*kept);
      return copy;
    }
    return nullptr;
  }

  // For when a call was passed over, whose tensors would otherwise stay for ever.
  void release_buffers() const {
    for (watcher::Kept* kept : buffers()) {
      if (latest(kept->ordinal) != 0) release(*kept);
    }
  }

 private:
  int laps_ahead(unsigned replay) const {
    const watcher::Progress::End& end = slot(replay).end;
    const unsigned held = __atomic_load_n(&end.replays, __ATOMIC_ACQUIRE);
    return latest(end.scanned) == 0 ? -1 : static_cast<int>(held - replay);
  }

  uint64_t room() const { return (memory_->bytes() - sizeof(watcher::GpuTrace)) / 2; }

  std::vector<watcher::Kept*> buffers() const {
    if (room() == 0) return {};
    std::byte* first = memory_->data() + sizeof(watcher::GpuTrace);
    return {reinterpret_cast<watcher::Kept*>(first), reinterpret_cast<watcher::Kept*>(first + room())};
  }

  static void release(watcher::Kept& kept) {
    std::ranges::fill(kept.pieces, watcher::Kept::Piece{});
    kept.ordinal = 0;
    __atomic_add_fetch(&kept.turn, 1, __ATOMIC_RELEASE);
  }

  std::shared_ptr<SharedMemory> memory_;
};

}  // namespace dnnrepro
