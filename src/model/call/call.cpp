#include "model/call/call.hpp"

namespace dnnrepro {

const Call* Call::earlier_call(std::string_view name) const {
  const auto* call = find_by(earlier, &Call::function, name);
  return call != nullptr ? call->get() : nullptr;
}

bool is_compute_function(std::string_view function) {
  if (function == "cudnnSetTensor" || function.ends_with("CudaGraph")) return true;
  return !has_any_text(function, {"Get", "Set", "Create", "Destroy", "Backend", "Descriptor", "Init", "Query",
                                  "VersionCheck", "Build", "Make", "Algorithm"});
}

}  // namespace dnnrepro
