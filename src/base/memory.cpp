#include "base/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which headers before Linux 5.14 lack

// The whole huge pages within some memory.
std::span<std::byte> huge_pages_of(void* memory, size_t bytes) {
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return {};
  return {static_cast<std::byte*>(memory), bytes / kHugePage * kHugePage};
}

void ask_for_huge_pages(void* memory, size_t bytes) {
  const std::span<std::byte> pages = huge_pages_of(memory, bytes);
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

}  // namespace

void* allocate_untouched(size_t bytes) {
  const size_t unit = bytes < kHugePage ? alignof(std::max_align_t) : kHugePage;
  if (bytes >= kHugePage) bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, unit, std::max<size_t>(bytes, 1)) != 0) throw std::bad_alloc();
  ask_for_huge_pages(memory, bytes);
  return memory;
}

void prefault(void* memory, size_t bytes) {
  const std::span<std::byte> pages = huge_pages_of(memory, bytes);
  parallel_for(std::ssize(pages), kHugePage,
               [&](int64_t first, int64_t last) { madvise(&pages[first], last - first, kPopulateWrite); });
}

std::vector<double> zeros(int64_t count) {
  std::vector<double> values;
  values.reserve(count);
  ask_for_huge_pages(values.data(), count * sizeof(double));
  prefault(values.data(), count * sizeof(double));
  values.resize(count);
  return values;
}

}  // namespace dnnrepro
