#include "run/gpu/buffer.hpp"

#include <atomic>
#include <cstring>

#include "base/parallel.hpp"

namespace dnnrepro {

GuardedBuffer::GuardedBuffer(const Driver& driver, std::string name, int64_t bytes, int64_t offset_bytes)
    : driver_(driver),
      name_(std::move(name)),
      bytes_(bytes),
      front_(kGuardBytes + offset_bytes),
      memory_(driver, front_ + bytes + kGuardBytes) {
  driver_.fill(memory_.address(), kPoison, front_ + bytes + kGuardBytes);
}

std::optional<MemoryDamage> GuardedBuffer::check_guards() const {
  std::vector<unsigned char> bands(2 * kGuardBytes + (bytes_ <= 16 * kGuardBytes ? bytes_ : 0));
  const int64_t back = std::ssize(bands) - kGuardBytes;
  if (back == kGuardBytes + bytes_) {  // one transfer costs less than two
    driver_.download(bands.data(), address() - kGuardBytes, bands.size());
  } else {
    driver_.download(bands.data(), address() - kGuardBytes, kGuardBytes);
    driver_.download(&bands[back], address() + bytes_, kGuardBytes);
  }
  std::optional<MemoryDamage> damage;
  for (const auto& [start, place] : {std::pair(back, bytes_), std::pair(int64_t{0}, -kGuardBytes)}) {
    for (int64_t i = 0; i < kGuardBytes; ++i) {
      if (bands[start + i] == kPoison) continue;
      if (!damage)
        damage = {name_, MemoryDamage::Kind::overrun,           0,      place + i,
                  {},    static_cast<double>(bands[start + i]), kPoison};
      ++damage->count;
    }
  }
  return damage;
}

std::optional<MemoryDamage> GuardedBuffer::check_unchanged(const Tensor& original) const {
  std::optional<MemoryDamage> change;
  driver_.download_in_pieces(address(), bytes_, [&](std::span<std::byte> piece, size_t offset) {
    change = find_change(name_, original, static_cast<int64_t>(offset), piece.data(), std::ssize(piece));
    return !change;
  });
  return change;
}

std::optional<MemoryDamage> find_change(const std::string& name, const Tensor& original, int64_t first_byte,
                                        std::byte* now, int64_t bytes) {
  std::byte* before = original.memory() + first_byte;
  std::atomic<bool> differs = false;
  parallel_for(bytes, 2 * kHugePage, [&](int64_t first, int64_t last) {
    if (std::memcmp(now + first, before + first, last - first) != 0) differs = true;
  });
  if (!differs) return std::nullopt;
  const int64_t size = size_of(original.type());
  const int64_t at = (std::mismatch(now, now + bytes, before).first - now) / size * size;
  const auto value_at = [&](std::byte* memory) {
    return Tensor(original.type(), Layout({1}), memory + at).at(0);
  };
  const int64_t index = original.layout().index_near((first_byte + at) / size);
  return MemoryDamage{name,
                      MemoryDamage::Kind::changed_input,
                      1,
                      index,
                      coordinates_of(index, original.shape()),
                      value_at(now),
                      value_at(before)};
}

}  // namespace dnnrepro
