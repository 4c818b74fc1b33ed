#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace dnnrepro {

// A page's first touch often costs more than the arithmetic on it, above all in a virtual machine. What is
// here asks for huge pages, and keeps those touches from falling to one thread.

inline constexpr size_t kHugePage = size_t{2} << 20;

// Not initialised; std::free releases it. Throws std::bad_alloc.
void* allocate_untouched(size_t bytes);

// Maps the pages of memory that is about to be written,
// on every core and without a fault for each. Only a hint.
void prefault(void* memory, size_t bytes);

std::vector<double> zeros(int64_t count);

// An array with no initial values, so that the threads that fill it are the first to touch it.
template <class T>
class Untouched {
 public:
  Untouched() = default;
  explicit Untouched(size_t count)
      : items_(static_cast<T*>(allocate_untouched(count * sizeof(T)))), count_(count) {}

  T* data() const { return items_.get(); }
  std::span<T> all() const { return {data(), count_}; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }  // NOLINT(cppcoreguidelines-no-malloc)
  };
  std::unique_ptr<T, Free> items_;
  size_t count_ = 0;
};

}  // namespace dnnrepro
