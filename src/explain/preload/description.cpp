// The arguments that can be encoded without asking cuDNN.
#include "explain/preload/description.hpp"

#include <algorithm>
#include <utility>

namespace dnnrepro::watcher {
namespace {

std::string_view take_word(std::string_view& words, char separator) {
  const size_t end = std::min(words.find(separator), words.size());
  const std::string_view word = words.substr(0, end);
  words.remove_prefix(std::min(end + 1, words.size()));
  return word;
}

// A GPU can read pinned memory, but not ordinary host memory.
FieldKind pointer_kind(const Driver* driver, const void* pointer) {
  if (driver == nullptr) return FieldKind::unknown_pointer;
  unsigned type = 0;
  const CUresult result = driver->pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                    reinterpret_cast<CUdeviceptr>(pointer));
  if (result == CUDA_ERROR_INVALID_VALUE) return FieldKind::pageable_pointer;
  if (result != CUDA_SUCCESS) return FieldKind::unknown_pointer;
  return type == CU_MEMORYTYPE_HOST ? FieldKind::pinned_pointer : FieldKind::gpu_pointer;
}

}  // namespace

Description::Description(const Cudnn& cudnn, const Driver* driver, std::string_view function)
    : cudnn_(cudnn), driver_(driver) {
  fields_.reserve(4096);
  pointers_.addresses.reserve(32);
  append_field(fields_, 0, FieldKind::descriptor, function);
}

std::string_view Description::take_name(std::string_view& names) {
  const std::string_view name = take_word(names, ',');
  return name.substr(name.starts_with(' ') ? 1 : 0);
}

void Description::add_constant(std::string_view name, std::string_view constants, int64_t number) {
  const std::string_view prefix = take_word(constants, ' ');
  for (int64_t skipped = 0; skipped < number && !constants.empty(); ++skipped) take_word(constants, ' ');
  if (number < 0 || constants.empty())
    return append(FieldKind::enumerator, name, prefix, "NUMBER_" + std::to_string(number));
  append(FieldKind::enumerator, name, prefix, take_word(constants, ' '));
}

// cuDNN's C interface gives all of these one type, so their names tell them apart.
void Description::add_pointer(std::string_view name, const void* pointer) {
  if (name == "executionPlan") return add_plan(pointer);
  if (name == "variantPack") return add_variant_pack(pointer);
  if (name.ends_with("eightSpace")) weights_ = pointer;
  if (pointer != nullptr && (name.starts_with("alpha") || name.starts_with("beta"))) {
    scalings_.emplace_back(name, pointer);
  } else {
    add_address(name, pointer);
  }
}

void Description::add_address(std::string_view name, const void* pointer) {
  if (pointer == nullptr) return append(FieldKind::null, name);
  const auto address = reinterpret_cast<uint64_t>(pointer);
  append(pointer_kind(driver_, pointer), name,
         bytes_of(symbolic_address(pointers_.addresses.size(), address)));
  pointers_.addresses.push_back(address);
}

// alpha and beta are doubles if the tensors are, and floats otherwise, so they wait until all tensors are
// known.
void Description::add_scalings() {
  for (const auto& [name, number] : std::exchange(scalings_, {}))
    add(name,
        has_doubles_ ? *static_cast<const double*>(number) : double{*static_cast<const float*>(number)});
}

// A call that writes over one of its inputs is of another kind than one that does not.
uint64_t Description::hash() const {
  constexpr uint64_t kMultiplier = 0x100000001b3;  // FNV's prime
  uint64_t hash = std::hash<std::string>()(fields_);
  const auto* first = pointers_.addresses.data();
  for (size_t i = 0; i < pointers_.addresses.size(); ++i)
    hash = hash * kMultiplier + (std::find(first, first + i, first[i]) - first);
  return hash;
}

std::string Description::details() const {
  Description more(cudnn_, driver_, "details");
  if (plan_ != nullptr) more.add_plan_details(const_cast<void*>(plan_));
  if (rnn_ != nullptr && weights_ != nullptr) more.add_weight_places(*this);
  // The watcher's own questions must leave no message behind for the program to find.
  std::array<char, 8> discarded{};
  cudnn_.last_error(discarded.data(), discarded.size());
  return std::move(more.fields_);
}

}  // namespace dnnrepro::watcher
