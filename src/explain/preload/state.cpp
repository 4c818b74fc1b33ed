#include "explain/preload/state.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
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
  const SharedFile file(sizeof(TraceBuffer));
  auto* trace = static_cast<TraceBuffer*>(file.map());
  if (trace == nullptr) return nullptr;
  trace->wants_samples = true;
  trace->wants_kept = true;
  trace->copy_room = static_cast<int64_t>(options().copy_bytes);
  std::string body;
  std::array<char, PATH_MAX> folder{};
  append_field(body, 0, FieldKind::text, "program", program_invocation_name);
  if (getcwd(folder.data(), folder.size()) != nullptr)
    append_field(body, 0, FieldKind::text, "folder", folder.data());
  for (const char* name : kReportedVariables) {
    if (const char* value = std::getenv(name)) append_field(body, 0, FieldKind::text, name, value);
  }
  process.channel.post(*trace, {.type = Report::Type::hello}, body);
  if (!process.channel.send({Parcel::Type::trace, version}, &file)) {
    munmap(trace, sizeof(TraceBuffer));
    return nullptr;
  }
  // A shell or a launcher may hide this process's exit status from dnnrepro.
  on_exit(
      [](int status, void*) {
        TraceBuffer* own = this_process().trace;
        if (own == nullptr) return;
        own->exit_status = status;
        own->has_exited = true;
      },
      nullptr);
  return trace;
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
  if (trace == nullptr && !is_unwatched) trace = register_process(*this, version);
  is_unwatched = trace == nullptr;
  if (is_unwatched) return nullptr;
  const Cudnn& cudnn = cudnns.try_emplace(found.handle, found).first->second;
  lock.unlock();
  if (options().keep_log == 0) log.turn_off(cudnn);
  report_new_libraries();
  return &cudnn;
}

const Driver* ProcessState::driver() {
  if (const Driver* known = loaded_driver) return known;
  void* handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? &get_or_create(loaded_driver, Driver{handle}) : nullptr;
}

std::shared_ptr<const Plan> ProcessState::plan_at(const Cudnn& cudnn, void* descriptor) {
  std::unique_lock lock(mutex);
  if (const auto known = plans.find(descriptor); known != plans.end()) return known->second;
  lock.unlock();
  const uint64_t start = nanoseconds();
  auto plan = std::make_shared<const Plan>(cudnn, descriptor);
  trace->other_nanoseconds += nanoseconds() - start;
  lock.lock();
  return plans[descriptor] = std::move(plan);
}

VariantPack ProcessState::pack_at(const void* descriptor) {
  const std::lock_guard lock(mutex);
  const auto known = packs.find(descriptor);
  return known != packs.end() ? known->second : VariantPack();
}

void ProcessState::report_new_libraries() {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* found) {
        auto& list = *static_cast<std::vector<std::string>*>(found);
        if (list.empty() && this_process().libraries_loaded.exchange(info->dlpi_adds) == info->dlpi_adds)
          return 1;
        list.emplace_back(info->dlpi_name);
        return 0;
      },
      &names);
  if (names.empty()) return;
  const std::lock_guard lock(mutex);
  std::string body;
  for (const std::string& name : names) {
    std::array<char, PATH_MAX> file{};
    if (files.insert(name).second && realpath(name.c_str(), file.data()) != nullptr)
      append_field(body, 0, FieldKind::text, "file", file.data());
  }
  if (!body.empty()) channel.post(*trace, {.type = Report::Type::files}, body);
}

}  // namespace dnnrepro::watcher
