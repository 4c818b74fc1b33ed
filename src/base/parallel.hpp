#pragma once

#include <cstdint>
#include <functional>

// Compiles a hot loop for several instruction sets; the loader picks one at run time.
#if defined(__x86_64__) && !defined(__clang__)
#define DNNREPRO_VECTORISED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define DNNREPRO_VECTORISED
#endif

namespace dnnrepro {

// The cores that this process may use.
int usable_cores();

// Calls body(first, last) for each piece of [0, count), `grain` items at a time, on the caller's thread and
// on one shared pool. The pieces do not depend on the number of cores. It may be nested, and it rethrows.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

// While one of these lives, loops use at most a quarter of the cores. Even at a low priority, busy cores slow
// another program's threads, since they share caches and hardware threads.
class FewCores {
 public:
  FewCores();
  FewCores(const FewCores&) = delete;
  FewCores& operator=(const FewCores&) = delete;
  ~FewCores();
};

// The same as parallel_for, with a call of body(index) for each item.
template <class Body>
void parallel_each(int64_t count, int64_t grain, const Body& body) {
  parallel_for(count, grain, [&](int64_t first, int64_t last) {
    for (int64_t index = first; index < last; ++index) body(index);
  });
}

// A grain that gives each piece enough work to be worth a hand-over.
inline int64_t grain_for(double operations_per_item) {
  return 1 + static_cast<int64_t>(65536 / (1 + operations_per_item));
}

}  // namespace dnnrepro
