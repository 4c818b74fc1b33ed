#include "explain/evidence/shared_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace dnnrepro {

std::shared_ptr<SharedMemory> SharedMemory::make(int64_t bytes) {
  // The limit on files applies to these too, and going past it is a fatal signal.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || static_cast<rlim_t>(bytes) > limit.rlim_cur) return nullptr;
  Descriptor file(memfd_create("dnnrepro", MFD_CLOEXEC));
  if (!file.valid() || ftruncate(file.get(), bytes) != 0) return nullptr;
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (data == MAP_FAILED) return nullptr;
  return std::make_shared<SharedMemory>(std::move(file), static_cast<std::byte*>(data), bytes);
}

SharedMemory::~SharedMemory() { munmap(data_, bytes_); }

std::array<char, 64> SharedMemory::path() const {
  std::array<char, 64> path{};
  fmt::format("/proc/{}/fd/{}", getpid(), file_.get()).copy(path.data(), path.size() - 1);
  return path;
}

}  // namespace dnnrepro
