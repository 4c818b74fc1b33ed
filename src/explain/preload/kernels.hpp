#pragma once

#include "explain/preload/keep.hpp"

// The two kernels that the watcher queues round each call. ci/make-ptx.sh compiles them into kernels.ptx, so
// that building needs no CUDA compiler.
namespace dnnrepro::watcher {

// What the blocks of one scan share. Scans in different streams may run at once, so each ordinal has its own.
struct Tally {
  Word blocks;  // that have finished, with the flags below
  Word began;   // in nanoseconds; 0 if the call is not timed
  unsigned replays;
  Finding finding;
};
inline constexpr Word kFoundFlag = Word{1} << 24;
inline constexpr Word kRequestFlag = Word{1} << 48;
inline constexpr Word kTallies = 4096;

DNNREPRO_IN_GPU_MEMORY Tally tallies[kTallies];
DNNREPRO_IN_GPU_MEMORY unsigned replays_begun;
DNNREPRO_IN_GPU_MEMORY Word failure_turn_taken;
DNNREPRO_IN_GPU_MEMORY Word sample_turn_taken;

struct Found {
  bool nan;  // or +inf
  bool minus_infinity;
  Word address;
};

DNNREPRO_CALLED_ON_GPU Found with_elements(Found found, Word exponent, Word element_bytes, Word address,
                                           Word bytes) {
  for (Word place = address; place < address + bytes && !found.nan; place += element_bytes) {
    const Word bits = bits_at(place, element_bytes);
    if ((bits & exponent) != exponent) continue;
    // The type with four bits of exponent has no infinity, and its NaN has every bit set.
    const bool is_minus_infinity =
        bits == (exponent | Word{1} << (8 * element_bytes - 1)) && exponent % 2 == 0;
    found = {!is_minus_infinity, found.minus_infinity || is_minus_infinity, place};
  }
  return found;
}

// Adding its lowest bit to an exponent of all ones carries into the sign, for a word of elements at once.
struct FiniteTest {
  Word exponents;
  Word lowest_bits;

