#pragma once

// What the watcher's kernels are given, and what they write. Only the compiler's own types are used, since
// this is also compiled for the GPU with no library.
namespace dnnrepro::watcher {

using Word = unsigned long long;

inline constexpr unsigned kMaxRegions = 44;  // that a kernel is given, since its arguments may take 4 KiB
inline constexpr unsigned kMaxCopiedRegions = 255;
// A block reads a tile at a time: so many chunks of 16 bytes for each thread, all at once, which keeps the
// memory busy. Small blocks that the GPU hands out as others finish beat one large block for each processor.
inline constexpr unsigned kScanThreads = 256;
inline constexpr unsigned kChunksAtOnce = 8;
inline constexpr Word kTileBytes = Word{kScanThreads} * kChunksAtOnce * 16;
inline constexpr unsigned kMostBlocks = 0xffff;
inline constexpr unsigned kReplaySlots = 32768;

inline constexpr unsigned kRegionAxes = 3;
// In a call that can be cut into slices, these axes hold groups of heads, and samples, tokens or pages.
inline constexpr unsigned kGroupAxis = 1;
inline constexpr unsigned kSampleAxis = 2;

// A tensor's elements, as runs of adjacent bytes.
struct Region {
  Word address;
  Word run_bytes;
  Word exponent;  // the bits that are all set in an element that is not finite; 0 if it is not to be scanned
  Word strides[kRegionAxes];  // in bytes, between runs
  unsigned counts[kRegionAxes];
  unsigned offset_bytes;  // for a ragged tensor, what an offset of 1 stands for; else 0
  unsigned char element_bytes;
  unsigned char indices;  // the number of the region with its offsets or its page table
  bool is_paged;
  bool is_output;
  bool is_updated;  // an output whose earlier values matter
  bool has_groups;
  bool has_samples;

  constexpr Word runs() const { return Word{counts[0]} * counts[1] * counts[2]; }
  constexpr Word bytes() const { return runs() * run_bytes; }
  constexpr Word extent_bytes() const {
    return runs() == 0 ? 0
                       : (counts[0] - 1) * strides[0] + (counts[1] - 1) * strides[1] +
                             (counts[2] - 1) * strides[2] + run_bytes;
  }
  constexpr Word run_address(Word run) const {
    const Word outer = run / counts[0];
    return address + run % counts[0] * strides[0] + outer % counts[1] * strides[1] +
           outer / counts[1] * strides[2];
  }
  // Its size if it is whole, aligned chunks without gaps, which are quickest to scan; else 0.
  constexpr Word plain_bytes() const {
    return extent_bytes() == bytes() && (address | bytes()) % 16 == 0 ? bytes() : 0;
  }
  // All its memory as one run.
  constexpr Region flat() const {
    Region whole = *this;
    whole.run_bytes = extent_bytes();
    whole.counts[0] = whole.counts[1] = whole.counts[2] = 1;
    return whole;
  }
  // The tokens of a ragged tensor that lie between two offsets.
  constexpr Region tokens(Word first, Word last) const {
    Region part = *this;
    part.address += first * offset_bytes;
    part.counts[kSampleAxis] = last > first ? (last - first) * offset_bytes / strides[kSampleAxis] : 0;
    return part;
  }
};

// The regions that are not finite, a bit for each. The inputs are looked at only if an output is not.
struct Finding {
  Word nan;  // or +inf
  Word minus_infinity;
  Word place;  // of one such element, in an input if one has a NaN; 0 for none
};
inline constexpr unsigned kPlaceBits = 56;
constexpr unsigned region_of_place(Word place) { return (place >> kPlaceBits) - 1; }
constexpr Word byte_of_place(Word place) { return place % (Word{1} << kPlaceBits); }

// How far the GPU got with one call. `begun` and `scanned` hold the call's ordinal once that is so.
struct Progress {
  struct alignas(16) End {  // written in one piece, which saves waiting for a fence
    Word scanned;           // it has finished, and the rest is valid
    unsigned nanoseconds;   // that it took
    unsigned replays;       // how many calls in CUDA graphs had begun by then, counting itself
  } end;
  Word begun;  // all that came before it in its stream has finished
  Finding finding;
};

// The tensors of one call, in host memory. Their bytes follow this header.
struct Kept {
  struct Piece {
    Word start;  // from the header on; 0 if that region was not kept
    Word bytes;
  };
  Word turn;     // dnnrepro raises it when it has emptied the buffer
  Word ordinal;  // of the call, or 0 while it is empty
  unsigned replays;
  // A slice is one sample and one group of heads, without gaps. Otherwise each piece is a tensor's memory.
  bool is_slice;
  unsigned sample;
  unsigned group;
  Piece pieces[kMaxCopiedRegions];
};
inline constexpr Word kKeptHeaderBytes = 4352;
static_assert(sizeof(Kept) <= kKeptHeaderBytes);
// Each piece starts on a boundary that suits any copy.
constexpr Word piece_room(Word bytes) { return (bytes + 255) / 256 * 256; }

// What dnnrepro has made of a kind of call. Nothing waits for it.
struct Advice {
  enum class Request : unsigned char {
    none,
    copy,  // the watcher copies the next such call's tensors before and after it
    keep,  // the GPU keeps them after it
  };
  Word kind;  // kinds share these, so it says whose it is now
  Word ignored;
  Word masks;  // the regions in which -inf is an ordinary value
  bool is_given;
  bool has_enough_failures;
  Request request;
};

struct KeptBuffer {
  volatile Kept* kept;
  Word bytes;
};

// The blocks that scan one output.
struct Sweep {
  unsigned first_block;
  unsigned blocks;
  Word plain_bytes;  // 0 too if only the GPU can tell
};

struct Scan {
  Word ordinal;
  Word kind;
  volatile Progress* progress;  // in a CUDA graph, the first of kReplaySlots, which replays take in turn
  bool is_in_graph;
  volatile Advice* advice;
  const volatile bool* wants_samples;  // null if the request is not for this call
  KeptBuffer for_failure;
  KeptBuffer for_sample;
  unsigned samples;  // 0 if it cannot be cut into slices
  unsigned groups;
  unsigned region_count;
  unsigned blocks;
  Region regions[kMaxRegions];  // the outputs first
  Sweep sweeps[kMaxRegions];

  // Gives each tile of the outputs a block, as far as there are enough.
  constexpr void share_out() {
    constexpr Word kMostBlocksIfRagged = 512;  // about as many as run at once
    unsigned outputs = 0;
    while (outputs < region_count && regions[outputs].is_output) ++outputs;
    blocks = 0;
    for (unsigned i = 0; i < region_count; ++i) {
      const Region& region = regions[i];
      const bool is_ragged = region.offset_bytes != 0;
      const Word bytes = region.bytes() * (is_ragged && samples > 0 ? samples : 1);
      const Word tiles = i < outputs && region.exponent != 0 ? (bytes + kTileBytes - 1) / kTileBytes : 0;
      const Word most = is_ragged || tiles == 0 ? kMostBlocksIfRagged : kMostBlocks / outputs;
      sweeps[i] = {blocks, static_cast<unsigned>(tiles < most ? tiles : most),
                   is_ragged ? 0 : region.plain_bytes()};
      blocks += sweeps[i].blocks;
    }
    if (blocks == 0) blocks = 1;  // which says that the call has ended
  }
};
static_assert(sizeof(Scan) <= 4096);

}  // namespace dnnrepro::watcher
