#include "model/case/status.hpp"

#include "base/error.hpp"

namespace dnnrepro {
namespace {

const Strings kStatusCategories{"BAD_PARAM", "NOT_SUPPORTED", "INTERNAL_ERROR", "EXECUTION_FAILED"};

std::string without_prefix(std::string_view status) {
  return replace_all(upper(status), "CUDNN_STATUS_", "");
}

}  // namespace

bool is_environment_status(std::string_view status) {
  return is_out_of_memory_status(status) ||
         has_any_text(status, {"NOT_INITIALIZED", "VERSION_MISMATCH", "SUBLIBRARY", "INCOMPATIBLE_CUDA",
                               "ARCH_MISMATCH", "PREREQUISITE_MISSING", "LICENSE_ERROR", "ECC_UNCORRECTABLE",
                               "SYMBOL_NOT_FOUND"});
}

bool is_out_of_memory_status(std::string_view status) {
  return has_any_text(status, {"OUT_OF_MEMORY", "ALLOC_FAILED", "ALLOCATION_FAILED"});
}

std::string status_category(std::string_view status) {
  std::string name = without_prefix(status);
  if (is_environment_status(name)) return name;
  if (name == "INVALID_VALUE") return "BAD_PARAM";
  for (const std::string& category : kStatusCategories) {
    if (name.starts_with(category)) return category;
  }
  return name;
}

bool same_status_category(std::string_view a, std::string_view b) {
  return status_category(a) == status_category(b);
}

bool is_refusal(std::string_view status) {
  const std::string category = status_category(status);
  return category == "NOT_SUPPORTED" || category == "BAD_PARAM";
}

std::string canonical_status(std::string_view status) {
  std::string name = without_prefix(trim(status));
  Strings valid = kStatusCategories;
  valid.insert(valid.end(), {"MAPPING_ERROR", "RUNTIME_FP_OVERFLOW"});
  const bool well_formed =
      name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  if (well_formed && is_environment_status(name))
    reject("{} is a fault of the machine, which no case may expect", name);
  if (!well_formed || !(contains(valid, status_category(name)) || name.starts_with("CUDA_ERROR_"))) {
    reject("'{}' is not a cuDNN or CUDA status; {}", printable(status), suggest(name, valid));
  }
  return name;
}

}  // namespace dnnrepro
