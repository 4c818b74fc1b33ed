#pragma once

#include <cstdint>
#include <string_view>

namespace dnnrepro {

// Input bytes and fingerprints depend on these functions, so they never change.

// The SplitMix64 generator's output number `index` for the state `key`.
constexpr uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// In [0, 1).
constexpr double random_fraction(uint64_t key, uint64_t index) {
  return static_cast<double>(static_cast<int64_t>(random_bits(key, index) >> 11)) * 0x1p-53;
}

// FNV-1a, with a last mix so that every bit depends on every byte.
constexpr uint64_t hash_bytes(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return random_bits(hash, 0);
}

// A seeded stream that is the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : key_(random_bits(seed, 0)) {}

  double fraction() { return random_fraction(key_, drawn_++); }
  bool chance(double probability) { return fraction() < probability; }
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_bits(key_, drawn_++) % static_cast<uint64_t>(high - low + 1));
  }
  template <class List>
  auto pick(const List& list) {
    return list[between(0, static_cast<int64_t>(list.size()) - 1)];
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace dnnrepro
