#include "explain/preload/gpu.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "explain/preload/state.hpp"

asm(".pushsection .rodata\n.hidden dnnrepro_kernels\ndnnrepro_kernels: .incbin \"" KERNELS_FILE
    "\"\n.byte 0\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char dnnrepro_kernels[];

namespace dnnrepro::watcher {
namespace {

constexpr uint64_t kPinningStep = 8 << 20;
constexpr uint64_t kMostBufferBytes = uint64_t{2} << 30;
constexpr uint64_t kShareOfAddressSpace = 128;
constexpr int kHopper = 9;

// The kernels, made to wait for the kernel before them by themselves. See await_earlier_kernels().
std::string kernels_that_start_early() {
  std::string ptx = dnnrepro_kernels;
  for (const auto& [old, instead] :
       {std::pair<std::string_view, std::string_view>{".version 6.0", ".version 7.8"},
        {".target sm_50", ".target sm_90"},
        {"/* griddepcontrol.wait; */", "griddepcontrol.wait;"}}) {
    for (size_t at = 0; (at = ptx.find(old, at)) != std::string::npos;) ptx.replace(at, old.size(), instead);
  }
  return ptx;
}

// CUDA copies a kernel's arguments, and does not write to them.
std::array<void*, 3> arguments_of_mark(const Scan& given) {
  Scan& scan = const_cast<Scan&>(given);
  return {&scan.progress, &scan.ordinal, &scan.is_in_graph};
}

template <class Done>
void wait_until(std::chrono::seconds timeout, Done done) {
  const auto start = std::chrono::steady_clock::now();
  while (!done() && std::chrono::steady_clock::now() - start < timeout) usleep(20);
}

}  // namespace

Gpu* Gpu::current() {
  ProcessState& process = this_process();
  const Driver* driver = process.driver();
  CUcontext context = nullptr;
  if (driver == nullptr || driver->current_context(&context) != CUDA_SUCCESS || context == nullptr)
    return nullptr;
  // A context that was reset keeps its address, and loses the kernels.
  Word id = reinterpret_cast<Word>(context);
  if (driver->context_id) driver->context_id(context, &id);
  std::unique_lock lock(process.mutex);
  const auto known = std::ranges::find(process.gpus, id, &Gpu::id);
  Gpu& gpu = known != process.gpus.end() ? *known : process.gpus.emplace_back(*driver, id);
  lock.unlock();
  std::call_once(gpu.started_, &Gpu::start, &gpu);
  return &gpu;
}

void Gpu::start() {
  const OutsideCapture outside(driver_);
  CUdevice device = 0;
  std::array<char, 32> pci{};
  driver_.device(&device);
  int generation = 0;
  driver_.attribute(&generation, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  starts_early_ = generation >= kHopper && driver_.launch_with;
  driver_.pci_address(pci.data(), pci.size() - 1, device);
  name_ = std::to_string(device) + " " + pci.data();
  CUmodule module = nullptr;
  CUfunction scan = nullptr;
  if (options().checks != 0) share_memory();
  if (own_trace_ != nullptr && pin(trace_, kPinnedTraceBytes) &&
      driver_.load_module(&module, starts_early_ ? kernels_that_start_early().c_str() : dnnrepro_kernels) ==
          CUDA_SUCCESS &&
      driver_.find_kernel(&mark_, module, "mark_begun") == CUDA_SUCCESS &&
      driver_.find_kernel(&scan, module, "scan_call") == CUDA_SUCCESS)
    scan_ = scan;
  // Exit handlers run in reverse order, so this one runs before CUDA's clean-up.
  static const int registered = std::atexit(wait_at_exit);
  static_cast<void>(registered);
}

void Gpu::share_memory() {
  ProcessState& process = this_process();
  // A size of 0 asks for a second mapping of the same pages.
  void* again = mremap(process.trace, 0, kPinnedTraceBytes, MREMAP_MAYMOVE);
  if (again == MAP_FAILED) return;
  trace_ = static_cast<TraceBuffer*>(again);
  // Under ulimit -v the address space is the program's. Larger calls are then cut into slices, or not kept.
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  buffer_room_ = std::min({kMostBufferBytes, uint64_t{limit.rlim_cur} / kShareOfAddressSpace,
                           (SharedFile::largest() - sizeof(GpuTrace)) / 2}) /
                 kLargestPage * kLargestPage;
  const SharedFile file(sizeof(GpuTrace) + 2 * buffer_room_);
  own_trace_ = static_cast<GpuTrace*>(file.map());
  if (own_trace_ != nullptr && !process.channel.send({Parcel::Type::gpu, id_}, &file)) own_trace_ = nullptr;
}

// The kernels use the host's addresses, which suits every GPU since Pascal.
bool Gpu::pin(void* memory, uint64_t bytes) const {
  const CUresult result =
      driver_.pin(memory, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  CUdeviceptr address = 0;
  return result == CUDA_SUCCESS && driver_.device_address(&address, memory, 0) == CUDA_SUCCESS &&
         address == reinterpret_cast<CUdeviceptr>(memory);
}

Progress* Gpu::replays() {
  const std::lock_guard lock(pinning_);
  const OutsideCapture outside(driver_);
  has_pinned_replays_ = has_pinned_replays_ || pin(own_trace_, sizeof(GpuTrace));
  return has_pinned_replays_ ? own_trace_->replays.data() : nullptr;
}

// It only grows, in place, since kernels that are still queued hold its address.
KeptBuffer Gpu::buffer(Use use, uint64_t bytes) {
  char* const start = reinterpret_cast<char*>(own_trace_ + 1) + static_cast<size_t>(use) * buffer_room_;
  std::atomic<uint64_t>& pinned = pinned_bytes_[static_cast<size_t>(use)];
  if (bytes > pinned && bytes <= buffer_room_) {
    const std::lock_guard lock(pinning_);
    const OutsideCapture outside(driver_);
    const uint64_t began = nanoseconds();
    const uint64_t wanted = std::min((bytes + kPinningStep - 1) / kPinningStep * kPinningStep, buffer_room_);
    if (wanted > pinned && pin(start + pinned, wanted - pinned)) pinned = wanted;
    trace_->other_nanoseconds += nanoseconds() - began;
  }
  return {reinterpret_cast<Kept*>(start), pinned};
}

bool Gpu::launch(const Driver::Kernel& kernel, CUstream stream, bool is_in_graph) const {
  // Starting while the kernel before ends saves nearly 2 µs. In a graph it saves nothing.
  CUlaunchAttribute early{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {}, {}};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{kernel.gridDimX, 1, 1, kernel.blockDimX, 1, 1, 0, stream, &early, 1};
  const CUresult result = starts_early_ && !is_in_graph
                              ? driver_.launch_with(&config, kernel.func, kernel.kernelParams, nullptr)
                              : driver_.launch(kernel.func, kernel.gridDimX, 1, 1, kernel.blockDimX, 1, 1, 0,
                                               stream, kernel.kernelParams, nullptr);
  note_if_fatal(result);
  return result == CUDA_SUCCESS;
}

bool Gpu::mark_begun(CUstream stream, const Scan& scan) const {
  return launch(Kernels(*this, scan).mark, stream, scan.is_in_graph);
}

bool Gpu::scan(CUstream stream, const Scan& scan) const {
  return launch(Kernels(*this, scan).scan, stream, scan.is_in_graph);
}

Gpu::Kernels::Kernels(const Gpu& gpu, const Scan& given)
    : mark_arguments(arguments_of_mark(given)),
      scan_argument(const_cast<Scan*>(&given)),
      mark{gpu.mark_, 1, 1, 1, 1, 1, 1, 0, mark_arguments.data(), nullptr},
      scan{gpu.scan_, given.blocks, 1, 1, kScanThreads, 1, 1, 0, &scan_argument, nullptr} {}

CUresult Gpu::wait_for(CUstream stream) const {
  const OutsideCapture outside(driver_);
  CUresult result = CUDA_SUCCESS;
  wait_until(std::chrono::seconds(5),
             [&] { return (result = driver_.query_stream(stream)) != CUDA_ERROR_NOT_READY; });
  note_if_fatal(result);
  return result;
}

CUresult Gpu::download(CUstream stream, void* to, uint64_t from, uint64_t bytes) const {
  if (const CUresult waited = wait_for(stream); waited != CUDA_SUCCESS) return waited;
  const OutsideCapture outside(driver_);
  const CUresult result = driver_.download(to, from, bytes, stream);
  return result != CUDA_SUCCESS ? result : driver_.synchronize_stream(stream);
}

int Gpu::note_if_fatal(CUresult result) {
  const bool ends_context = std::ranges::count(kFatalCudaErrors, static_cast<int>(result)) > 0;
  int none = 0;
  if (ends_context) this_process().trace->gpu_error.compare_exchange_strong(none, result);
  return ends_context ? result : 0;
}

// Lets the last scans finish, and finds out whether the program leaves a dead context behind.
void Gpu::wait_at_exit() {
  ProcessState& process = this_process();
  if (process.trace == nullptr || process.trace->is_abandoned) return;
  // Only the current context is asked, since any other may have been destroyed by now.
  const auto is_dead = [&] { return note_if_fatal(process.driver()->query_stream(nullptr)) != 0; };
  wait_until(std::chrono::seconds(3),
             [&] { return is_dead() || std::ranges::none_of(process.trace->entries, &Entry::is_on_gpu); });
}

}  // namespace dnnrepro::watcher
