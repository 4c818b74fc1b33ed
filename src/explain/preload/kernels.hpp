#pragma once

#include "explain/preload/keep.hpp"
#include "explain/preload/search.hpp"

// The two kernels that the watcher queues round each call. ci/make-ptx.sh compiles them into kernels.ptx, so
// that building needs no CUDA compiler.
namespace dnnrepro::watcher {

// What the blocks of one scan share. Scans in different streams may run at once, so each ordinal has its own.
struct Tally {
  // Three sums in one word, so that one atomic operation tells a block all: the blocks that have finished,
  // those that found something, and the call's ticks.
  Word sums;
  Finding finding;
  unsigned replays;
  unsigned runs;  // earlier replays of the call with this ordinal
  Word ordinal;
};
inline constexpr Word kOneFound = Word{kMostBlocks} + 1;
inline constexpr Word kOneTick = kOneFound * kOneFound;
inline constexpr Word kNanosecondsInATick = 32;  // the step of Hopper's clock. They wrap after two minutes
inline constexpr Word kTallies = 4096;
// Reading dnnrepro's request from the host's memory takes as long as a typical scan, so a call in a graph
// does that in its first replays, and then in one of so many.
inline constexpr unsigned kFirstRuns = 64;
inline constexpr unsigned kRunsBetweenLooks = 128;

DNNREPRO_IN_GPU_MEMORY Tally tallies[2 * kTallies];  // the second half is for calls in graphs
DNNREPRO_IN_GPU_MEMORY unsigned replays_begun;
DNNREPRO_IN_GPU_MEMORY Word failure_turn_taken;
DNNREPRO_IN_GPU_MEMORY Word sample_turn_taken;
DNNREPRO_IN_BLOCK_MEMORY Scan scan_of_block;

DNNREPRO_ON_GPU Tally& tally_of(Word ordinal, bool is_in_graph) {
  return tallies[ordinal % kTallies + (is_in_graph ? kTallies : 0)];
}

DNNREPRO_ON_GPU Word ticks_now() { return nanoseconds_now() / kNanosecondsInATick * kOneTick; }

DNNREPRO_ON_GPU Word now_in(const Word& word) { return *static_cast<const volatile Word*>(&word); }

// Adds what this thread finds in a region to the tally. True if that is anything.
DNNREPRO_CALLED_ON_GPU bool scan_region(const Scan& scan, unsigned number, Share share, Tally& tally) {
  if (scan.regions[number].exponent == 0) return false;
  const Region region = present_part(scan, number);
  const Found found = search(region, share);
  if (!found.nan && !found.minus_infinity) return false;
  const Word bit = Word{1} << number;
  // A tensor may be NaN throughout, and millions of atomic operations on one word would take milliseconds.
  const bool is_new_nan = found.nan && (now_in(tally.finding.nan) & bit) == 0;
  const bool is_new_infinity = found.minus_infinity && (now_in(tally.finding.minus_infinity) & bit) == 0;
  if (!is_new_nan && !is_new_infinity) return true;
  if (is_new_infinity) __atomic_fetch_or(&tally.finding.minus_infinity, bit, __ATOMIC_RELAXED);
  if (is_new_nan) __atomic_fetch_or(&tally.finding.nan, bit, __ATOMIC_RELAXED);
  // Any place will do, but -inf may be a mask, so it never takes the place of another.
  const Word place = Word{number + 1} << kPlaceBits | (found.address - region.address);
  Word none = 0;
  if (found.nan) {
    __atomic_store_n(&tally.finding.place, place, __ATOMIC_RELAXED);
  } else if (region.is_output) {
    __atomic_compare_exchange_n(&tally.finding.place, &none, place, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
  }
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
    if (any_in_block(scan_region(scan, i, {0, 1}, tally)) && has_bad(Word{1} << i, is_advised)) return false;
  }
  return has_bad(~Word{0}, is_advised) &&
         !any_in_block(thread_number() == 0 && is_advised && advice.has_enough_failures);
}

DNNREPRO_ON_GPU bool is_requested(const Scan& scan) {
  return scan.advice->request == Advice::Request::keep && *scan.wants_samples &&
         scan.advice->kind == scan.kind;
}

// What a block learns by counting itself. Only its first thread holds the values.
struct Count {
  Word sums;
  unsigned replays;
  bool looks_for_request;

