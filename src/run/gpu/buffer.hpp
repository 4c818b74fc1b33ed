#pragma once

#include <optional>

#include "model/case/tensor.hpp"
#include "run/gpu/damage.hpp"
#include "run/gpu/driver.hpp"

namespace dnnrepro {

// Poisoned device memory between two guard bands.
class GuardedBuffer {
 public:
  static constexpr int64_t kGuardBytes = 4096;

  GuardedBuffer(const Driver& driver, std::string name, int64_t bytes, int64_t offset_bytes);

  const std::string& name() const { return name_; }
  int64_t bytes() const { return bytes_; }
  Driver::Address address() const { return memory_.address() + front_; }

  std::optional<MemoryDamage> check_guards() const;
  std::optional<MemoryDamage> check_unchanged(const Tensor& original) const;

 private:
  const Driver& driver_;
  std::string name_;
  int64_t bytes_;
  int64_t front_;
  DeviceMemory memory_;
};

// Nothing if the `bytes` at `now` equal those of the original from `first_byte` on.
std::optional<MemoryDamage> find_change(const std::string& name, const Tensor& original, int64_t first_byte,
                                        std::byte* now, int64_t bytes);

}  // namespace dnnrepro
