#pragma once

#include "explain/preload/device.hpp"

// How one block of threads copies a call's tensors into host memory, just after the call.
namespace dnnrepro::watcher {

struct Slice {
  unsigned sample;
  unsigned group;
};

// Several chunks at once, since one block would otherwise spend its time waiting for each.
DNNREPRO_ON_GPU void copy_tile(Word to, Word from) {
  Chunk chunks[kChunksAtOnce];
  DNNREPRO_UNROLLED
  for (Word i = 0; i < kChunksAtOnce; ++i)
    chunks[i] = at<Chunk>(from)[i * threads_in_block() + thread_number()];
  DNNREPRO_UNROLLED
  for (Word i = 0; i < kChunksAtOnce; ++i)
    at<Chunk>(to)[i * threads_in_block() + thread_number()] = chunks[i];
}

// Writes the runs one after another.
DNNREPRO_CALLED_ON_GPU void gather(Word to, const Region region) {
  const Word chunks_in_run = (region.run_bytes + sizeof(Chunk) - 1) / sizeof(Chunk);
  const bool is_flat = region.runs() == 1;
  const Word tile = kChunksAtOnce * threads_in_block() * sizeof(Chunk);
  Word copied = 0;
  for (; is_flat && (region.address | to) % sizeof(Chunk) == 0 && copied + tile <= region.run_bytes;
       copied += tile)
    copy_tile(to + copied, region.address + copied);
  for (Word i = copied / sizeof(Chunk) + thread_number(); i < region.runs() * chunks_in_run;
       i += threads_in_block()) {
    const Word run = is_flat ? 0 : i / chunks_in_run;
    const Word offset = (i - run * chunks_in_run) * sizeof(Chunk);
    const Word from = (is_flat ? region.address : region.run_address(run)) + offset;
    const Word place = to + run * region.run_bytes + offset;
    if (offset + sizeof(Chunk) <= region.run_bytes && (from | place) % sizeof(Chunk) == 0) {
      *at<Chunk>(place) = *at<Chunk>(from);
      continue;
    }
    for (Word byte = 0; byte < sizeof(Chunk) && offset + byte < region.run_bytes; ++byte)
      *at<unsigned char>(place + byte) = *at<unsigned char>(from + byte);
  }
}

// The position on one axis of the element at a byte of the region.
DNNREPRO_CALLED_ON_GPU Word position_of(const Region region, unsigned axis, Word byte) {
  for (Word above = ~Word{0};;) {
    Word outer = 0;
    for (unsigned other = 0; other < kRegionAxes; ++other) {
      const Word stride = region.counts[other] > 1 ? region.strides[other] : 0;
      if (stride > region.strides[axis] && stride < above && stride > outer) outer = stride;
    }
    if (outer == 0) return byte / region.strides[axis] % region.counts[axis];
    byte %= outer;
    above = outer;
  }
}

DNNREPRO_ON_GPU Slice slice_with(const Scan& scan, unsigned number, Word byte) {
  const Region region = present_part(scan, number);
  Word sample = region.has_samples ? position_of(region, kSampleAxis, byte) : 0;
  if (region.offset_bytes != 0) {
    const Region offsets = scan.regions[region.indices];
    const Word offset = index_in(offsets, 0) + sample * region.strides[kSampleAxis] / region.offset_bytes;
    for (sample = 0; sample + 1 < scan.samples && index_in(offsets, sample + 1) <= offset;) ++sample;
  }
  return {static_cast<unsigned>(sample),
          static_cast<unsigned>(region.has_groups ? position_of(region, kGroupAxis, byte) : 0)};
}

// Of a paged tensor, this is the part of its first page.
DNNREPRO_ON_GPU Region part_in(const Scan& scan, unsigned number, Slice slice) {
  Region part = scan.regions[number];
  if (part.offset_bytes != 0) {
    const Region offsets = scan.regions[part.indices];
    part = part.tokens(index_in(offsets, slice.sample), index_in(offsets, slice.sample + 1));
  } else if (part.has_samples) {
    if (!part.is_paged) part.address += slice.sample * part.strides[kSampleAxis];
    part.counts[kSampleAxis] = 1;
  }
  if (part.has_groups) {
    part.address += slice.group * part.strides[kGroupAxis];
    part.counts[kGroupAxis] = 1;
  }
  return part;
}

// Returns the bytes that the pieces take. With no buffer it only counts them.
DNNREPRO_ON_GPU Word copy_pieces(const Scan& scan, volatile Kept* kept, bool is_slice, Slice slice) {
  Word start = kKeptHeaderBytes;
  for (unsigned i = 0; i < scan.region_count; ++i) {
    Region part = is_slice ? part_in(scan, i, slice) : present_part(scan, i).flat();
    if (!is_slice) {
      part.run_bytes += part.address - scan.regions[i].address;
      part.address = scan.regions[i].address;
    }
    // The pages of a slice are kept in the order of its table.
    const bool has_pages = is_slice && part.is_paged;
    const Region table = part_in(scan, has_pages ? part.indices : i, slice);
    const Word pages = has_pages ? table.bytes() / table.element_bytes : 1;
    for (Word entry = 0; entry < pages && kept != nullptr; ++entry) {
      Region page = part;
      const Word number = has_pages ? index_in(table, entry) : 0;
      // Entries past a sequence's end may hold anything.
      if (number < scan.regions[i].counts[kSampleAxis]) page.address += number * part.strides[kSampleAxis];
      gather(reinterpret_cast<Word>(kept) + start + entry * part.bytes(), page);
    }
    if (kept != nullptr && thread_number() == 0) {
      kept->pieces[i].start = start;
      kept->pieces[i].bytes = pages * part.bytes();
    }
    start += piece_room(pages * part.bytes());
  }
  return start;
}

// Keeps the whole call if that fits, and else the slice. False if the buffer is too small, or still full.
// `turn_taken` stops scans in other streams from filling it at the same time.
DNNREPRO_ON_GPU bool keep(const Scan& scan, KeptBuffer buffer, Word* turn_taken, Slice slice,
                          unsigned replays) {
  bool is_slice = false;
  while (copy_pieces(scan, nullptr, is_slice, slice) > buffer.bytes) {
    if (is_slice || scan.samples == 0) return false;
    is_slice = true;
  }
  volatile Kept* const kept = buffer.kept;
  const Word turn = thread_number() == 0 ? kept->turn + 1 : 0;
  if (!any_in_block(turn != 0 && __atomic_exchange_n(turn_taken, turn, __ATOMIC_RELAXED) != turn))
    return false;
  copy_pieces(scan, kept, is_slice, slice);
  if (thread_number() == 0) {
    kept->replays = replays;
    kept->is_slice = is_slice;
    kept->sample = slice.sample;
    kept->group = slice.group;
  }
  publish_to_host();
  any_in_block(false);  // waits for the other threads' copies
  if (thread_number() == 0) kept->ordinal = scan.ordinal;
  return true;
}

}  // namespace dnnrepro::watcher
