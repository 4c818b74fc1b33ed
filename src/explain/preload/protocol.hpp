#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "explain/preload/scan.hpp"

// What the watcher, inside a program, tells dnnrepro. Both come from one build. The watcher writes to shared
// memory and goes on; dnnrepro reads that when it can, and answers only by leaving advice there.
namespace dnnrepro::watcher {

inline constexpr const char* kSocketVariable = "DNNREPRO_WATCH";  // names a socket in the abstract namespace
inline constexpr const char* kOptionsVariable = "DNNREPRO_WATCH_OPTIONS";

// Launchers name a process's rank by these, from the second on: torchrun, Slurm and Open MPI.
inline constexpr std::array kReportedVariables{"CUDA_VISIBLE_DEVICES", "RANK", "SLURM_PROCID",
                                               "OMPI_COMM_WORLD_RANK"};

// In kOptionsVariable, as numbers in this order.
struct Options {
  uint64_t checks;  // else nothing is scanned, and the watcher waits rather than drop a report
  uint64_t keep_log;
  uint64_t copy_bytes;  // that copies of tensors may take until dnnrepro is done with them
  uint64_t kept_bytes;  // past this, a call is kept in slices if it can be
  // Each call in this range is copied if it has this task. The task 0 stands for calls that come in pairs.
  uint64_t save_task;
  uint64_t save_from;
  uint64_t save_before;
};
using OptionNumbers = std::array<uint64_t, sizeof(Options) / sizeof(uint64_t)>;

inline constexpr int kUnknownNote =
    -1;  // in place of the numerical notes of an engine that will not give them

inline constexpr size_t kMaxLinks = 6;
inline constexpr size_t kRingEntries = 32768;  // CUDA queues about 1,000 kernels in a stream
inline constexpr size_t kMaxKinds = 4096;      // older ones expire, and are reported again
// A layer whose sizes keep changing must not hold up the program, or the checks of the other layers.
inline constexpr int kSizesOfALayer = 8;
inline constexpr size_t kMailboxBytes = 8 << 20;
inline constexpr size_t kLargestPage = 64 << 10;

// The CUDA errors that leave a context unusable, as cuda.h says of each. Older headers lack some of the
// names.
inline constexpr std::array kFatalCudaErrors{214, 220, 226, 700, 702, 710, 714, 715,
                                             716, 717, 718, 719, 721, 810, 911};

// All processes share this clock.
inline uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A description holds no real address, so that equal calls have equal descriptions. A symbolic address is the
// pointer's number among the call's, plus its distance from 16-byte alignment.
inline constexpr int kPointerShift = 44;
inline uint64_t symbolic_address(size_t pointer, uint64_t real) {
  return (pointer + 1) << kPointerShift | real % 16;
}
inline size_t pointer_number(uint64_t symbolic) { return (symbolic >> kPointerShift) - 1; }

struct Pointers {
  std::vector<uint64_t> addresses{};

  uint64_t real(uint64_t symbolic) const {
    const size_t pointer = pointer_number(symbolic);
    return pointer < addresses.size()
               ? addresses[pointer] + (symbolic - symbolic_address(pointer, addresses[pointer]))
               : 0;
  }
};

// Where a kind of call has its tensors. The regions' addresses are symbolic.
struct Operands {
  unsigned samples = 0;  // see Scan
  unsigned groups = 0;
  std::array<uint64_t, kMaxLinks>
      links{};                    // addresses to note, by which a backward call finds its forward one
  std::vector<Region> regions{};  // the outputs first; none if they cannot be read

  bool can_be_scanned() const { return regions.size() <= kMaxRegions; }
};

// The host's time, in nanoseconds.
struct HostTimes {
  uint64_t began;
  uint64_t in_call;
  uint64_t setting_up;  // since the thread's last call: describing graphs, choosing engines, building plans
  uint64_t in_heuristics;  // a part of that
};

// One call in the trace buffer's ring.
struct Entry {
  enum class Stage : uint8_t { entered, awaiting_scan, in_graph, over };
  std::atomic<uint64_t> ordinal;  // written last
  std::atomic<Stage> stage;
  std::atomic<uint8_t> copies;  // parcels with its tensors that have been sent
  bool was_queued;              // behind the call before it, which the GPU had yet to finish
  uint32_t thread;
  uint32_t source;  // a line of Python, by the number under which it was reported; 0 for none
  uint64_t kind;
  uint64_t stream;
  std::array<uint64_t, kMaxLinks> links;
  HostTimes times;
  Progress progress;

