#pragma once

#include <cstdint>
#include <string_view>

namespace dnnrepro::watcher {

// The number of the line of Python that this thread is running, or 0 if there is none. dnnrepro is told what
// a number stands for when it is first used: the program's own line, the innermost one
// in a package other than the framework, if that differs, and the PyTorch module that is running.
// Looking takes Python's lock, so while other threads keep that busy, it looks only if `always` is set.
uint32_t python_source(bool always);

// Whether code in this file may wait for Python's lock while it calls cuDNN. Other code may be holding a lock
// of its own, which the thread that has Python's is waiting for.
bool tolerates_python_lock(std::string_view caller_file);

}  // namespace dnnrepro::watcher
