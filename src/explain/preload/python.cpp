// Uses only public functions that Python has had since 3.9, and needs none of its headers.
#include "explain/preload/python.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "explain/preload/fields.hpp"
#include "explain/preload/state.hpp"

namespace dnnrepro::watcher {

constexpr size_t kMaxKnown = 1 << 16;  // bounds the memory of a program that keeps making new code

using Object = void*;

struct Python {
  void* handle = dlopen(nullptr, RTLD_LAZY);

  Function<int()> is_initialized{handle, "Py_IsInitialized"};
  Function<void*()> thread_state{handle, "PyGILState_GetThisThreadState"};
  Function<int()> holds_lock{handle, "PyGILState_Check"};
  Function<int()> take_lock{handle, "PyGILState_Ensure"};
  Function<void(int)> release_lock{handle, "PyGILState_Release"};
  Function<Object(void*)> top_frame{handle, "PyThreadState_GetFrame"};
  Function<Object(Object)> outer_frame{handle, "PyFrame_GetBack"};
  Function<Object(Object)> code_of{handle, "PyFrame_GetCode"};
  Function<int(Object)> line_of{handle, "PyFrame_GetLineNumber"};
  Function<Object(Object, const char*)> attribute{handle, "PyObject_GetAttrString"};
  Function<Object(Object, const char*)> item{handle, "PyMapping_GetItemString"};
  Function<int(Object, ssize_t*, Object*, Object*)> next_in_dict{handle, "PyDict_Next"};
  Function<Object(Object, void*)> dict_of{handle, "PyObject_GenericGetDict"};
  Function<Object(Object)> to_bytes{handle, "PyUnicode_EncodeFSDefault"};
  Function<char*(Object)> text_of{handle, "PyBytes_AsString"};
  Function<void(Object)> hold{handle, "Py_IncRef"};
  Function<void(Object)> drop{handle, "Py_DecRef"};
  Function<Object()> pending_error{handle, "PyErr_Occurred"};
  Function<void()> clear_error{handle, "PyErr_Clear"};

  std::string text(Object string) const {
    Object bytes = string != nullptr ? to_bytes(string) : nullptr;
    const std::string result = bytes != nullptr ? text_of(bytes) : "?";
    clear_error();
    drop(bytes);
    return result;
  }

  std::string text_in(Object object, const char* name) const {
    Object string = attribute(object, name);
    const std::string result = text(string);
    drop(string);
    return result;
  }

  // Takes over the reference to the mapping. The item is only borrowed, so its owner must be alive.
  Object take_item(Object mapping, const char* key) const {
    Object found = mapping != nullptr ? item(mapping, key) : nullptr;
    clear_error();
    drop(found);
    drop(mapping);
    return found;
  }

  // The path of attributes from one of PyTorch's modules to another; nothing if it is not in there. This runs
  // no Python code, which torch.compile would try to trace.
  std::optional<std::string> path_to(Object module, Object parent, int depth = 0) const {
    constexpr int kDeepest = 24;
    if (module == parent) return "";
    Object children = depth < kDeepest ? take_item(dict_of(parent, nullptr), "_modules") : nullptr;
    Object name = nullptr;
    Object child = nullptr;
    for (ssize_t place = 0; children != nullptr && next_in_dict(children, &place, &name, &child) != 0;) {
      if (const std::optional<std::string> rest = path_to(module, child, depth + 1))
        return text(name) + (rest->empty() ? "" : "." + *rest);
    }
    return {};
  }
};

enum class Owner { framework, package, program };

struct Code {
  std::string file;
  Owner owner;
  bool calls_module;  // it is the function through which PyTorch calls each module
};

using Line = std::pair<const Code*, int>;

struct Source {
  Line own{};      // the innermost of the program's own
  Line through{};  // the innermost of a package's that it went through
  Object module = nullptr;
  auto operator<=>(const Source&) const = default;
};

// Inductor names its files by a "c" and a hash, wherever its cache is.
bool is_generated(std::string_view file) {
  const std::string_view name = file.substr(file.rfind('/') + 1);
  constexpr size_t kLengthOfName = 55;
  return file.starts_with("<eval_with_key") ||
         (name.size() == kLengthOfName && name[0] == 'c' && name.find_first_of("._") == kLengthOfName - 3);
}

Owner owner_of(std::string_view file) {
  const auto holds = [&](std::string_view part) { return file.find(part) != std::string_view::npos; };
  for (const char* package :
       {"torch", "jax", "jaxlib", "tensorflow", "keras", "onnxruntime", "cudnn", "cupy"}) {
    if (holds(std::string("-packages/") + package + "/")) return Owner::framework;
  }
  if (is_generated(file)) return Owner::framework;
  if (holds("-packages/")) return Owner::package;
  return holds("/lib/python3") || file.starts_with("<frozen") ? Owner::framework : Owner::program;
}

class SourceFinder {
 public:
  uint32_t find(bool always) {
    if (!python_.top_frame || !python_.outer_frame || python_.is_initialized() == 0) return 0;
    void* thread = python_.thread_state();
    if (thread == nullptr || (!this_thread().may_take_python_lock && python_.holds_lock() == 0)) return 0;
    const auto start = std::chrono::steady_clock::now();
    if (!always && start < this_thread().python_is_busy_until) return 0;
    const int lock = python_.take_lock();
    // Backing off keeps the waits for Python's lock to a fiftieth of the program's time.
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > std::chrono::microseconds(200)) this_thread().python_is_busy_until = start + 50 * waited;
    const uint32_t number = python_.pending_error() == nullptr ? number_for(thread) : 0;
    python_.release_lock(lock);
    return number;
  }

