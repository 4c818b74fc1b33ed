#pragma once

#include <atomic>
#include <type_traits>

namespace dnnrepro::watcher {

// dlsym as it would answer without the watcher. The handle is never RTLD_DEFAULT or RTLD_NEXT.
void* real_symbol(void* library, const char* name);

// A function of a library that was opened by someone else. One that is missing fails, or gives 0.
template <class Signature>
class Function;

template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  Function(void* library, const char* name)
      : address_(reinterpret_cast<Result (*)(Parameters...)>(real_symbol(library, name))) {}

  explicit operator bool() const { return address_ != nullptr; }
  Result operator()(Parameters... arguments) const {
    if (address_ != nullptr) return address_(arguments...);
    if constexpr (std::is_enum_v<Result>) return static_cast<Result>(1);
    return Result();
  }

 private:
  Result (*address_)(Parameters...);
};

struct Cudnn;

// Where a call would have gone without the watcher.
struct Target {
  void* function = nullptr;
  const Cudnn* cudnn = nullptr;  // null if cuDNN itself is the caller, or if it is too old to watch
  bool may_take_python_lock = false;
};

// For a call through the dynamic linker, from the code at `caller`.
Target linked_target(const char* name, const void* caller);

// A function that the watcher intercepts. Programs that ask dlsym for it get `entry`.
struct Hook {
  Hook(const char* function, void* entry_point);  // lists it

  const char* name;
  void* entry;
  Hook* next;
  std::atomic<void*> found{};  // what dlsym would have given them
};

// For a call through a hook's entry.
Target looked_up_target(const Hook& hook, const void* caller);

}  // namespace dnnrepro::watcher
