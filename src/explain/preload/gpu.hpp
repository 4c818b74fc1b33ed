#pragma once

#include <mutex>
#include <string>

#include "explain/preload/libraries.hpp"
#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// One of the program's CUDA contexts, with the watcher's kernels in it.
class Gpu {
 public:
  // The calling thread's. Null if it has none.
  static Gpu* current();

  Gpu(const Driver& driver, Word id) : driver_(driver), id_(id) {}

  const Driver& driver() const { return driver_; }
  const std::string& name() const { return name_; }  // its number and its PCI address
  Word id() const { return id_; }
  bool can_scan() const { return scan_ != nullptr; }

  // These two queue a kernel, and never wait.
  bool mark_begun(CUstream stream, Entry& entry) const;
  bool scan(CUstream stream, Entry& entry, const Policy& policy, const Pointers& pointers) const;

  void grow_dump_buffer(const Policy& policy);
  // Gives up after a few seconds, since the stream may be waiting for this very thread.
  CUresult wait_for(CUstream stream) const;
  CUresult download(CUstream stream, void* to, uint64_t from, uint64_t bytes) const;
  // Notes an error in the trace buffer if it is one that ends a context, and returns it; else 0.
  static int note_if_fatal(CUresult result);

 private:
  void start();
  bool pin(void* memory, uint64_t bytes) const;
  static void wait_at_exit();

  const Driver& driver_;
  Word id_;
  std::once_flag started_;
  std::string name_;
  // Mapped again for each context, since memory stays pinned only while the context that pinned it lives.
  TraceBuffer* trace_ = nullptr;
  CUfunction mark_ = nullptr;
  CUfunction scan_ = nullptr;
  std::mutex dump_mutex_;
  DumpBuffer* dump_ = nullptr;
  uint64_t dump_room_ = 0;              // the bytes that are mapped
  std::atomic<uint64_t> dump_bytes_{};  // those that are pinned
};

// While another thread records a CUDA graph, waiting or pinning would spoil it unless this thread opts out.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Driver& driver) : driver_(driver) { driver_.exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver_.exchange_capture_mode(&mode_); }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace dnnrepro::watcher