  bool is_on_gpu() const {
    return stage == Stage::awaiting_scan &&
           __atomic_load_n(&progress.end.scanned, __ATOMIC_ACQUIRE) != ordinal;
  }
};

// CUDA pins whole pages. This is not alignas, since a mapping starts only at a page of this machine's size.
template <class Content>
struct WholePages : Content {
  std::array<char, kLargestPage - sizeof(Content) % kLargestPage> padding;
};

// Memory that one process shares with dnnrepro. It outlasts the process, however that ends.
struct PinnedTrace {
  // Set by dnnrepro:
  std::atomic<bool> is_abandoned;
  std::atomic<bool> wants_samples;
  std::atomic<bool> wants_kept;  // and the GPU has time to keep one
  std::atomic<uint64_t> mailbox_read;
  // By both:
  std::atomic<int64_t> copy_room;
  std::array<Advice, kMaxKinds> advice;  // by the kind's ID
  // By the watcher:
  std::atomic<uint64_t> mailbox_written;
  std::atomic<uint64_t> calls;
  std::atomic<uint64_t> next_call_at_last_graph;  // the ordinal that was due when a graph was last built
  std::atomic<uint64_t> copying_nanoseconds;
  std::atomic<uint64_t> other_nanoseconds;  // its other slow work: pinning memory, and reading new plans
  std::atomic<int> gpu_error;               // the first CUDA error that ended a context
  std::atomic<bool> has_exited;             // by exit(), as opposed to a signal or _exit()
  std::atomic<int> exit_status;
  std::array<Entry, kRingEntries> entries;

  Entry& entry(uint64_t ordinal) { return entries[ordinal % kRingEntries]; }
  Advice& advice_on(uint64_t kind) { return advice[kind % kMaxKinds]; }
};

struct TraceBuffer : WholePages<PinnedTrace> {
  std::array<char, kMailboxBytes> mailbox;  // a ring of reports, in which the GPU has no business
};
inline constexpr size_t kPinnedTraceBytes = sizeof(WholePages<PinnedTrace>);

// Memory that one CUDA context shares with dnnrepro. Two buffers of equal size follow it in its file: for a
// call whose outputs turned non-finite, and for a sample.
struct ReplayTrace {
  std::array<Progress, kReplaySlots> replays;
};
using GpuTrace = WholePages<ReplayTrace>;
static_assert(kPinnedTraceBytes % kLargestPage == 0 && sizeof(GpuTrace) % kLargestPage == 0);

// In the mailbox. A call's real addresses follow it, then its regions, and then a body of fields (see
// fields.hpp).
struct Report {
  enum class Type : uint32_t {
    hello,    // body: the program, its folder, and variables that say which GPUs and which rank it has
    files,    // body: libraries that the process has loaded
    source,   // body: the lines of Python and the module that have this `number`
    kind,     // body: a call that is about to be made. Those like it will have this `number`
    failure,  // of the call with this `ordinal`. Body: its status and message
    refusal,  // a call that computes nothing failed. Body: its status and message, the call, and maybe an
              // earlier one
  };
  Type type{};
  uint64_t number = 0;
  uint64_t ordinal = 0;  // of the process's next call, unless said otherwise
  uint64_t task = 0;     // equal for kinds that differ only in their engine
  uint32_t thread = 0;
  uint32_t source = 0;
  int gpu_error = 0;  // CUDA's number
  int64_t free_bytes = -1;
  int64_t total_bytes = 0;
  unsigned samples = 0;
  unsigned groups = 0;
  std::array<uint64_t, kMaxLinks> links{};
  uint64_t pointer_count = 0;
  uint64_t region_count = 0;
  uint64_t body_bytes = 0;
};

// Goes through the socket, which is the only way to pass a file of shared memory.
struct Parcel {
  enum class Type : uint32_t {
    cuda_started,  // at `number` nanoseconds. It has no file
    trace,         // a TraceBuffer; `number` is cuDNN's version
    gpu,           // a GpuTrace, of the context with this `number`
    before,        // Kept tensors, from before the call with this ordinal
    after,
  };
  Type type;
  uint64_t number;
};

// The watcher's shared library, which is embedded in dnnrepro.
std::string_view library_bytes();

}  // namespace dnnrepro::watcher
