#pragma once

#include "explain/preload/scan.hpp"

// What the kernels need of a GPU. The tests' stand-in runs them on the CPU, a block of one thread at a time.
namespace dnnrepro::watcher {

#ifdef __NVPTX__
#define DNNREPRO_ON_GPU __attribute__((device, always_inline)) inline
#define DNNREPRO_CALLED_ON_GPU __attribute__((device, noinline)) inline
#define DNNREPRO_KERNEL extern "C" __attribute__((global, launch_bounds(kScanThreads, 3)))
#define DNNREPRO_IN_GPU_MEMORY __attribute__((device))
#define DNNREPRO_IN_BLOCK_MEMORY __attribute__((shared))
#define DNNREPRO_AS_GLOBAL __attribute__((address_space(1)))
#define DNNREPRO_UNROLLED _Pragma("unroll")
DNNREPRO_ON_GPU Word thread_number() { return __nvvm_read_ptx_sreg_tid_x(); }
DNNREPRO_ON_GPU Word threads_in_block() { return kScanThreads; }
DNNREPRO_ON_GPU Word block_number() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DNNREPRO_ON_GPU bool any_in_block(bool holds) { return __nvvm_bar0_or(holds) != 0; }
DNNREPRO_ON_GPU void publish_to_gpu() { __nvvm_membar_gl(); }
DNNREPRO_ON_GPU void publish_to_host() { __nvvm_membar_sys(); }
// On a GPU that has this instruction, the watcher takes it out of its comment, and lets the kernel start
// early.
DNNREPRO_ON_GPU void await_earlier_kernels() { asm volatile("/* griddepcontrol.wait; */" ::: "memory"); }
DNNREPRO_ON_GPU Word nanoseconds_now() {
  Word now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
#else
#define DNNREPRO_ON_GPU inline
#define DNNREPRO_CALLED_ON_GPU inline
#define DNNREPRO_KERNEL inline
#define DNNREPRO_IN_GPU_MEMORY inline
#define DNNREPRO_IN_BLOCK_MEMORY inline thread_local
#define DNNREPRO_AS_GLOBAL
#define DNNREPRO_UNROLLED
inline Word thread_number() { return 0; }
inline Word threads_in_block() { return 1; }
inline thread_local Word simulated_block = 0;
inline Word block_number() { return simulated_block; }
inline void await_earlier_kernels() {}
inline bool any_in_block(bool holds) { return holds; }
inline void publish_to_gpu() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void publish_to_host() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline Word simulated_nanoseconds = 1;
inline Word nanoseconds_now() { return simulated_nanoseconds; }
#endif

using Chunk = Word __attribute__((vector_size(16), may_alias));

template <class T>
DNNREPRO_ON_GPU T* at(Word address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

DNNREPRO_ON_GPU Chunk chunk_at(Word address) { return *at<DNNREPRO_AS_GLOBAL Chunk>(address); }

// An element of up to 8 bytes, wherever it lies.
DNNREPRO_ON_GPU Word bits_at(Word address, Word bytes) {
  Word bits = 0;
  for (Word i = 0; i < bytes; ++i) bits |= Word{*at<unsigned char>(address + i)} << 8 * i;
  return bits;
}

DNNREPRO_ON_GPU Word index_in(const Region& indices, Word number) {
  return bits_at(indices.address + number * indices.element_bytes, indices.element_bytes);
}

// A ragged tensor's size changes from call to call, and only its offsets tell.
DNNREPRO_ON_GPU Region present_part(const Scan& scan, unsigned number) {
  const Region region = scan.regions[number];
  if (region.offset_bytes == 0) return region;
  const Region offsets = scan.regions[region.indices];
  return region.tokens(index_in(offsets, 0),
                       index_in(offsets, offsets.run_bytes / offsets.element_bytes - 1));
}

}  // namespace dnnrepro::watcher
