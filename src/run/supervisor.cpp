#include "run/supervisor.hpp"

#include <shared_mutex>

#include "base/host.hpp"
#include "base/parallel.hpp"
#include "base/path_text.hpp"
#include "model/case/status.hpp"
#include "results/check/verdict.hpp"
#include "run/gpu/library.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kTooLittleForCudnn = int64_t{256} << 20;
constexpr double kBytesOfAWorker = 1 << 30;  // its context and cuDNN's kernels, with room to spare
constexpr int kMostWorkers = 16;
// The most workers at once, apart from those that are compiling. More would only queue for the GPU, and each
// load the same kernels. A timing makes all the others wait, so timed runs use fewer.
constexpr int kMostSharing = 4;
constexpr int kMostSharingWithTimings = 2;

bool may_have_harmed_context(const Result& result) {
  return !result.tensors.empty() || (result.failure && !is_refusal(result.failure->status));
}

// Other workers' cases may have held the memory, or the GPU.
bool may_be_from_sharing(const Result& result) {
  return result.observed == Verdict::hang ||
         (result.failure && is_out_of_memory_status(result.failure->status));
}

// One for the process, since several runners may share a GPU.
std::shared_mutex& gpu_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

}  // namespace

WorkerSupervisor::WorkerSupervisor(const RunOptions& options)
    : options_(options), environment_(describe_host()) {
  const fs::path named =
      options.cudnn.empty() ? fs::path(environment_variable("DNNREPRO_CUDNN")) : options.cudnn;
  if (!named.empty()) {
    cudnn_ = chosen_cudnn(named);
    if (options.cudnn.empty()) cudnn_->origin = "DNNREPRO_CUDNN";
  }
  for (const CudnnCopy& copy : find_cudnn_copies()) {
    if (!cudnn_) cudnn_ = copy;
    if (real_path(copy.library) != real_path(cudnn_->library))
      environment_.other_cudnns.push_back(copy.text());
  }
  if (cudnn_)
    std::tie(environment_.cudnn_folder, environment_.cudnn_origin) =
        std::pair(cudnn_->folder().string(), cudnn_->origin);
  // It starts while the caller prepares its cases.
  WorkerPool::Lease(pool_).seat().worker.emplace(options_, cudnn_);
}

void WorkerSupervisor::learn(const std::optional<Environment>& found) {
  if (!found) return;
  const std::lock_guard lock(environment_mutex_);
  Environment& known = environment_;
  if (known.gpus.empty()) known.gpus = found->gpus;
  known.driver_cuda = found->driver_cuda;
  known.cudnn = found->cudnn;
  known.cudnn_cuda = found->cudnn_cuda;
  known.cudnn_max_capability = found->cudnn_max_capability;
  known.stand_in = found->stand_in;
  for (const std::string& text : found->libraries) {
    const std::string library = path_from_text(text);
    if (!contains(known.libraries, library)) known.libraries.push_back(library);
    // Containers often lack the kernel module's files, but the driver's library carries the same number.
    const std::string name = fs::path(library).filename();
    if (known.driver.empty() && name.starts_with("libcuda.so.") && name != "libcuda.so.1")
      known.driver = name.substr(11);
  }
}

Result WorkerSupervisor::start_failure(Result result) const {
  const Failure& failure = *result.failure;
  const bool hidden = failure.status == "CUDA_ERROR_NO_DEVICE" &&
                      environment_.variables.contains("CUDA_VISIBLE_DEVICES") &&
                      contains(Strings{"", "-1"}, environment_.variables.at("CUDA_VISIBLE_DEVICES"));
  const bool driver_absent =
      contains(Strings{"CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_STUB_LIBRARY", kLibraryNotLoaded}, failure.status);
  const bool no_gpu = hidden || (environment_.gpus.empty() && driver_absent && !has_nvidia_hardware());
  const std::string required = environment_variable("DNNREPRO_REQUIRE_GPU");
  if (no_gpu && (required.empty() || required == "0"))
    return {.reason = hidden ? "CUDA_VISIBLE_DEVICES hides every GPU" : "this machine has no NVIDIA GPU"};

  if (result.reason.empty()) result.reason = describe(failure);
  if (no_gpu) result.reason = "DNNREPRO_REQUIRE_GPU is set, and there is no GPU: " + result.reason;
  for (const Gpu& gpu : environment_.gpus) {
    if (gpu.free_bytes > 0 && gpu.free_bytes < kTooLittleForCudnn)
      result.reason += fmt::format(" (only {} of the GPU's memory is free)", human_bytes(gpu.free_bytes));
  }
  result.verdict = result.observed = Verdict::error;
  result.cause = "environment";
  return result;
}

