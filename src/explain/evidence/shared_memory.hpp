#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/descriptor.hpp"

namespace dnnrepro {

// Zeroed memory that another process can map by a path. It takes no disk, and no page until that is touched.
class SharedMemory {
 public:
  // Null if there is no room, since watching must never be what stops a program.
  static std::shared_ptr<SharedMemory> make(int64_t bytes);

  SharedMemory(Descriptor file, std::byte* data, int64_t bytes)
      : file_(std::move(file)), data_(data), bytes_(bytes) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  std::array<char, 64> path() const;
  // The memory stays, and takes no descriptor.
  void close_path() { file_ = Descriptor(); }

 private:
  Descriptor file_;
  std::byte* data_;
  int64_t bytes_;
};

}  // namespace dnnrepro
