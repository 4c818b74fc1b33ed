#include "doctor/rules/installation.hpp"

namespace dnnrepro {

std::optional<Version> Installation::version() const {
  for (const LibraryFile& part : parts) {
    if (part.name == "libcudnn_graph" || part.name == "libcudnn_ops_infer") {
      if (part.version) return part.version;
    }
  }
  return parts.empty() ? std::nullopt : parts.front().version;
}

}  // namespace dnnrepro
