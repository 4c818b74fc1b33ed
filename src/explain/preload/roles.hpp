#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <tuple>
#include <utility>

#include "explain/preload/watched_call.hpp"

namespace dnnrepro::watcher {

struct Signature {
  const char* function;
  const char* names;
};

// Returns the status, after reporting it if it is a failure.
cudnnStatus_t report_if_refused(const Cudnn& cudnn, cudnnStatus_t status, Signature signature,
                                std::string_view earlier, auto... arguments) {
  if (status == CUDNN_STATUS_SUCCESS) return status;
  std::string failure = failure_fields(cudnn, status);  // first, since describing may replace cuDNN's message
  Description description(cudnn, this_process().driver(), signature.function);
  description.add_all(signature.names, arguments...);
  report_refusal(status, std::move(failure), description, earlier);
  return status;
}

// A role is what the watcher does round one kind of cuDNN function. `real` makes the program's own call.

// Where a call's work goes, by its first and its last argument.
inline Destination destination_of(const Cudnn& cudnn, auto first, auto... others) {
  [[maybe_unused]] const auto last = std::get<sizeof...(others)>(std::tuple(first, others...));
  if constexpr (std::is_same_v<decltype(last), const cudaGraph_t>) return {.graph = last};
  if constexpr (std::is_same_v<decltype(first), CUstream>) {
    return {first};
  } else {
    CUstream stream = nullptr;
    return first != nullptr && cudnn.get_stream(first, &stream) == 0 ? Destination{stream} : Destination{};
  }
}

inline cudnnStatus_t make_call(WatchedCall& /*call*/, Signature /*signature*/, auto real,
                               auto... /*arguments*/) {
  return real();
}
inline cudnnStatus_t make_call(WatchedCall& call, Signature signature, auto real, cudnnHandle_t handle,
                               void* plan, void* pack, cudaGraph_t graph) {
  if (graph == nullptr) return real();
  return call.fill_graph(signature.function == std::string_view("cudnnBackendUpdateCudaGraph"),
                         [&](CUgraph own) { return real(handle, plan, pack, own); });
}

// A call that launches work.
inline constexpr auto kComputes = [](const Cudnn& cudnn, Signature signature, auto real, auto... arguments) {
  const HostTimes times = this_thread().setup.take();
  save_last_error(cudnn);
  Gpu* gpu = Gpu::current();
  Description description(cudnn, gpu != nullptr ? &gpu->driver() : nullptr, signature.function);
  description.add_all(signature.names, arguments...);
  WatchedCall call(cudnn, gpu, description, destination_of(cudnn, arguments...), times);
  const cudnnStatus_t status = make_call(call, signature, real, arguments...);
  call.finish(status);
  return status;
};

// A call whose tensors are not known. The watcher only follows whether it ends well.
inline constexpr auto kUnread = [](const Cudnn& cudnn, Signature signature, auto real, auto handle_or_stream,
                                   auto...) {
  return kComputes(cudnn, {signature.function, "handle"}, real, handle_or_stream);
};

// A call that matters only if it fails.
inline constexpr auto kPrepares = [](const Cudnn& cudnn, Signature signature, auto real, auto... arguments) {
  save_last_error(cudnn);
  return report_if_refused(cudnn, real(), signature, {}, arguments...);
};

inline constexpr auto kSetsSequences =
    [](const Cudnn& cudnn, Signature signature, auto real, cudnnRNNDataDescriptor_t, cudnnDataType_t type,
       cudnnRNNDataLayout_t layout, int time, int batch, int width, const int* lengths, void*) {
      signature.names = "dataType, layout, maxSeqLength, batchSize, vectorSize, seqLengthArray";
      return report_if_refused(cudnn, real(), signature, this_thread().latest_rnn, type, layout, time, batch,
                               width, std::span(lengths, lengths != nullptr ? std::max(batch, 0) : 0));
    };

// Keeps the settings, since a refused RNN data descriptor says nothing of the network that it was for.
inline constexpr auto kSetsRnn = [](const Cudnn& cudnn, Signature signature, auto real, cudnnRNNDescriptor_t,
                                    auto... settings) {
  Description description(cudnn, nullptr, signature.function);
  description.add_all(std::strchr(signature.names, ',') + 1, settings...);
  this_thread().latest_rnn = description.fields();
  return kPrepares(cudnn, {signature.function, ""}, real);
};

inline constexpr auto kSetsAttribute = [](const Cudnn&, Signature, auto real, void* descriptor,
                                          cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t,
                                          int64_t count, const void* values) {
  ThreadState& thread = this_thread();
  if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS) thread.unfinalized_graph = descriptor;
  if (!VariantPack::has_attribute(name)) return thread.setup.time(real);
  thread.unfinalized_pack = descriptor;
  const cudnnStatus_t status = real();
  const std::lock_guard lock(this_process().mutex);
  if (status == CUDNN_STATUS_SUCCESS) this_process().packs[descriptor].set(name, count, values);
  return status;
};