 private:
  // Each code object is held, so that no other gets its address.
  const Code* known_code(Object code) {
    std::unique_lock lock(mutex_);
    if (const auto known = codes_.find(code); known != codes_.end()) return &known->second;
    if (codes_.size() >= kMaxKnown) return nullptr;
    lock.unlock();
    const std::string file = python_.text_in(code, "co_filename");
    const bool calls_module =
        file.ends_with("torch/nn/modules/module.py") && python_.text_in(code, "co_name") == "_call_impl";
    python_.hold(code);
    lock.lock();
    return &codes_.emplace(code, Code{file, owner_of(file), calls_module}).first->second;
  }

  // From the innermost on, for as long as `visit` returns true.
  void each_frame(void* thread, auto visit) {
    for (Object frame = python_.top_frame(thread); frame != nullptr;) {
      Object object = python_.code_of(frame);
      const Code* code = known_code(object);
      python_.drop(object);
      const bool goes_on = code == nullptr || visit(frame, *code);
      python_.drop(std::exchange(frame, goes_on ? python_.outer_frame(frame) : nullptr));
    }
  }

  Object module_in(Object frame) const {
    return python_.take_item(python_.attribute(frame, "f_locals"), "self");
  }

  Source source_in(void* thread) {
    Source source;
    // If the program's line is in a module's forward(), that module's call is just beyond it.
    int frames_beyond = 0;
    each_frame(thread, [&](Object frame, const Code& code) {
      if (code.calls_module && source.module == nullptr) source.module = module_in(frame);
      if (code.owner == Owner::program && source.own.first == nullptr)
        source.own = {&code, python_.line_of(frame)};
      if (code.owner == Owner::package && source.own.first == nullptr && source.through.first == nullptr)
        source.through = {&code, python_.line_of(frame)};
      return source.own.first == nullptr || (source.module == nullptr && ++frames_beyond < 4);
    });
    if (source.own.first == nullptr) std::swap(source.own, source.through);
    return source;
  }

  // As named_modules() has it, in the outermost module that is running and holds it.
  std::string name_of(Object module, void* thread) {
    std::string name;
    each_frame(thread, [&](Object frame, const Code& code) {
      Object outer = code.calls_module ? module_in(frame) : nullptr;
      if (outer != nullptr) name = python_.path_to(module, outer).value_or(name);
      return true;
    });
    return name;
  }

  uint32_t number_for(void* thread) {
    const Source source = source_in(thread);
    if (source.own.first == nullptr) return 0;
    std::unique_lock lock(mutex_);
    if (const auto known = numbers_.find(source); known != numbers_.end()) return known->second;
    if (numbers_.size() >= kMaxKnown) return 0;
    const auto number = static_cast<uint32_t>(numbers_.size() + 1);
    numbers_[source] = number;
    lock.unlock();
    std::string body;
    for (const auto& [name, line] : {std::pair{"line", source.own}, {"through", source.through}}) {
      if (line.first != nullptr)
        append_field(body, 0, FieldKind::text, name, line.first->file + ":" + std::to_string(line.second));
    }
    if (source.module != nullptr)
      append_field(body, 0, FieldKind::text, "module", name_of(source.module, thread));
    this_process().channel.post(*this_process().trace, {.type = Report::Type::source, .number = number},
                                body);
    return number;
  }

  Python python_;
  std::mutex mutex_;  // Python may run with no lock of its own
  std::unordered_map<Object, Code> codes_;
  std::map<Source, uint32_t> numbers_;
};

bool tolerates_python_lock(std::string_view caller_file) {
  // These release the lock round each operation, and take it again for callbacks.
  return std::ranges::any_of(
      std::array{"/libtorch", "/libffi", "/_ctypes", "/xla_", "/_compiled_module"},
      [&](const char* part) { return caller_file.find(part) != std::string_view::npos; });
}

uint32_t python_source(bool always) { return get_or_create(this_process().source_finder).find(always); }

}  // namespace dnnrepro::watcher
