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
  Function<Object(Object)> to_bytes{handle, "PyUnicode_EncodeFSDefault"};
  Function<char*(Object)> text_of{handle, "PyBytes_AsString"};
  Function<void(Object)> hold{handle, "Py_IncRef"};
  Function<void(Object)> drop{handle, "Py_DecRef"};
  Function<Object()> pending_error{handle, "PyErr_Occurred"};
  Function<void()> clear_error{handle, "PyErr_Clear"};
};

enum class Owner { framework, package, program };

struct Code {
  std::string file;
  Owner owner;
};

using Line = std::pair<const Code*, int>;

Owner owner_of(std::string_view file) {
  const auto holds = [&](std::string_view part) { return file.find(part) != std::string_view::npos; };
  for (const char* package :
       {"torch", "jax", "jaxlib", "tensorflow", "keras", "onnxruntime", "cudnn", "cupy"}) {
    if (holds(std::string("-packages/") + package + "/")) return Owner::framework;
  }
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
    const auto lines = python_.pending_error() == nullptr ? lines_of(thread) : std::pair<Line, Line>();
    python_.release_lock(lock);
    return number_of(lines);
  }

 private:
  // Each code object is held, so that no other gets its address.
  const Code* known_code(Object code) {
    std::unique_lock lock(mutex_);
    if (const auto known = codes_.find(code); known != codes_.end()) return &known->second;
    if (codes_.size() >= kMaxKnown) return nullptr;
    lock.unlock();
    Object name = python_.attribute(code, "co_filename");
    Object bytes = name != nullptr ? python_.to_bytes(name) : nullptr;
    const std::string file = bytes != nullptr ? python_.text_of(bytes) : "?";
    python_.clear_error();
    python_.drop(bytes);
    python_.drop(name);
    python_.hold(code);
    lock.lock();
    return &codes_.emplace(code, Code{file, owner_of(file)}).first->second;
  }

  // The innermost line of the program's own, and the innermost of a package's that it went through.
  std::pair<Line, Line> lines_of(void* thread) {
    Line own;
    Line through;
    for (Object frame = python_.top_frame(thread); frame != nullptr;) {
      Object object = python_.code_of(frame);
      const Code* code = known_code(object);
      python_.drop(object);
      if (code != nullptr && code->owner == Owner::program) own = {code, python_.line_of(frame)};
      if (code != nullptr && code->owner == Owner::package && through.first == nullptr)
        through = {code, python_.line_of(frame)};
      python_.drop(std::exchange(frame, own.first == nullptr ? python_.outer_frame(frame) : nullptr));
    }
    return own.first != nullptr ? std::pair(own, through) : std::pair(through, Line());
  }

  uint32_t number_of(const std::pair<Line, Line>& lines) {
    if (lines.first.first == nullptr) return 0;
    std::unique_lock lock(mutex_);
    if (const auto known = numbers_.find(lines); known != numbers_.end()) return known->second;
    if (numbers_.size() >= kMaxKnown) return 0;
    const auto number = static_cast<uint32_t>(numbers_.size() + 1);
    numbers_[lines] = number;
    lock.unlock();
    std::string body;
    for (const auto& [code, line] : {lines.first, lines.second}) {
      if (code != nullptr)
        append_field(body, 0, FieldKind::text, "line", code->file + ":" + std::to_string(line));
    }
    this_thread().channel.send({.kind = Report::Kind::source, .number = number}, body);
    return number;
  }

  Python python_;
  std::mutex mutex_;  // Python may run with no lock of its own
  std::unordered_map<Object, Code> codes_;
  std::map<std::pair<Line, Line>, uint32_t> numbers_;
};

bool tolerates_python_lock(std::string_view caller_file) {
  // These release the lock round each operation, and take it again for callbacks.
  return std::ranges::any_of(
      std::array{"/libtorch", "/libffi", "/_ctypes", "/xla_", "/_compiled_module"},
      [&](const char* part) { return caller_file.find(part) != std::string_view::npos; });
}

uint32_t python_source(bool always) { return get_or_create(this_process().source_finder).find(always); }

}  // namespace dnnrepro::watcher
