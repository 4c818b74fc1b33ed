#pragma once

#include <mutex>
#include <string>

#include "explain/preload/libraries.hpp"
#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// One of the program's CUDA contexts, with the watcher's kernels in it.
class Gpu {
 public:
  enum class Use { failure, sample };

  // The calling thread's. Null if it has none.
  static Gpu* current();

  Gpu(const Driver& driver, Word id) : driver_(driver), id_(id) {}

  const Driver& driver() const { return driver_; }
  const std::string& name() const { return name_; }  // its number and its PCI address
  Word id() const { return id_; }
  bool can_scan() const { return scan_ != nullptr; }

  // The trace buffer, at the address at which this context's kernels can reach it.
  TraceBuffer& trace() const { return *trace_; }
  Progress* replays();  // null if they cannot be followed
  // It has at least these bytes if there is room for them.
  KeptBuffer buffer(Use use, uint64_t bytes);
  uint64_t buffer_room() const { return buffer_room_; }

  // These queue work, and never wait.
  bool mark_begun(CUstream stream, const Scan& scan) const;
  bool scan(CUstream stream, const Scan& scan) const;
  // The same two, for the nodes of a graph.
  struct Kernels {
    Kernels(const Gpu& gpu, const Scan& given);
    Kernels(const Kernels&) = delete;
    Kernels& operator=(const Kernels&) = delete;

    std::array<void*, 3> mark_arguments;
    void* scan_argument;
    Driver::Kernel mark;
    Driver::Kernel scan;
  };

  // Gives up after a few seconds, since the stream may be waiting for this very thread.
  CUresult wait_for(CUstream stream) const;
  CUresult download(CUstream stream, void* to, uint64_t from, uint64_t bytes) const;

  // Notes an error in the trace buffer if it is one that ends a context, and returns it; else 0.
  static int note_if_fatal(CUresult result);

 private:
  void start();
  void share_memory();
  bool pin(void* memory, uint64_t bytes) const;
  bool launch(const Driver::Kernel& kernel, CUstream stream, bool is_in_graph) const;
  static void wait_at_exit();

  const Driver& driver_;
  Word id_;
  std::once_flag started_;
  std::string name_;
  bool starts_early_ = false;
  // Mapped again for each context, since memory stays pinned only while the context that pinned it lives.
  TraceBuffer* trace_ = nullptr;
  CUfunction mark_ = nullptr;
  CUfunction scan_ = nullptr;
  GpuTrace* own_trace_ = nullptr;
  uint64_t buffer_room_ = 0;  // the bytes of each buffer that are mapped
  std::mutex pinning_;
  std::array<std::atomic<uint64_t>, 2> pinned_bytes_{};  // by use
  bool has_pinned_replays_ = false;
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