std::optional<Result> WorkerSupervisor::start_worker(WorkerPool::Seat& seat) {
  if (seat.is_ready) return std::nullopt;
  if (!seat.worker) seat.worker.emplace(options_, cudnn_);
  const Reply hello = seat.worker->await_start();
  learn(hello.environment);
  seat.is_ready = !hello.result.failure;
  if (seat.is_ready) return std::nullopt;
  seat.retire_worker();
  const std::lock_guard lock(environment_mutex_);
  return start_failure(hello.result);
}

int64_t WorkerSupervisor::most_workers() {
  const std::lock_guard lock(environment_mutex_);
  const Gpu& gpu = environment_.gpus.at(options_.gpu);
  const double room = options_.memory_for_workers * static_cast<double>(gpu.free_bytes);
  return std::min({1 + static_cast<int>(room / kBytesOfAWorker),
                   options_.jobs > 0 ? options_.jobs : usable_cores(), kMostWorkers});
}

std::optional<Result> WorkerSupervisor::obstacle() {
  const std::lock_guard lock(first_start_mutex_);
  if (!started_) {
    obstacle_ = start_worker(WorkerPool::Lease(pool_).seat());
    if (!obstacle_)
      pool_.allow(most_workers(),
                  options_.timing == TimingMode::none ? kMostSharing : kMostSharingWithTimings);
    started_ = true;
  }
  return obstacle_;
}

Environment WorkerSupervisor::environment() {
  obstacle();
  const std::lock_guard lock(environment_mutex_);
  return environment_;
}

WorkerSupervisor::Visit WorkerSupervisor::visit(WorkerPool::Seat& seat, const Request& request,
                                                const Arena& arena) {
  const bool fresh = seat.worker->served() == 0;
  std::shared_lock with_others(gpu_mutex(), std::defer_lock);
  std::unique_lock alone(gpu_mutex(), std::defer_lock);
  const auto end_set_up = [&] { seat.setting_up_since = WorkerPool::Clock::time_point::max(); };
  seat.setting_up_since = WorkerPool::Clock::now();
  Reply reply = seat.worker->ask(request, arena, [&](Stage stage) {
    end_set_up();
    if (stage == Stage::calls && !request.runs_alone) return with_others.lock();
    if (with_others) with_others.unlock();
    if (!alone) alone.lock();
  });
  end_set_up();
  learn(reply.environment);
  // A worker that hangs or has died still holds the GPU, so it goes before the turn ends.
  if (reply.out_of_host_memory || may_have_harmed_context(reply.result)) {
    if (with_others && reply.final) with_others.unlock();
    seat.retire_worker();
  }
  return {std::move(reply), fresh};
}

WorkerSupervisor::Visit WorkerSupervisor::execute(Request request, const Arena& arena, bool in_fresh_worker) {
  request.takes_turns = options_.memory_for_workers > 0;
  while (true) {
    WorkerPool::Lease lease(pool_);
    WorkerPool::Seat& seat = lease.seat();
    if (in_fresh_worker) seat.retire_used_worker();
    std::optional<Result> failure = start_worker(seat);
    // A GPU in exclusive mode takes one process only, and that is no fault.
    if (failure && lease.abandon()) continue;
    if (failure) {  // it started once, so the GPU has since gone bad
      failure->verdict = failure->observed = Verdict::error;
      failure->cause = "environment";
      return {{.result = *failure}, true};
    }
    Visit made = visit(seat, request, arena);
    if (!may_be_from_sharing(made.reply.result) || request.runs_alone || !pool_.is_shared()) return made;
    request.runs_alone = true;
  }
}

void WorkerSupervisor::replace_worker() { WorkerPool::Lease(pool_).seat().retire_used_worker(); }

}  // namespace dnnrepro
