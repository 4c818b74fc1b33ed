#pragma once

#include "reference/numeric/expected.hpp"

namespace dnnrepro {

// Whether computing every element would take more than a few seconds.
bool needs_sampling(const Expected& expected, int64_t count);

// Sorted indices: the first, the last, the corners, both sides of each multiple of 2^31 elements and of 2^31
// bytes in memory, and seeded draws up to about `wanted` in all.
Ints sample_indices(const Layout& layout, int64_t element_size, int64_t wanted, uint64_t seed);

// How many elements of a sampled output to check.
int64_t sample_size(const Expected& expected);

}  // namespace dnnrepro
