#include "run/gpu/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace dnnrepro {

Library::Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw CallFailed{{"dlopen", kLibraryNotLoaded, dlerror()}};
}

Library::Symbol Library::find(const char* name) const { return {dlsym(handle_, name)}; }

Library::Symbol Library::require(const char* name) const {
  const Symbol symbol = find(name);
  if (symbol.address == nullptr)
    throw CallFailed{{name, "SYMBOL_NOT_FOUND", "the library has no such function"}};
  return symbol;
}

std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* found) {
        const std::string name = fs::path(info->dlpi_name).filename();
        for (const char* prefix : {"libcud", "libcublas", "libnvrtc", "libz.so"}) {
          if (name.starts_with(prefix))
            static_cast<std::vector<fs::path>*>(found)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace dnnrepro
