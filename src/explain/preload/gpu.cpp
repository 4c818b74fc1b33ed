#include "explain/preload/gpu.hpp"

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

// Enough blocks to fill the largest GPU, each with enough to read that starting it pays.
constexpr Word kMaxBlocks = 528;
constexpr Word kBytesForABlock = 32 << 10;
constexpr uint64_t kDumpStep = 8 << 20;
constexpr uint64_t kShareOfAddressSpace = 64;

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
  driver_.pci_address(pci.data(), pci.size() - 1, device);
  name_ = std::to_string(device) + " " + pci.data();
  CUmodule module = nullptr;
  CUfunction scan = nullptr;
  if (this_process().trace->scans)
    trace_ = static_cast<TraceBuffer*>(map_shared(this_process().trace_path.data(), 0, sizeof(TraceBuffer)));
  if (trace_ != nullptr && pin(trace_, sizeof(TraceBuffer)) &&
      driver_.load_module(&module, dnnrepro_kernels) == CUDA_SUCCESS &&
      driver_.find_kernel(&mark_, module, "mark_begun") == CUDA_SUCCESS &&
      driver_.find_kernel(&scan, module, "scan_call") == CUDA_SUCCESS)
    scan_ = scan;
  // Exit handlers run in reverse order, so this one runs before CUDA's clean-up.
  static const int registered = std::atexit(wait_at_exit);
  static_cast<void>(registered);
}

// The kernels use the host's addresses, which suits every GPU since Pascal.
bool Gpu::pin(void* memory, uint64_t bytes) const {
  const CUresult result =
      driver_.pin(memory, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  CUdeviceptr address = 0;
  return result == CUDA_SUCCESS && driver_.device_address(&address, memory, 0) == CUDA_SUCCESS &&
         address == reinterpret_cast<CUdeviceptr>(memory);
}

bool Gpu::mark_begun(CUstream stream, Entry& entry) const {
  Progress* progress = &trace_->entry(entry.ordinal).progress;
  Word ordinal = entry.ordinal;
  std::array<void*, 2> arguments{&progress, &ordinal};
  const CUresult result = driver_.launch(mark_, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr);
  note_if_fatal(result);
  return result == CUDA_SUCCESS;
}

bool Gpu::scan(CUstream stream, Entry& entry, const Policy& policy, const Pointers& pointers) const {
  const bool fits = policy.dump_bytes > 0 && policy.dump_bytes <= dump_bytes_;
  Scan scan{entry.ordinal,          &trace_->entry(entry.ordinal).progress,
            fits ? dump_ : nullptr, &trace_->skip_dump[policy.id % kMaxPolicies],
            policy.region_count,    {}};
  Word output_bytes = 0;
  for (unsigned i = 0; i < policy.region_count; ++i) {
    Region& region = scan.regions[i] = policy.regions[i];
    region.address = pointers.real(region.address);
    if (region.is_output) output_bytes += region.runs() * region.run_bytes;
  }
  const auto blocks = static_cast<unsigned>(std::clamp<Word>(output_bytes / kBytesForABlock, 1, kMaxBlocks));
  void* argument = &scan;
  const CUresult result =
      driver_.launch(scan_, blocks, 1, 1, kScanThreads, 1, 1, 0, stream, &argument, nullptr);
  note_if_fatal(result);
  return result == CUDA_SUCCESS;
}

// It only grows, in place, since kernels that are still queued hold its address.
void Gpu::grow_dump_buffer(const Policy& policy) {
  const std::lock_guard lock(dump_mutex_);
  if (policy.dump_bytes <= dump_bytes_) return;
  const uint64_t wanted = (policy.dump_bytes + kDumpStep - 1) / kDumpStep * kDumpStep;
  if (dump_ == nullptr) {
    // Under ulimit -v the address space is the program's. Larger calls then go without a dump.
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    dump_room_ = std::min<uint64_t>(kMaxDumpBytes, limit.rlim_cur / kShareOfAddressSpace);
    dump_ = static_cast<DumpBuffer*>(map_shared(policy.dump_path.data(), 0, dump_room_));
  }
  if (wanted > dump_room_) return;
  const OutsideCapture outside(driver_);
  if (dump_ != nullptr && pin(reinterpret_cast<char*>(dump_) + dump_bytes_, wanted - dump_bytes_))
    dump_bytes_ = wanted;
}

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
  if (process.trace == nullptr || process.detached) return;
  // Only the current context is asked, since any other may have been destroyed by now.
  const auto is_dead = [&] { return note_if_fatal(process.driver()->query_stream(nullptr)) != 0; };
  const auto is_awaited = [](const Entry& entry) {
    return entry.stage == Entry::Stage::awaiting_scan &&
           __atomic_load_n(&entry.progress.scanned, __ATOMIC_ACQUIRE) != entry.ordinal;
  };
  wait_until(std::chrono::seconds(3),
             [&] { return is_dead() || std::ranges::none_of(process.trace->entries, is_awaited); });
}

}  // namespace dnnrepro::watcher
