// A library that wraps a function of the C library, as allocators and profilers do.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

// If the watcher's dlsym seemed to be the caller, this would find itself. No cuDNN is loaded either.
extern "C" __attribute__((visibility("default"))) pid_t getppid() noexcept {
  auto* next = reinterpret_cast<pid_t (*)()>(dlsym(RTLD_NEXT, "getppid"));
  std::puts(next == &getppid || dlsym(RTLD_DEFAULT, "cudnnCreate") != nullptr ? "misled" : "next found");
  std::fflush(stdout);
  return 1;
}
