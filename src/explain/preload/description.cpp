// The text of a description, and the values that need no question to cuDNN.
#include "explain/preload/description.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace dnnrepro::watcher {
namespace {

void append_number(std::string& text, int64_t number, int base = 10) {
  std::array<char, 24> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr);
}

std::string_view take_word(std::string_view& words, char separator) {
  const size_t end = std::min(words.find(separator), words.size());
  const std::string_view word = words.substr(0, end);
  words.remove_prefix(std::min(end + 1, words.size()));
  return word;
}

// A GPU can read pinned memory, but not ordinary host memory.
const char* location_label(const Driver* driver, const void* pointer) {
  if (driver == nullptr) return "location=unknown; addr=0x";
  unsigned type = 0;
  const CUresult result = driver->pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                    reinterpret_cast<CUdeviceptr>(pointer));
  if (result == CUDA_ERROR_INVALID_VALUE) return "location=pageable; addr=0x";
  if (result != CUDA_SUCCESS) return "location=unknown; addr=0x";
  return type == CU_MEMORYTYPE_HOST ? "location=pinned; addr=0x" : "location=gpu; addr=0x";
}

}  // namespace

Description::Description(const Cudnn& cudnn, const Driver* driver, std::string_view function)
    : cudnn_(cudnn), driver_(driver) {
  text_.reserve(4096);
  pointers_.addresses.reserve(32);
  text_.append(function).push_back('\n');
}

std::string_view Description::take_name(std::string_view& names) {
  const std::string_view name = take_word(names, ',');
  return name.substr(name.starts_with(' ') ? 1 : 0);
}

void Description::begin(std::string_view name, std::string_view label) {
  text_.append(indent_, ' ').append(name).append(": ").append(label);
}

void Description::add(std::string_view /*name*/, cudnnHandle_t handle) { handle_ = handle; }

void Description::add(std::string_view name, double number) {
  std::array<char, 32> digits{};
  begin(name);
  text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr)
      .append(";\n");
}

void Description::add(std::string_view name, std::span<const int> numbers) {
  begin(name, "type=; val=[");
  for (const int number : numbers) {
    append_number(text_, number);
    text_ += ',';
  }
  if (!numbers.empty()) text_.pop_back();
  text_ += "];\n";
}

void Description::add_text(std::string_view name, std::string_view text) {
  begin(name, "type=string; val=");
  text_.append(text).append(";\n");
}

void Description::add_integer(std::string_view name, int64_t number) {
  if (name == "weightSpaceSize") weight_bytes_ = number;
  begin(name);
  append_number(text_, number);
  text_ += ";\n";
}

void Description::add_constant(std::string_view name, std::string_view constants, int64_t number) {
  const std::string_view prefix = take_word(constants, ' ');
  for (int64_t skipped = 0; skipped < number && !constants.empty(); ++skipped) take_word(constants, ' ');
  begin(name);
  if (number < 0 || constants.empty()) {
    append_number(text_.append(prefix).append("NUMBER_"), number);
  } else {
    text_.append(prefix).append(take_word(constants, ' '));
  }
  text_ += ";\n";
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
  if (pointer == nullptr) return begin(name, "type=; val=NULL_PTR;\n");
  const auto address = reinterpret_cast<uint64_t>(pointer);
  begin(name, location_label(driver_, pointer));
  append_number(text_, static_cast<int64_t>(symbolic_address(pointers_.addresses.size(), address)), 16);
  text_ += ";\n";
  pointers_.addresses.push_back(address);
}

void Description::finish() {
  for (const auto& [name, number] : std::exchange(scalings_, {}))
    add(name,
        has_doubles_ ? *static_cast<const double*>(number) : double{*static_cast<const float*>(number)});
}

// A call that writes over one of its inputs is of another kind than one that does not.
uint64_t Description::hash() const {
  constexpr uint64_t kMultiplier = 0x100000001b3;  // FNV's prime
  uint64_t hash = std::hash<std::string>()(text_);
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
  std::array<char, 8> unwanted{};
  cudnn_.last_error(unwanted.data(), unwanted.size());
  return std::move(more.text_);
}

}  // namespace dnnrepro::watcher
