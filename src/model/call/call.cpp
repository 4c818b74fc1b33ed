#include "model/call/call.hpp"

namespace dnnrepro {

const Call* Call::earlier_call(std::string_view name) const {
  for (const auto& call : earlier) {
    if (call->function == name) return call.get();
  }
  return nullptr;
}

bool is_compute_function(std::string_view function) {
  if (function == "cudnnSetTensor" || function == "cudnnBackendPopulateCudaGraph") return true;
  for (const char* part : {"Get", "Set", "Create", "Destroy", "Backend", "Descriptor", "Init", "Query",
                           "VersionCheck", "Build", "Make", "Algorithm"}) {
    if (has_text(function, part)) return false;
  }
  return true;
}

}  // namespace dnnrepro
