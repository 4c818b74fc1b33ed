#pragma once

#include "explain/preload/device.hpp"

// How a thread looks through its share of a tensor for elements that are not finite. It goes backwards, since
// the end is what is still in the cache, and the start is what the program's next kernel reads first.
namespace dnnrepro::watcher {

// One of so many blocks, which take the tiles in turn.
struct Share {
  Word block;
  Word blocks;

  // This thread's `number`th chunk, counted from the tensor's end.
  DNNREPRO_ON_GPU Word chunk(Word number) const {
    const Word tile = number / kChunksAtOnce * blocks + block;
    return (tile * kChunksAtOnce + number % kChunksAtOnce) * threads_in_block() + thread_number();
  }
};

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

  DNNREPRO_ON_GPU explicit FiniteTest(const Region& region) : exponents(region.exponent) {
    if (region.element_bytes <= 1) exponents |= exponents << 8;
    if (region.element_bytes <= 2) exponents |= exponents << 16;
    if (region.element_bytes <= 4) exponents |= exponents << 32;
    lowest_bits = exponents & ~(exponents << 1);
  }
  // 0 if every element of the chunk is finite.
  DNNREPRO_ON_GPU Word operator()(Chunk chunk) const {
    return (((chunk[0] & exponents) + lowest_bits) | ((chunk[1] & exponents) + lowest_bits)) &
           (exponents + lowest_bits);
  }
};

// The usual case, with no call and few registers. `bytes` are the region's plain ones.
DNNREPRO_ON_GPU bool is_plainly_finite(const Region& region, Word bytes, Share share) {
  const FiniteTest signs_in(region);
  const Word last = region.address + bytes - sizeof(Chunk);
  const Word apart = threads_in_block() * sizeof(Chunk);
  Word signs = 0;
  for (Word back = share.chunk(0) * sizeof(Chunk); back < bytes;
       back += share.blocks * kChunksAtOnce * apart) {
    Chunk chunks[kChunksAtOnce] = {};
    DNNREPRO_UNROLLED
    for (Word i = 0; i < kChunksAtOnce; ++i) {
      if (i * apart < bytes - back) chunks[i] = chunk_at(last - back - i * apart);
    }
    DNNREPRO_UNROLLED
    for (const Chunk chunk : chunks) signs |= signs_in(chunk);
  }
  return bytes != 0 && signs == 0;
}

DNNREPRO_ON_GPU Found search(const Region strided, Share share) {
  Found found{};
  if (is_plainly_finite(strided, strided.plain_bytes(), share)) return found;
  const Region region = strided.extent_bytes() == strided.bytes() ? strided.flat() : strided;
  const FiniteTest signs_in(region);
  const Word chunks_in_run = (region.run_bytes + sizeof(Chunk) - 1) / sizeof(Chunk);
  const Word chunks = region.runs() * chunks_in_run;
  const bool is_flat = chunks == chunks_in_run;
  for (Word done = 0; share.chunk(done) < chunks && !found.nan; ++done) {
    const Word i = chunks - 1 - share.chunk(done);
    const Word run = is_flat ? 0 : i / chunks_in_run;
    const Word offset = (i - run * chunks_in_run) * sizeof(Chunk);
    const Word address = (is_flat ? region.address : region.run_address(run)) + offset;
    const Word bytes = region.run_bytes - offset < sizeof(Chunk) ? region.run_bytes - offset : sizeof(Chunk);
    if (bytes == sizeof(Chunk) && address % sizeof(Chunk) == 0 && signs_in(chunk_at(address)) == 0) continue;
    found = with_elements(found, region.exponent, region.element_bytes, address, bytes);
  }
  return found;
}

}  // namespace dnnrepro::watcher
