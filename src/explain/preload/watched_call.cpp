#include "explain/preload/watched_call.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <bit>
#include <utility>

#include "explain/preload/python.hpp"

namespace dnnrepro::watcher {
namespace {

// Linux does the reading, so a bad address fails and does not crash.
bool read_host(void* to, uint64_t from, uint64_t bytes) {
  const iovec target{to, bytes};
  const iovec source{std::bit_cast<void*>(from), bytes};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == static_cast<ssize_t>(bytes);
}

bool read_memory(const Gpu* gpu, CUstream stream, const Command& command, uint64_t from) {
  void* to = map_shared(command.path.data(), command.offset, command.bytes);
  if (to == nullptr) return false;
  const bool done = command.kind == Command::Kind::read_host
                        ? read_host(to, from, command.bytes)
                        : gpu != nullptr && gpu->download(stream, to, from, command.bytes) == CUDA_SUCCESS;
  munmap(to, command.bytes);
  return done;
}

// Sends a report, and does as dnnrepro says until it lets the program go on.
bool report_and_wait(const Report& report, std::string_view body, const Description& description,
                     const Gpu* gpu, CUstream stream, Command& command) {
  Channel& channel = this_thread().channel;
  bool alive = channel.send(report, body, description.pointers().addresses);
  while (alive && (alive = channel.receive(command)) && command.kind != Command::Kind::proceed) {
    const bool describes = command.kind == Command::Kind::describe;
    const bool done =
        describes || read_memory(gpu, stream, command, description.pointers().real(command.address));
    alive = channel.send({.kind = Report::Kind::answer, .gpu_error = done ? 0 : 1},
                         describes ? description.details() : "");
  }
  if (!alive) this_process().detached = true;
  return alive;
}

void note_free_memory(Report& report, const Gpu* gpu) {
  size_t free = 0;
  size_t total = 0;
  if (gpu == nullptr || gpu->driver().memory_info(&free, &total) != CUDA_SUCCESS) return;
  report.free_bytes = static_cast<int64_t>(free);
  report.total_bytes = static_cast<int64_t>(total);
}

void name_gpu(Description& description, const Gpu* gpu) {
  if (gpu == nullptr) return;
  description.add("gpu", std::string_view(gpu->name()));
  description.add("context", gpu->id());
}

}  // namespace

bool save_last_error(const Cudnn& cudnn) {
  std::array<char, 4096> message{};
  cudnn.last_error(message.data(), message.size() - 1);
  if (message[0] != 0) this_thread().unread_error = message.data();
  return message[0] != 0;
}

std::string failure_fields(const Cudnn& cudnn, cudnnStatus_t status) {
  std::string fields;
  if (status == CUDNN_STATUS_SUCCESS) return fields;
  const std::string message = save_last_error(cudnn) ? this_thread().unread_error : "";
  append_field(fields, 0, FieldKind::enumerator, "status", cudnn.status_name(status));
  append_field(fields, 0, FieldKind::text, "message", message.substr(0, message.find('\n')));
  return fields;
}

WatchedCall::WatchedCall(const Cudnn& cudnn, Gpu* gpu, Description& description, bool into_graph)
    : cudnn_(cudnn), gpu_(gpu), description_(description) {
  name_gpu(description, gpu);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult known = CUDA_ERROR_INVALID_HANDLE;
  if (gpu != nullptr && description.handle() != nullptr &&
      cudnn.get_stream(description.handle(), &stream_) == 0)
    known = gpu->driver().is_capturing(stream_, &capture);
  // Such a call does not run now, and its pointers may be made up.
  const bool recorded = into_graph || capture != CU_STREAM_CAPTURE_STATUS_NONE;
  if (recorded) description.add("recorded", 1);
  if (recorded || known != CUDA_SUCCESS) gpu_ = nullptr;
  description.add("scanned", gpu_ != nullptr && gpu_->can_scan() ? 1 : 0);
  Gpu::note_if_fatal(known);

  TraceBuffer& trace = *this_process().trace;
  report_ = {.kind = Report::Kind::call, .ordinal = ++trace.calls, .thread = this_thread().number};
  cached_ = find_policy();
  if (cached_ == nullptr) return;
  const Policy& policy = cached_->policy;
  if (report_.source == 0 && policy.wants_source) report_.source = python_source(false);
  Entry& entry = *(entry_ = &trace.entry(report_.ordinal));
  entry.ordinal = 0;
  entry.stage = Entry::Stage::entered;
  entry.thread = report_.thread;
  entry.source = report_.source;
  entry.policy = report_.number = policy.id;
  for (size_t i = 0; i < kMaxLinks; ++i) entry.links[i] = description.pointers().real(policy.links[i]);
  entry.progress = {};
  entry.ordinal = report_.ordinal;
  marked_ = gpu_ != nullptr && gpu_->can_scan() && gpu_->mark_begun(stream_, entry);
}

void WatchedCall::finish(cudnnStatus_t status) {
  if (entry_ == nullptr) return;
  const bool failed = status != CUDNN_STATUS_SUCCESS;
  const bool scanning =
      marked_ && !failed && gpu_->scan(stream_, *entry_, cached_->policy, description_.pointers());
  if (failed || reports_outcome_) {
    const std::string failure = failure_fields(cudnn_, status);
    report_.kind = Report::Kind::outcome;
    if (entry_->source == 0) entry_->source = python_source(true);
    if (gpu_ != nullptr) gpu_->wait_for(stream_);
    report_.gpu_error = this_process().trace->gpu_error;
    if (failed) note_free_memory(report_, gpu_);
    Command reply;
    report_and_wait(report_, failure, description_, gpu_, stream_, reply);
  }
  entry_->stage = scanning ? Entry::Stage::awaiting_scan : Entry::Stage::over;
}

std::shared_ptr<CachedPolicy> WatchedCall::find_policy() {
  ProcessState& process = this_process();
  const uint64_t hash = description_.hash();
  const bool follows_another = std::exchange(this_thread().last_description, hash) != hash;
  // A policy expires here a little before dnnrepro forgets it, so that calls under way are still known there.
  const auto has_expired = [&](const auto& known) {
    return known.second->policy.id + kMaxPolicies * 3 / 4 < process.newest_policy;
  };
  {
    const std::lock_guard lock(process.mutex);
    const auto known = process.policies.find(hash);
    if (known != process.policies.end() && !has_expired(*known) && !must_ask(*known->second, follows_another))
      return known->second;
  }
  report_.source = python_source(true);
  Command reply;
  if (!report_and_wait(report_, description_.fields(), description_, gpu_, stream_, reply)) return nullptr;
  auto cached = std::make_shared<CachedPolicy>();
  cached->policy = reply.policy;
  cached->values_hash = hash_of_values(reply.policy);
  reports_outcome_ = reply.policy.report_outcome;
  if (gpu_ != nullptr && gpu_->can_scan()) gpu_->grow_dump_buffer(reply.policy);
  const std::lock_guard lock(process.mutex);
  process.newest_policy = std::max(process.newest_policy, reply.policy.id);
  if (process.policies.size() >= kMaxPolicies) std::erase_if(process.policies, has_expired);
  return process.policies[hash] = cached;
}

bool WatchedCall::must_ask(CachedPolicy& cached, bool follows_another) const {
  const TraceBuffer& trace = *this_process().trace;
  const Policy& policy = cached.policy;
  return ++cached.calls == policy.ask_after || (policy.ask_on_return && follows_another) ||
         (report_.ordinal >= trace.save_from && report_.ordinal < trace.save_before) ||
         hash_of_values(policy) != cached.values_hash;
}

// This memory is safe to read, since cuDNN is about to read it too.
uint64_t WatchedCall::hash_of_values(const Policy& policy) const {
  uint64_t hash = 0;
  for (const Policy::Value& value : policy.values) {
    const auto* bytes = std::bit_cast<const char*>(description_.pointers().real(value.address));
    if (bytes != nullptr) hash = hash * 31 + std::hash<std::string_view>()({bytes, value.bytes});
  }
  return hash;
}

void report_refusal(std::string failure, Description& description, std::string_view earlier) {
  const Gpu* gpu = Gpu::current();
  name_gpu(description, gpu);
  Report report{.kind = Report::Kind::refusal, .thread = this_thread().number, .source = python_source(true)};
  if (gpu != nullptr) {
    const OutsideCapture outside(gpu->driver());
    size_t bytes = 0;
    Gpu::note_if_fatal(gpu->driver().memory_info(&bytes, &bytes));
    note_free_memory(report, gpu);
  }
  report.ordinal = this_process().trace->calls + 1;
  report.gpu_error = this_process().trace->gpu_error;
  Command reply;
  report_and_wait(report, failure.append(description.fields()).append(earlier), description, nullptr, nullptr,
                  reply);
}

}  // namespace dnnrepro::watcher
