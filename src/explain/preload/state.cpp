#include "explain/preload/state.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "explain/preload/fields.hpp"

namespace dnnrepro::watcher {
namespace {

// Earlier releases cannot describe a plan, so their log stays on.
constexpr size_t kOldestWatched = 90000;

std::atomic<ProcessState*> process_state{};
thread_local ThreadState* thread_state = nullptr;

// Unlike a thread_local's destructor, a key's does not run at exit, when cuDNN may still be called.
pthread_key_t thread_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) { delete std::exchange(thread_state, nullptr); });
    pthread_atfork(nullptr, nullptr, [] {
      process_state = nullptr;
      thread_state = nullptr;
    });
    return made;
  }();
  return key;
}

TraceBuffer* register_process(ProcessState& process, size_t version) {
  std::string body;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"))
    append_field(body, 0, FieldKind::text, "visibleDevices", visible);
  Command reply;
  if (!process.keepalive.send({.kind = Report::Kind::hello, .number = version}, body) ||
      !process.keepalive.receive(reply))
    return nullptr;
  process.trace_path = reply.path;
  // A shell or a launcher may hide this process's exit status from dnnrepro.
  on_exit(
      [](int status, void*) {
        TraceBuffer* trace = this_process().trace;
        if (trace == nullptr) return;
        trace->exit_status = status;
        trace->has_exited = true;
      },
      nullptr);
  return static_cast<TraceBuffer*>(map_shared(reply.path.data(), 0, sizeof(TraceBuffer)));
}

}  // namespace

ProcessState& this_process() { return get_or_create(process_state); }

ThreadState& this_thread() {
  if (thread_state == nullptr) {
    thread_state = new ThreadState;
    thread_state->number = ++this_process().threads;
    pthread_setspecific(thread_key(), thread_state);
  }
  return *thread_state;
}

const Cudnn* ProcessState::cudnn_in(const char* file) {
  // The loader has a lock of its own, so it is called before ours is taken.
  const Cudnn found{dlopen(file, RTLD_LAZY | RTLD_NOLOAD)};
  const size_t version = found.version();
  if (!found.get_stream || version < kOldestWatched) return nullptr;
  std::unique_lock lock(mutex);
  if (trace == nullptr && !detached) trace = register_process(*this, version);
  if (trace == nullptr) {
    detached = true;
    return nullptr;
  }
  const Cudnn& cudnn = cudnns.try_emplace(found.handle, found).first->second;
  lock.unlock();
  if (!trace->keep_log) log.turn_off(cudnn);
  return &cudnn;
}

const Driver* ProcessState::driver() {
  if (const Driver* known = loaded_driver) return known;
  void* handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? &get_or_create(loaded_driver, Driver{handle}) : nullptr;
}

}  // namespace dnnrepro::watcher
