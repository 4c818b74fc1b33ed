// Finds the function that each caller meant. A process may hold more than one cuDNN, and has to keep using
// the ones that it chose.
#include "explain/preload/symbols.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "explain/preload/python.hpp"
#include "explain/preload/state.hpp"

namespace dnnrepro::watcher {
namespace {

Hook* hooks = nullptr;

using Lookup = void* (*)(void*, const char*);

// Sanitizers and allocators call dlsym before any constructor has run, so this needs none, and no memory.
Lookup system_dlsym() {
  static std::atomic<Lookup> lookup{};
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
    if (lookup.load() == nullptr) lookup = reinterpret_cast<Lookup>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return lookup;
}

bool starts_with(const char* text, const char* start) {
  while (*start != 0 && *text == *start) ++text, ++start;
  return *start == 0;
}

const char* file_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

bool is_cudnn_file(const char* path) {
  const char* slash = std::strrchr(path, '/');
  const char* name = slash != nullptr ? slash + 1 : path;
  return starts_with(name, "libcudnn") && !starts_with(name, "libcudnn_frontend");
}

bool is_ours(const void* address) { return file_of(address) == file_of(reinterpret_cast<void*>(&is_ours)); }

// Among a loaded file and those that it depends on.
void* symbol_through(const char* file, const char* name) {
  void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* symbol = real_symbol(library, name);
  dlclose(library);
  return symbol != nullptr && is_ours(symbol) ? nullptr : symbol;
}

// "libcudnn.so.9" gives 9.
int major_version_of(const void* symbol) {
  const char* suffix = std::strstr(file_of(symbol), ".so.");
  return suffix != nullptr ? static_cast<int>(std::strtol(suffix + 4, nullptr, 10)) : 0;
}

// The loader takes a global symbol first, unless the caller was linked against another major version.
void* bound_symbol(const char* name, const void* caller) {
  void* global = system_dlsym()(RTLD_NEXT, name);
  void* own = symbol_through(file_of(caller), name);
  dlerror();
  if (global == nullptr || own == nullptr) return global != nullptr ? global : own;
  return major_version_of(global) == major_version_of(own) ? global : own;
}

// For a caller that cannot be told, as after a tail call.
void* symbol_in_any_cudnn(const char* name) {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        if (is_cudnn_file(info->dlpi_name))
          static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &files);
  for (const std::string& file : files) {
    if (void* symbol = symbol_through(file.c_str(), name)) return symbol;
  }
  return nullptr;
}

const Cudnn* cudnn_of(const void* function) { return this_process().cudnn_in(file_of(function)); }

// The CUDA runtime looks for the driver when it is first used. Two runs of a program can be timed from there
// on, whether or not they use cuDNN, and however long Python took to import.
[[gnu::noinline]] void report_cuda_start() {
  static std::atomic<bool> is_reported{};
  if (!is_reported.exchange(true)) Channel().send({Parcel::Type::cuda_started, nanoseconds()});
}

[[gnu::noinline]] void* look_up(void* library, Hook& hook, const void* caller) {
  void* symbol = library == RTLD_DEFAULT ? nullptr : system_dlsym()(library, hook.name);
  if (library == RTLD_DEFAULT || (symbol != nullptr && is_ours(symbol))) {
    symbol = bound_symbol(hook.name, caller);
    if (symbol == nullptr) return system_dlsym()(RTLD_NEXT, hook.name);  // null too, and it sets dlerror
  }
  // libcudnn.so looks the same names up in its parts.
  if (symbol == nullptr || is_cudnn_file(file_of(caller))) return symbol;
  void* first = nullptr;
  return hook.found.compare_exchange_strong(first, symbol) || first == symbol ? hook.entry : symbol;
}

}  // namespace

Hook::Hook(const char* function, void* entry_point)
    : name(function), entry(entry_point), next(std::exchange(hooks, this)) {}

void* real_symbol(void* library, const char* name) {
  void* symbol = library != nullptr ? system_dlsym()(library, name) : nullptr;
  if (symbol == nullptr) dlerror();
  return symbol;
}

Target linked_target(const char* name, const void* caller) {
  Target& target = this_thread().targets[{name, caller}];
  if (target.function != nullptr) return target;
  void* function = bound_symbol(name, caller);
  if (function == nullptr) function = symbol_in_any_cudnn(name);
  const bool watched = function != nullptr && !is_cudnn_file(file_of(caller));
  return target = {function, watched ? cudnn_of(function) : nullptr, tolerates_python_lock(file_of(caller))};
}

Target looked_up_target(const Hook& hook, const void* caller) {
  Target& target = this_thread().targets[{&hook, caller}];
  if (target.function == nullptr)
    target = {hook.found, cudnn_of(hook.found), tolerates_python_lock(file_of(caller))};
  return target;
}

}  // namespace dnnrepro::watcher

// The system's dlsym tells from its return address who is asking, so it has to be reached by a tail call. The
// build optimises this file for that.
extern "C" __attribute__((visibility("default"))) void* dlsym(void* library, const char* name) noexcept {
  using namespace dnnrepro::watcher;
  if (starts_with(name, "cuGetProcAddress")) report_cuda_start();
  if (library != RTLD_NEXT && starts_with(name, "cudnn")) {
    for (Hook* hook = hooks; hook != nullptr; hook = hook->next) {
      if (std::strcmp(hook->name, name) == 0) return look_up(library, *hook, __builtin_return_address(0));
    }
  }
  return system_dlsym()(library, name);
}
