#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/descriptor.hpp"

namespace dnnrepro {

// Memory that other processes have too. It takes no disk, and no page until that is touched.
class SharedMemory {
 public:
  // These two give null if there is no room, since watching must never be what stops a program.
  static std::shared_ptr<SharedMemory> make(int64_t bytes);  // zeroed
  static std::shared_ptr<SharedMemory> of(const Descriptor& file);

  SharedMemory(std::byte* data, int64_t bytes) : data_(data), bytes_(bytes) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  template <class Header>
  Header& as() const {
    return *reinterpret_cast<Header*>(data_);
  }

 private:
  std::byte* data_;
  int64_t bytes_;
};

}  // namespace dnnrepro