  DNNREPRO_ON_GPU FiniteTest(Word exponent, unsigned element_bytes) : exponents(exponent) {
    for (unsigned bits = 8 * element_bytes; bits < 64; bits *= 2) exponents |= exponents << bits;
    lowest_bits = exponents & ~(exponents << 1);
  }
  // 0 if every element of the chunk is finite.
  DNNREPRO_ON_GPU Word operator()(Word address) const {
    const Chunk chunk = *at<Chunk>(address);
    return (((chunk[0] & exponents) + lowest_bits) | ((chunk[1] & exponents) + lowest_bits)) &
           (exponents + lowest_bits);
  }
};

// The usual case, with no call and few registers: every output is whole chunks without gaps, and this
// thread's share is finite. That is the share which search() would take.
DNNREPRO_ON_GPU bool is_plainly_finite(const Scan& scan, Word first, Word step) {
  Word signs = 0;
  for (unsigned i = 0; i < scan.region_count && scan.regions[i].is_output; ++i) {
    if (scan.regions[i].exponent == 0) continue;
    const Region region = present_part(scan, i);
    const Word bytes = region.bytes();
    if (region.extent_bytes() != bytes || (region.address | bytes) % sizeof(Chunk) != 0) return false;
    const FiniteTest signs_at(region.exponent, region.element_bytes);
    const Word last = region.address + bytes - sizeof(Chunk);
    const Word apart = step * sizeof(Chunk);
    for (Word back = first * sizeof(Chunk); back < bytes; back += 8 * apart) {
      // It takes several loads at once to keep the memory busy. Past the end, they repeat the first.
      const auto signs_of = [&](auto... steps) {
        return (signs_at(last - (back + steps * apart < bytes ? back + steps * apart : back)) | ...);
      };
      signs |= signs_of(0, 1, 2, 3, 4, 5, 6, 7);
    }
  }
  return signs == 0;
}

// Looks at every `step`th chunk from `first` on. It goes backwards, since the end is what is still in the
// cache.
DNNREPRO_CALLED_ON_GPU Found search(const Region strided, Word first, Word step) {
  const Region region = strided.extent_bytes() == strided.bytes() ? strided.flat() : strided;
  const FiniteTest signs_at(region.exponent, region.element_bytes);
  const Word chunks_in_run = (region.run_bytes + sizeof(Chunk) - 1) / sizeof(Chunk);
  const Word chunks = region.runs() * chunks_in_run;
  const bool is_flat = chunks == chunks_in_run;
  Found found{};
  for (Word done = first; done < chunks && !found.nan; done += step) {
    const Word i = chunks - 1 - done;
    const Word run = is_flat ? 0 : i / chunks_in_run;
    const Word offset = (i - run * chunks_in_run) * sizeof(Chunk);
    const Word address = (is_flat ? region.address : region.run_address(run)) + offset;
    const Word bytes = region.run_bytes - offset < sizeof(Chunk) ? region.run_bytes - offset : sizeof(Chunk);
    if (bytes == sizeof(Chunk) && address % sizeof(Chunk) == 0 && signs_at(address) == 0) continue;
    found = with_elements(found, region.exponent, region.element_bytes, address, bytes);
  }
  return found;
}

DNNREPRO_ON_GPU Word now_in(const Word& word) { return *static_cast<const volatile Word*>(&word); }

// Adds what this thread finds in a region to the tally. True if that is anything.
DNNREPRO_ON_GPU bool scan_region(const Scan& scan, unsigned number, Word first, Word step, Tally& tally) {
  if (scan.regions[number].exponent == 0) return false;
  const Region region = present_part(scan, number);
  const Found found = search(region, first, step);
  if (!found.nan && !found.minus_infinity) return false;
  const Word bit = Word{1} << number;
  if (found.minus_infinity) __atomic_fetch_or(&tally.finding.minus_infinity, bit, __ATOMIC_RELAXED);
  if (found.nan) __atomic_fetch_or(&tally.finding.nan, bit, __ATOMIC_RELAXED);
  // Any place will do, but -inf may be a mask, so it never takes the place of another.
  const Word place = Word{number + 1} << kPlaceBits | (found.address - region.address);
  if (found.nan || (region.is_output && now_in(tally.finding.place) == 0))
    __atomic_store_n(&tally.finding.place, place, __ATOMIC_RELAXED);
  publish_to_gpu();
  return true;
}

// Whether the tensors are worth keeping: an output is not finite, and no input explains that. The call has
// just ended, so its inputs are still as it found them.
DNNREPRO_ON_GPU bool is_unexplained(const Scan& scan, Tally& tally) {
  const volatile Advice& advice = *scan.advice;
  // dnnrepro may write at any moment, so one thread decides for all.
  const bool is_advised = any_in_block(thread_number() == 0 && advice.kind == scan.kind && advice.is_given);
  const Word masks = is_advised && thread_number() == 0 ? advice.masks : 0;
  const Word ignored = thread_number() != 0 ? ~Word{0} : is_advised ? advice.ignored : 0;
  const auto has_bad = [&](Word regions, bool minus_infinity_counts) {
    const Word minus_infinity = minus_infinity_counts ? now_in(tally.finding.minus_infinity) : 0;
    return any_in_block(((now_in(tally.finding.nan) | (minus_infinity & ~masks)) & regions & ~ignored) != 0);
  };
  if (!has_bad(~Word{0}, true)) return false;
  for (unsigned i = 0; i < scan.region_count; ++i) {
    if (scan.regions[i].is_output) continue;
    if (any_in_block(scan_region(scan, i, thread_number(), threads_in_block(), tally)) &&
        has_bad(Word{1} << i, is_advised))
      return false;
  }
  return has_bad(~Word{0}, is_advised) &&
         !any_in_block(thread_number() == 0 && is_advised && advice.has_enough_failures);
}

DNNREPRO_KERNEL void mark_begun(volatile Progress* progress, Word ordinal, bool is_in_graph) {
  Tally& tally = tallies[ordinal % kTallies];
  if (is_in_graph) {
    tally.replays = __atomic_add_fetch(&replays_begun, 1, __ATOMIC_RELAXED);
    progress += tally.replays % kReplaySlots;
    progress->finding.nan = 0;
    progress->finding.minus_infinity = 0;
  }
  progress->begun = ordinal;
  tally.began = nanoseconds_now();
}

// Every block scans a share of the outputs. The last to finish looks into whatever was found, which is rare.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its arguments by value
DNNREPRO_KERNEL void scan_call(const Scan scan) {
  const Word ended = nanoseconds_now();
  const Word first = block_number() * threads_in_block() + thread_number();
  Tally& tally = tallies[scan.ordinal % kTallies];
  const bool is_requested = first == 0 && scan.wants_samples != nullptr &&
                            scan.advice->request == Advice::Request::keep && *scan.wants_samples &&
                            scan.advice->kind == scan.kind;
  bool found = false;
  const Word step = block_count() * threads_in_block();
  if (!is_plainly_finite(scan, first, step)) {
    for (unsigned i = 0; i < scan.region_count && scan.regions[i].is_output; ++i)
      found |= scan_region(scan, i, first, step, tally);
  }
  const Word share = 1 + (any_in_block(found) ? kFoundFlag : 0) + (is_requested ? kRequestFlag : 0);
  const Word total = thread_number() == 0 ? __atomic_add_fetch(&tally.blocks, share, __ATOMIC_RELAXED) : 0;
  if (!any_in_block(total % kFoundFlag == block_count())) return;

  const unsigned replays =
      scan.is_in_graph ? tally.replays : __atomic_load_n(&replays_begun, __ATOMIC_RELAXED);
  const bool any_found = any_in_block(total % kRequestFlag >= kFoundFlag);
  const bool has_failed = any_found && is_unexplained(scan, tally);
  if (has_failed || any_in_block(total >= kRequestFlag)) {
    // Successive samples take the slices in turn, from the last.
    const Word turn = now_in(sample_turn_taken);
    Slice slice{};
    if (any_in_block(scan.samples > 0)) {  // every thread has read the turn before one takes it
      const Word place = now_in(tally.finding.place);
      slice = has_failed && place != 0 ? slice_with(scan, region_of_place(place), byte_of_place(place))
                                       : Slice{scan.samples - 1 - static_cast<unsigned>(turn % scan.samples),
                                               scan.groups - 1 - static_cast<unsigned>(turn % scan.groups)};
    }
    if (keep(scan, has_failed ? scan.for_failure : scan.for_sample,
             has_failed ? &failure_turn_taken : &sample_turn_taken, slice, replays) &&
        !has_failed)
      scan.advice->request = Advice::Request::none;
    publish_to_host();
    any_in_block(false);
  }
  if (thread_number() != 0) return;

  volatile Progress& progress = scan.progress[scan.is_in_graph ? replays % kReplaySlots : 0];
  // The finding was cleared beforehand, so the usual case needs no fence.
  if (any_found) {
    progress.finding.nan = now_in(tally.finding.nan);
    progress.finding.minus_infinity = now_in(tally.finding.minus_infinity);
    progress.finding.place = now_in(tally.finding.place);
    publish_to_host();
  }
  const Word nanoseconds = tally.began == 0 || ended < tally.began ? 0 : ended - tally.began;
  tally = {};
  *at<volatile Chunk>(reinterpret_cast<Word>(&progress.end)) =
      Chunk{scan.ordinal, (nanoseconds >> 32 == 0 ? nanoseconds : 0xffffffff) | Word{replays} << 32};
}

}  // namespace dnnrepro::watcher
