#pragma once

// What the watcher's kernels are given, and what they write. Only the compiler's own types are used, since
// this is also compiled for the GPU with no library.

namespace dnnrepro::watcher {

using Word = unsigned long long;

inline constexpr unsigned kMaxRegions = 16;
inline constexpr unsigned kRegionAxes = 3;
inline constexpr unsigned kScanThreads = 512;

// A tensor's elements, as runs of adjacent bytes.
struct Region {
  Word address;
  Word run_bytes;
  Word exponent;  // the bits that are all set in an element that is not finite; 0 if it is not to be scanned
  Word strides[kRegionAxes];  // in bytes, between runs
  unsigned counts[kRegionAxes];
  unsigned char element_bytes;
  bool is_output;
  bool allows_minus_infinity;

  constexpr Word runs() const { return Word{counts[0]} * counts[1] * counts[2]; }
  constexpr Word extent_bytes() const {
    return (counts[0] - 1) * strides[0] + (counts[1] - 1) * strides[1] + (counts[2] - 1) * strides[2] +
           run_bytes;
  }
  // In a dump buffer, each region starts on a boundary that suits any copy.
  constexpr Word kept_bytes() const { return (extent_bytes() + 255) / 256 * 256; }
};

// How far the GPU got with one call. Each field holds the call's ordinal once that is so.
struct Progress {
  Word begun;    // all that came before it in its stream has finished
  Word scanned;  // it has finished too, and `finding` is valid
  Word finding;
};

// A finding is one of these, or kBadInput plus the number of the first input that is not finite.
inline constexpr Word kAllFinite = 0;
inline constexpr Word kOnlyOutputsBad = 1;
inline constexpr Word kBadInput = 2;

// Host memory into which the GPU copies all the tensors of a call whose outputs turned non-finite.
// The regions follow this header, in order.
struct DumpBuffer {
  Word turn;     // dnnrepro raises it when the dump buffer is free again
  Word ordinal;  // of the call that it holds, or 0
};
inline constexpr Word kDumpHeaderBytes = 256;

struct Scan {
  Word ordinal;
  volatile Progress* progress;
  volatile DumpBuffer* dump;                // null if this call's tensors do not fit
  const volatile unsigned char* skip_dump;  // set once dnnrepro has enough dumps of this kind of call
  unsigned region_count;
  Region regions[kMaxRegions];
};

}  // namespace dnnrepro::watcher
