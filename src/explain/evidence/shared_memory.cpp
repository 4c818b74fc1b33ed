#include "explain/evidence/shared_memory.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

namespace dnnrepro {
namespace {

std::shared_ptr<SharedMemory> mapped(int64_t bytes, int flags, int file) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  return data == MAP_FAILED ? nullptr : std::make_shared<SharedMemory>(static_cast<std::byte*>(data), bytes);
}

}  // namespace

std::shared_ptr<SharedMemory> SharedMemory::make(int64_t bytes) {
  return mapped(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

std::shared_ptr<SharedMemory> SharedMemory::of(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? mapped(status.st_size, MAP_SHARED, file.get()) : nullptr;
}

SharedMemory::~SharedMemory() { munmap(data_, bytes_); }

}  // namespace dnnrepro
