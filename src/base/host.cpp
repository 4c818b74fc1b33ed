#include "base/host.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/pattern.hpp"
#include "base/process.hpp"
#include "base/version.hpp"

namespace dnnrepro {
namespace {

std::string system_text(const fs::path& absolute) {
  return try_read_file(system_path(absolute)).value_or("");
}

std::string kernel_driver_version() {
  for (const std::string& word :
       split(replace_all(system_text("/proc/driver/nvidia/version"), "\n", " "), ' ')) {
    if (has_text(word, ".") && Version::parse(word)) return word;
  }
  return std::string(trim(system_text("/sys/module/nvidia/version")));
}

std::string distribution_name() {
  const std::string name = first_group(system_text("/etc/os-release"), R"((?m)^PRETTY_NAME=(.*))");
  return name.empty() ? "Linux" : replace_all(name, "\"", "");
}

}  // namespace

fs::path system_path(const fs::path& absolute) {
  const std::string root = environment_variable("DNNREPRO_SYSROOT");
  return root.empty() ? absolute : root / absolute.relative_path();
}

bool has_nvidia_hardware() {
  for (const fs::path& device : list_folder(system_path("/sys/bus/pci/devices"))) {
    const bool nvidia = trim(try_read_file(device / "vendor").value_or("")) == "0x10de";
    if (nvidia && try_read_file(device / "class").value_or("").starts_with("0x03")) return true;
  }
  for (const fs::path& node : list_folder(system_path("/dev"))) {
    if (first_match(node.filename(), R"(^nvidia\d+$)")) return true;
  }
  return !list_folder(system_path("/proc/driver/nvidia/gpus")).empty();
}

int64_t total_host_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::vector<fs::path> limits{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  for (const std::string& line :
       split(system_text("/proc/self/cgroup"), '\n')) {  // a batch job's limit is further down
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4); !group.empty() && group != "/"; group = group.parent_path())
      limits.push_back("/sys/fs/cgroup" / group / "memory.max");
  }
  for (const fs::path& file : limits) {
    const int64_t limit = std::strtoll(system_text(file).c_str(), nullptr, 10);
    if (limit > 0) bytes = std::min(bytes, limit);
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes))
    bytes = static_cast<int64_t>(limit.rlim_cur);  // ulimit -v
  return bytes;
}

Environment describe_host() {
  utsname system{};
  uname(&system);
  Environment environment{
      .host = system.nodename,
      .os = fmt::format("{}, kernel {}, {}", distribution_name(), system.release, system.machine),
      .driver = kernel_driver_version()};
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_MODULE_LOADING", "CUDA_LAUNCH_BLOCKING", "NVIDIA_TF32_OVERRIDE",
        "CUBLAS_WORKSPACE_CONFIG", "CUDNN_FORWARD_COMPAT_DISABLE", "CUDNN_LIB_CONFIG",
        "CUDNN_ERRATA_JSON_FILE", "CUDNN_LOGLEVEL_DBG", "CUDA_CACHE_DISABLE",
        "TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT", "LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    if (const char* value = std::getenv(name)) environment.variables[name] = value;
  }
  return environment;
}

}  // namespace dnnrepro
