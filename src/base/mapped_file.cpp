#include "base/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace dnnrepro {

MappedFile::MappedFile(const fs::path& path, int64_t max_bytes) {
  const auto reject_read = [&] { reject("cannot read {}: {}", path.string(), std::strerror(errno)); };
  std::error_code ignored;
  if (is_present(path) && !fs::is_regular_file(path, ignored))
    reject("{} is not a regular file", path.string());
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.valid() || fstat(file.get(), &status) != 0) reject_read();
  if (status.st_size > max_bytes)
    reject("{} is larger than the limit of {}", path.string(), human_bytes(max_bytes));
  size_ = status.st_size;
  stamp_ = fmt::format("{} {} {}.{}", status.st_ino, size_, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  if (size_ == 0) return;
  void* memory = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) reject_read();
  memory_.reset(static_cast<char*>(memory), [size = size_](char* start) { munmap(start, size); });
}

}  // namespace dnnrepro
