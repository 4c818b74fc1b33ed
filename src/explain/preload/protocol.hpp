#pragma once

// What the watcher, inside a program, and dnnrepro say to each other. Both come from one build.

#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <string_view>
#include <vector>

#include "explain/preload/scan.hpp"

namespace dnnrepro::watcher {

inline constexpr const char* kSocketVariable = "DNNREPRO_WATCH";  // names a socket in the abstract namespace

inline constexpr const char* kChecksVariable = "DNNREPRO_WATCH_CHECKS";  // set if results are being checked

inline constexpr size_t kMaxLinks = 3;
inline constexpr size_t kMaxValues = 16;
inline constexpr size_t kRingEntries = 32768;  // CUDA queues about 1,000 kernels in a stream
inline constexpr size_t kMaxPolicies = 4096;   // older ones expire, and the watcher asks again
inline constexpr uint64_t kMaxDumpBytes = uint64_t{2} << 30;

// The CUDA errors that leave a context unusable, as cuda.h says of each. Older headers lack some of the
// names.
inline constexpr std::array kFatalCudaErrors{214, 220, 226, 700, 702, 710, 714, 715,
                                             716, 717, 718, 719, 721, 810, 911};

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

// dnnrepro's answer about a new call: what to do round every call with that description. Its addresses are
// symbolic.
struct Policy {
  struct Value {
    uint64_t address;
    uint64_t bytes;
  };

  uint64_t id = 0;
  unsigned region_count = 0;
  std::array<Region, kMaxRegions> regions{};
  std::array<uint64_t, kMaxLinks>
      links{};  // addresses to note, by which a backward call finds its forward one
  std::array<Value, kMaxValues> values{};  // numbers on the host; if one changes, ask again
  uint64_t ask_after = 0;                  // ask dnnrepro again after this many calls; 0 for never
  bool ask_on_return = false;              // ask when it is next called after some other call
  bool wants_source = false;               // note each call's line of Python
  bool report_outcome = false;             // report how this one call ends, even if it succeeds
  uint64_t dump_bytes = 0;                 // the size of a dump of its tensors; 0 for no dump
  std::array<char, 64> dump_path{};
};

// One call in the trace buffer's ring.
struct Entry {
  enum class Stage : uint32_t { entered, awaiting_scan, over };

  std::atomic<uint64_t> ordinal;  // written last
  std::atomic<Stage> stage;
  uint32_t thread;
  uint32_t source;  // a line of Python, by the number under which it was reported; 0 for none
  uint64_t policy;
  std::array<uint64_t, kMaxLinks> links;
  Progress progress;
};

// Memory that one process shares with dnnrepro. It outlasts the process, however that ends.
struct TraceBuffer {
  // Set by dnnrepro:
  uint64_t save_from;  // the watcher asks about every call in this range
  uint64_t save_before;
  bool keep_log;
  bool scans;
  std::array<unsigned char, kMaxPolicies> skip_dump;  // by the policy's ID; see Scan
  // Set by the watcher:
  std::atomic<uint64_t> calls;
  std::atomic<uint64_t> next_call_at_last_graph;  // the ordinal that was due when a graph was last built
  std::atomic<int> gpu_error;                     // the first CUDA error that ended a context
  std::atomic<bool> has_exited;                   // by exit(), as opposed to a signal or _exit()
  std::atomic<int> exit_status;
  std::array<Entry, kRingEntries> entries;

  Entry& entry(uint64_t ordinal) { return entries[ordinal % kRingEntries]; }
};

// From the watcher. The call's real addresses follow it, and then a body of fields (see fields.hpp).
struct Report {
  enum class Kind : uint32_t {
    hello,    // `number` is cuDNN's version. Body: CUDA_VISIBLE_DEVICES, if it is set
    source,   // body: the lines of Python that have this `number`. It gets no reply
    call,     // body: a call that is about to be made
    outcome,  // of a call under the policy with this `number`. Body: its status and message, if it failed
    refusal,  // a call that computes nothing failed. Body: its status and message, the call, and maybe an
              // earlier one
    answer,   // to a command
  };

  Kind kind{};
  uint64_t number = 0;
  uint64_t ordinal = 0;
  uint32_t thread = 0;
  uint32_t source = 0;
  int gpu_error = 0;  // CUDA's number; in an answer, anything but 0 means that the command failed
  int64_t free_bytes = -1;
  int64_t total_bytes = 0;
  uint64_t pointer_count = 0;
  uint64_t body_bytes = 0;
};

// From dnnrepro, while the watcher waits. A path names memory to share, such as /proc/12/fd/7.
struct Command {
  enum class Kind : uint32_t {
    proceed,  // ends the exchange. After a hello, `path` is the trace buffer; after a call, `policy` applies
    read_device,  // copies bytes to `offset` in `path`, once the stream has come this far
    read_host,
    describe,  // answers with what is too costly to describe at each call
  };

  Kind kind{};
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t offset = 0;
  std::array<char, 64> path{};
  Policy policy{};
};

template <class Byte, class Transfer>
bool transfer_all(Byte* data, size_t bytes, Transfer transfer) {
  while (bytes > 0) {
    const ssize_t count = transfer(data, bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    data += count;
    bytes -= count;
  }
  return true;
}

inline bool send_all(int socket, const void* data, size_t bytes) {
  return transfer_all(static_cast<const char*>(data), bytes, [&](const char* from, size_t count) {
    return send(socket, from, count, MSG_NOSIGNAL);
  });
}

inline bool receive_all(int socket, void* data, size_t bytes) {
  return transfer_all(static_cast<char*>(data), bytes,
                      [&](char* to, size_t count) { return recv(socket, to, count, 0); });
}

// The watcher's shared library, which is embedded in dnnrepro.
std::string_view library_bytes();

}  // namespace dnnrepro::watcher