// The heuristics run when they are asked for their results.
inline constexpr auto kGetsAttribute = [](const Cudnn&, Signature, auto real, void*,
                                          cudnnBackendAttributeName_t name, auto...) {
  SetupClock& setup = this_thread().setup;
  const bool is_heuristic = name == CUDNN_ATTR_ENGINEHEUR_RESULTS;
  return is_heuristic || setup.is_running() ? setup.time(real, is_heuristic) : real();
};

// A graph that no engine takes never becomes a plan. Only cuDNN's log can describe it, so the log is on while
// a graph is finalized.
inline constexpr auto kFinalizes = [](const Cudnn& cudnn, Signature, auto real, void* descriptor) {
  constexpr uint64_t kMostUnreadBytes = 128 << 10;
  ThreadState& thread = this_thread();
  if (descriptor == std::exchange(thread.unfinalized_pack, nullptr)) return real();
  if (descriptor != thread.unfinalized_graph) return thread.setup.time(real);
  thread.unfinalized_graph = nullptr;
  TraceBuffer& trace = *this_process().trace;
  // While dnnrepro is behind, the log's pipe could fill up and hold the program.
  const int logs = trace.mailbox_written - trace.mailbox_read < kMostUnreadBytes ? 1 : 0;
  trace.next_call_at_last_graph = logs == 1 ? trace.calls + 1 : 0;
  this_process().log.add_users(cudnn, logs);
  const cudnnStatus_t status = thread.setup.time(real);
  this_process().log.add_users(cudnn, -logs);
  return status;
};

inline constexpr auto kDestroys = [](const Cudnn&, Signature, auto real, void* descriptor) {
  std::unique_lock lock(this_process().mutex);
  this_process().packs.erase(descriptor);
  this_process().plans.erase(descriptor);
  lock.unlock();
  return real();
};

inline constexpr auto kGivesMessage = [](const Cudnn&, Signature, auto real, char* message, size_t size) {
  real();
  const std::string taken = std::exchange(this_thread().unread_error, {});
  if (message != nullptr && size > 0 && message[0] == 0) std::snprintf(message, size, "%s", taken.c_str());
};

class InsideCudnn {
 public:
  InsideCudnn() { thread_.inside_cudnn = true; }
  InsideCudnn(const InsideCudnn&) = delete;
  InsideCudnn& operator=(const InsideCudnn&) = delete;
  ~InsideCudnn() { thread_.inside_cudnn = false; }

 private:
  ThreadState& thread_ = this_thread();
};

template <class Role, class Result, class... Parameters>
Result intercept(Role role, Signature signature, Target target, Result (*)(Parameters...),
                 std::type_identity_t<Parameters>... arguments) {
  if (target.function == nullptr) return static_cast<Result>(CUDNN_STATUS_NOT_INITIALIZED);
  const auto real = [&](auto... instead) {
    const auto function = reinterpret_cast<Result (*)(Parameters...)>(target.function);
    if constexpr (sizeof...(instead) > 0)
      return function(instead...);
    else
      return function(arguments...);
  };
  if (target.cudnn == nullptr || this_thread().inside_cudnn || this_process().trace->is_abandoned)
    return real();
  const InsideCudnn inside;
  this_thread().may_take_python_lock = target.may_take_python_lock;
  return role(*target.cudnn, signature, real, arguments...);
}

}  // namespace dnnrepro::watcher
