#pragma once

// The two kernels that the watcher queues round each call. ci/make-ptx.sh compiles them into kernels.ptx, so
// that building needs no CUDA compiler. The tests' stand-in runs the same code as one thread on the CPU.

#include "explain/preload/scan.hpp"

namespace dnnrepro::watcher {

#ifdef __NVPTX__
#define DNNREPRO_ON_GPU __attribute__((device, always_inline)) inline
#define DNNREPRO_KERNEL extern "C" __attribute__((global, launch_bounds(kScanThreads, 2)))
#define DNNREPRO_IN_GPU_MEMORY __attribute__((device))
DNNREPRO_ON_GPU Word thread_number() { return __nvvm_read_ptx_sreg_tid_x(); }
DNNREPRO_ON_GPU Word threads_in_block() { return kScanThreads; }
DNNREPRO_ON_GPU Word block_number() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DNNREPRO_ON_GPU Word block_count() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DNNREPRO_ON_GPU bool any_in_block(bool holds) { return __nvvm_bar0_or(holds) != 0; }
DNNREPRO_ON_GPU void publish() { __nvvm_membar_sys(); }
#else
#define DNNREPRO_ON_GPU inline
#define DNNREPRO_KERNEL inline
#define DNNREPRO_IN_GPU_MEMORY inline
inline Word thread_number() { return 0; }
inline Word threads_in_block() { return 1; }
inline Word block_number() { return 0; }
inline Word block_count() { return 1; }
inline bool any_in_block(bool holds) { return holds; }
inline void publish() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#endif

// Scans in different streams may run at once, so each ordinal has its own tally.
inline constexpr Word kTallies = 1024;
DNNREPRO_IN_GPU_MEMORY Word tallies[kTallies];
DNNREPRO_IN_GPU_MEMORY Word turn_taken;

using Chunk = Word __attribute__((vector_size(16), may_alias));

template <class T>
DNNREPRO_ON_GPU T* at(Word address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

DNNREPRO_ON_GPU bool has_bad_element(const Region region, Word address, Word bytes) {
  const Word minus_infinity = region.exponent | Word{1} << (8 * region.element_bytes - 1);
  for (Word done = 0; done < bytes; done += region.element_bytes) {
    Word bits = 0;
    for (Word i = 0; i < region.element_bytes; ++i)
      bits |= Word{*at<unsigned char>(address + done + i)} << 8 * i;
    if ((bits & region.exponent) == region.exponent &&
        !(region.allows_minus_infinity && bits == minus_infinity))
      return true;
  }
  return false;
}

// Looks at every `step`th chunk from `first` on.
DNNREPRO_ON_GPU bool is_bad(const Region region, Word first, Word step) {
  if (region.exponent == 0) return false;
  // Adding its lowest bit to an exponent of all ones carries into the sign, for a word of elements at once.
  Word exponents = region.exponent;
  for (unsigned bits = 8 * region.element_bytes; bits < 64; bits *= 2) exponents |= exponents << bits;
  const Word lowest_bits = exponents & ~(exponents << 1);
  const Word signs = exponents + lowest_bits;
  const Word chunks_in_run = (region.run_bytes + sizeof(Chunk) - 1) / sizeof(Chunk);
  const Word chunks = region.runs() * chunks_in_run;
  for (Word i = first; i < chunks; i += step) {
    Word address = region.address;
    Word offset = i * sizeof(Chunk);
    if (chunks != chunks_in_run) {
      const Word run = i / chunks_in_run;
      const Word outer = run / region.counts[0];
      offset = i % chunks_in_run * sizeof(Chunk);
      address += run % region.counts[0] * region.strides[0] + outer % region.counts[1] * region.strides[1] +
                 outer / region.counts[1] * region.strides[2];
    }
    address += offset;
    const Word bytes = region.run_bytes - offset < sizeof(Chunk) ? region.run_bytes - offset : sizeof(Chunk);
    if (bytes == sizeof(Chunk) && address % sizeof(Chunk) == 0) {
      const Chunk chunk = *at<Chunk>(address);
      if (((((chunk[0] & exponents) + lowest_bits) | ((chunk[1] & exponents) + lowest_bits)) & signs) == 0)
        continue;
    }
    if (has_bad_element(region, address, bytes)) return true;
  }
  return false;
}

DNNREPRO_ON_GPU void copy_bytes(Word to, Word from, Word bytes) {
  const Word whole = from % sizeof(Chunk) == 0 ? bytes / sizeof(Chunk) * sizeof(Chunk) : 0;
  for (Word i = thread_number() * sizeof(Chunk); i < whole; i += threads_in_block() * sizeof(Chunk))
    *at<Chunk>(to + i) = *at<Chunk>(from + i);
  for (Word i = whole + thread_number(); i < bytes; i += threads_in_block())
    *at<unsigned char>(to + i) = *at<unsigned char>(from + i);
}

DNNREPRO_ON_GPU bool take_turn(volatile DumpBuffer* dump) {
  const Word turn = dump->turn;
  return __atomic_exchange_n(&turn_taken, turn, __ATOMIC_RELAXED) != turn;
}

// The call has just ended, so its inputs are still as it found them.
DNNREPRO_ON_GPU Word investigate(const Scan& scan) {
  for (unsigned i = 0; i < scan.region_count; ++i) {
    if (!scan.regions[i].is_output &&
        any_in_block(is_bad(scan.regions[i], thread_number(), threads_in_block())))
      return kBadInput + i;
  }
  if (!any_in_block(thread_number() == 0 && scan.dump != nullptr && *scan.skip_dump == 0 &&
                    take_turn(scan.dump)))
    return kOnlyOutputsBad;
  Word place = reinterpret_cast<Word>(scan.dump) + kDumpHeaderBytes;
  for (unsigned i = 0; i < scan.region_count; ++i) {
    const Region region = scan.regions[i];
    copy_bytes(place, region.address, region.extent_bytes());
    place += region.kept_bytes();
  }
  publish();
  any_in_block(false);  // waits for the other threads' copies
  if (thread_number() == 0) scan.dump->ordinal = scan.ordinal;
  return kOnlyOutputsBad;
}

DNNREPRO_KERNEL void mark_begun(volatile Progress* progress, Word ordinal) { progress->begun = ordinal; }

// Every block scans a share of the outputs. The last to finish looks into whatever was found, which is rare.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its arguments by value
DNNREPRO_KERNEL void scan_call(const Scan scan) {
  constexpr Word kFound = Word{1} << 32;
  bool found = false;
  for (unsigned i = 0; i < scan.region_count && !found; ++i) {
    found = scan.regions[i].is_output &&
            is_bad(scan.regions[i], block_number() * threads_in_block() + thread_number(),
                   block_count() * threads_in_block());
  }
  const Word share = any_in_block(found) ? kFound + 1 : 1;
  Word* const tally = &tallies[scan.ordinal % kTallies];
  const Word total = thread_number() == 0 ? __atomic_add_fetch(tally, share, __ATOMIC_RELAXED) : 0;
  if (!any_in_block(total % kFound == block_count())) return;
  const Word finding = any_in_block(total >= kFound) ? investigate(scan) : kAllFinite;
  if (thread_number() != 0) return;
  *tally = 0;
  // The host cleared the finding, so the usual case needs no fence.
  if (finding != kAllFinite) {
    scan.progress->finding = finding;
    publish();
  }
  scan.progress->scanned = scan.ordinal;
}

}  // namespace dnnrepro::watcher
