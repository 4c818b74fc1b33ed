#include "model/call/reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "model/case/dtype.hpp"
#include "model/case/layout.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxArgumentRank = 16;

}  // namespace

void CallReading::assume_otherwise(const std::string& assumption) {
  notes.push_back(fmt::format("Assumed: {}.", assumption));
  if (live) live->inexact = "its case assumes " + assumption;
}

std::string translate(std::string_view enumerator, Spellings spellings) {
  for (const auto& [theirs, ours] : spellings) {
    if (theirs == enumerator) return ours;
  }
  throw UncoveredCall{printable(enumerator.substr(0, 64))};
}

std::string translate_dtype(std::string_view enumerator) {
  return translate(enumerator, {{"CUDNN_DATA_FLOAT", "f32"},
                                {"CUDNN_DATA_HALF", "f16"},
                                {"CUDNN_DATA_BFLOAT16", "bf16"},
                                {"CUDNN_DATA_DOUBLE", "f64"}});
}

TensorArgument::TensorArgument(const Argument& descriptor) {
  if (descriptor.is_null()) throw UncoveredCall{"a null descriptor"};
  const Argument::TensorDescriptor& tensor = descriptor.tensor();
  dtype = translate_dtype(tensor.dtype);
  shape = tensor.shape;
  strides = tensor.strides;
  if (shape.empty() || shape.size() > kMaxArgumentRank) throw IncompleteCall{};
  if (std::ranges::min(shape) < 1) throw UncoveredCall{"an empty tensor"};
  element_count(shape);  // refuses sizes that would overflow
  if (strides.size() != shape.size()) throw IncompleteCall{};
}

void read_layout(CallReading& reading, const std::vector<const TensorArgument*>& tensors) {
  bool first = true;
  bool last = true;
  for (const TensorArgument* tensor : tensors) {
    first = first && tensor->has_strides(dense_strides(tensor->shape));
    last = last && tensor->has_strides(channels_last_strides(tensor->shape));
  }
  if (first == last) {
    const TensorArgument& x = *tensors.front();
    last = x.strides[1] == 1 && x.strides != dense_strides(x.shape) && (x.shape[1] > 1 || first);
    if (!first) {
      reading.assume_otherwise(fmt::format(
          "one dense layout; the program's were mixed or had gaps (x had strides [{}])", join(x.strides)));
    }
  }
  reading.params["layout"] = std::string(last ? "nhwc" : "nchw");
}

void read_offset(CallReading& reading, const std::string& tensor, const Argument* pointer) {
  const uint64_t address = pointer != nullptr ? pointer->address().value_or(0) : 0;
  const int64_t size = size_of(dtype_named(std::get<std::string>(reading.params.at("dtype"))));
  reading.offsets[tensor] = static_cast<int64_t>(address % 16) / size;
}

void check_compute_type(CallReading& reading, const Argument& compute_type) {
  const bool wide = std::get<std::string>(reading.params.at("dtype")) == "f64";
  if (compute_type.enumerator() == (wide ? "CUDNN_DATA_DOUBLE" : "CUDNN_DATA_FLOAT")) return;
  reading.assume_otherwise(fmt::format("arithmetic in {}; the program asked for {}", wide ? "f64" : "f32",
                                       translate_dtype(compute_type.enumerator())));
}

void check_scaling(CallReading& reading, const Argument& alpha, const Argument& beta) {
  if (alpha.is_null() || beta.is_null()) throw UncoveredCall{"a null scaling factor"};
  if (alpha.real() == 1 && beta.real() == 0) return;
  reading.assume_otherwise(
      fmt::format("alpha 1 and beta 0; the program gave {} and {}", alpha.real(), beta.real()));
}

CallReading reading_of(const Call& call, std::string op, std::string part) {
  CallReading reading{.op = std::move(op), .name = call.function, .part = std::move(part)};
  if (call.memory) reading.live.emplace();
  return reading;
}

void place_tensors(CallReading& reading, const Call& call,
                   std::initializer_list<std::pair<const char*, const char*>> arguments) {
  for (const auto& [tensor, name] : arguments) {
    const Argument* argument = call.arguments.find(name);
    if (reading.live && argument != nullptr && argument->holds<Argument::Pointer>())
      reading.live->places.emplace(tensor, std::get<Argument::Pointer>(argument->value));
  }
}

std::optional<Ints> read_int32s(const Call& call, const Argument& pointer, int64_t count) {
  if (count == 0) return Ints();
  if (!call.memory || !pointer.holds<Argument::Pointer>()) return {};
  const std::optional<std::string> bytes =
      call.memory(std::get<Argument::Pointer>(pointer.value), count * size_of(DType::i32));
  if (!bytes) return {};
  std::vector<int32_t> numbers(count);
  std::memcpy(numbers.data(), bytes->data(), bytes->size());
  return Ints(numbers.begin(), numbers.end());
}

void require_within(const CallReading& reading, const Ints& numbers, std::string_view name, int64_t least,
                    int64_t most, std::string_view rule) {
  const auto bad =
      std::ranges::find_if(numbers, [&](int64_t number) { return number < least || number > most; });
  if (bad != numbers.end())
    throw BrokenContract{reading.op,
                         fmt::format("{}[{}] is {}, and {}", name, bad - numbers.begin(), *bad, rule)};
}

Value read_lengths(CallReading& reading, const Argument* list, int64_t count, int64_t fallback,
                   std::string_view what) {
  constexpr int64_t kMaxListed = 50'000;  // more might not fit in a case file
  Ints lengths = list != nullptr ? list->leading_integers() : Ints();
  const int64_t logged = std::ssize(lengths);
  if (logged > count) throw IncompleteCall{};
  if (logged == 0) {
    reading.assume_otherwise(fmt::format("{} of {}, since the log does not hold them", what, fallback));
    return fallback;
  }
  if (!all_equal(lengths) && count > kMaxListed) {
    reading.assume_otherwise(fmt::format("equal {}, since there are too many to list", what));
    return std::ranges::max(lengths);
  }
  if (logged < count) {
    reading.notes.push_back(
        fmt::format("Assumed: the {} past the first {}, where the record stops, repeat the last.", what,
                    with_commas(logged)));
  }
  if (all_equal(lengths)) return lengths.front();
  lengths.resize(count, lengths.back());
  return lengths;
}

}  // namespace dnnrepro
