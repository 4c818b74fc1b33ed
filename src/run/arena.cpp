#include "run/arena.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <system_error>

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kSlot = 256;  // the header's size, and each tensor's alignment
constexpr int kCollapse = 25;  // MADV_COLLAPSE, which headers before Linux 6.1 lack
constexpr int64_t kHugePagesAtOnce = 16;

size_t slot_bytes(const TensorSpec& spec) { return (spec.bytes() / kSlot + 1) * kSlot; }

// Only a mapping that starts at a huge page's boundary can be made of huge pages.
void* map_aligned(int file, size_t bytes) {
  void* room =
      mmap(nullptr, bytes + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return room;
  const size_t before = -reinterpret_cast<uintptr_t>(room) % kHugePage;
  const auto page = static_cast<size_t>(getpagesize());
  char* start = static_cast<char*>(room) + before;
  if (before > 0) munmap(room, before);
  munmap(start + (bytes + page - 1) / page * page, kHugePage - before);
  return mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
}

}  // namespace

Arena::Arena(const std::vector<TensorSpec>& specs, Descriptor file) : file_(std::move(file)), bytes_(kSlot) {
  for (const TensorSpec& spec : specs) bytes_ += slot_bytes(spec);
  if (!file_.valid()) file_ = Descriptor(memfd_create("dnnrepro-tensors", MFD_CLOEXEC));
  void* mapped =
      ftruncate(file_.get(), static_cast<off_t>(bytes_)) == 0 ? map_aligned(file_.get(), bytes_) : MAP_FAILED;
  if (mapped == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
  if (mapped == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(),
                            "cannot share " + human_bytes(bytes_) + " with a worker");
  memory_ = static_cast<char*>(mapped);
  char* next = memory_ + kSlot;
  for (const TensorSpec& spec : specs) {
    tensors_.emplace(spec.name, Tensor(spec.type, spec.layout, next));
    next += slot_bytes(spec);
  }
}

Arena::~Arena() { munmap(memory_, bytes_); }

// Huge pages for shared memory are usually switched off, so ask with MADV_COLLAPSE. That needs a page in each
// range, so touch each first.
void Arena::use_huge_pages() const {
  const auto pages = static_cast<int64_t>(bytes_ / kHugePage);
  if (pages < kHugePagesAtOnce) return;
  parallel_for(pages, kHugePagesAtOnce, [&](int64_t first, int64_t last) {
    for (int64_t page = first; page < last; ++page) {
      [[maybe_unused]] const char touched = *static_cast<volatile char*>(memory_ + page * kHugePage);
    }
    char* start = memory_ + first * kHugePage;
    if (madvise(start, (last - first) * kHugePage, kCollapse) != 0)
      prefault(start, (last - first) * kHugePage);
  });
}

void Arena::set_current_call(std::string_view name) const { memory_[name.copy(memory_, kSlot - 1)] = '\0'; }

std::string Arena::current_call() const { return {memory_, strnlen(memory_, kSlot)}; }

}  // namespace dnnrepro