  DNNREPRO_ON_GPU bool is_last(const Scan& scan) const {
    return any_in_block(sums % kOneFound == scan.blocks);
  }
  DNNREPRO_ON_GPU bool any_found() const { return sums % kOneTick >= kOneFound; }
};

// The loads travel together with the count.
DNNREPRO_ON_GPU Count count_block(const Scan& scan) {
  if (thread_number() != 0) return {};
  Tally& tally = tally_of(scan.ordinal, scan.is_in_graph);
  const unsigned replays =
      __atomic_load_n(scan.is_in_graph ? &tally.replays : &replays_begun, __ATOMIC_RELAXED);
  const unsigned runs = __atomic_load_n(&tally.runs, __ATOMIC_RELAXED);  // always 0 outside graphs
  return {
      __atomic_add_fetch(&tally.sums, 1, __ATOMIC_RELAXED), replays,
      scan.wants_samples != nullptr && (runs < kFirstRuns || (runs + scan.ordinal) % kRunsBetweenLooks == 0)};
}

DNNREPRO_ON_GPU volatile Progress& progress_of(const Scan& scan, Count count) {
  return scan.progress[scan.is_in_graph ? count.replays % kReplaySlots : 0];
}

DNNREPRO_ON_GPU void report_end(const Scan& scan, Count count) {
  if (thread_number() != 0) return;
  const Word nanoseconds = count.sums / kOneTick * kNanosecondsInATick;
  tally_of(scan.ordinal, scan.is_in_graph).sums = 0;
  *at<volatile Chunk>(reinterpret_cast<Word>(&progress_of(scan, count).end)) =
      Chunk{scan.ordinal, (nanoseconds >> 32 == 0 ? nanoseconds : 0xffffffff) | Word{count.replays} << 32};
}

// The last block's work if anything was found, or a sample may be wanted.
DNNREPRO_CALLED_ON_GPU void look_closer_and_end(const Scan& scan, Count count) {
  Tally& tally = tally_of(scan.ordinal, scan.is_in_graph);
  const bool any_found = any_in_block(count.any_found());
  const bool has_failed = any_found && is_unexplained(scan, tally);
  if (has_failed || any_in_block(count.looks_for_request && is_requested(scan))) {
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
             has_failed ? &failure_turn_taken : &sample_turn_taken, slice, count.replays) &&
        !has_failed)
      scan.advice->request = Advice::Request::none;
    publish_to_host();
    any_in_block(false);
  }
  // The finding was cleared beforehand, so the usual case needs no fence.
  if (any_found && thread_number() == 0) {
    volatile Finding& finding = progress_of(scan, count).finding;
    finding.nan = now_in(tally.finding.nan);
    finding.minus_infinity = now_in(tally.finding.minus_infinity);
    finding.place = now_in(tally.finding.place);
    tally.finding = {};
    publish_to_host();
  }
  report_end(scan, count);
}

DNNREPRO_CALLED_ON_GPU void search_and_count(const Scan& scan, unsigned number, Share share) {
  Tally& tally = tally_of(scan.ordinal, scan.is_in_graph);
  if (any_in_block(scan_region(scan, number, share, tally)) && thread_number() == 0)
    __atomic_fetch_add(&tally.sums, kOneFound, __ATOMIC_RELAXED);
  if (const Count count = count_block(scan); count.is_last(scan)) look_closer_and_end(scan, count);
}

// Rare work is in functions that do not come back to the kernel, which keeps the usual case short and in
// registers. They cannot be given the address of a kernel's argument. The copy lacks the sweeps.
DNNREPRO_ON_GPU const Scan& copy_for_block(const Scan& scan) {
  using Piece [[gnu::may_alias]] = Word;
  const Word bytes = __builtin_offsetof(Scan, regions) + scan.region_count * sizeof(Region);
  for (Word i = thread_number(); i < bytes / sizeof(Piece); i += threads_in_block())
    reinterpret_cast<Piece*>(&scan_of_block)[i] = reinterpret_cast<const Piece*>(&scan)[i];
  any_in_block(false);
  return scan_of_block;
}

DNNREPRO_KERNEL void mark_begun(volatile Progress* progress, Word ordinal, bool is_in_graph) {
  await_earlier_kernels();
  Tally& tally = tally_of(ordinal, is_in_graph);
  if (is_in_graph) {
    const unsigned runs = tally.ordinal == ordinal ? tally.runs + 1 : 0;
    tally.replays = __atomic_add_fetch(&replays_begun, 1, __ATOMIC_RELAXED);
    tally.runs = runs;
    tally.ordinal = ordinal;
    progress += tally.replays % kReplaySlots;
    progress->finding.nan = 0;
    progress->finding.minus_infinity = 0;
  }
  progress->begun = ordinal;
  tally.sums = -ticks_now();
}

// Every block scans a share of one output. The last to finish looks into whatever was found, which is rare.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its arguments by value
DNNREPRO_KERNEL void scan_call(const Scan scan) {
  unsigned number = 0;
  while (number < scan.region_count &&
         block_number() >= scan.sweeps[number].first_block + scan.sweeps[number].blocks)
    ++number;
  await_earlier_kernels();
  if (block_number() == 0 && thread_number() == 0)
    __atomic_fetch_add(&tally_of(scan.ordinal, scan.is_in_graph).sums, ticks_now(), __ATOMIC_RELAXED);
  if (number < scan.region_count) {
    const Sweep sweep = scan.sweeps[number];
    const Share share{block_number() - sweep.first_block, sweep.blocks};
    if (any_in_block(!is_plainly_finite(scan.regions[number], sweep.plain_bytes, share))) [[unlikely]]
      return search_and_count(copy_for_block(scan), number, share);
  }
  const Count count = count_block(scan);
  if (!count.is_last(scan)) return;
  if (any_in_block(count.any_found() || count.looks_for_request)) [[unlikely]]
    return look_closer_and_end(copy_for_block(scan), count);
  report_end(scan, count);
}

}  // namespace dnnrepro::watcher
