#include "explain/preload/xla.hpp"

#include <cstdlib>
#include <string>

#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

void turn_off_command_buffers() {
  const std::string flag = "--xla_gpu_enable_command_buffer=";
  const char* given = std::getenv("XLA_FLAGS");
  const std::string flags = given != nullptr ? given : "";
  // The user's own choice stands, and a text with no flag in it names a file.
  if (std::getenv(kChecksVariable) == nullptr || flags.find(flag) != std::string::npos ||
      !(flags.empty() || flags.find("--") != std::string::npos))
    return;
  setenv("XLA_FLAGS", (flags.empty() ? flag : flags + " " + flag).c_str(), 1);
}

}  // namespace dnnrepro::watcher
