#include "import/call.hpp"

#include <fmt/core.h>

namespace dnnrepro {
namespace {

constexpr size_t kMaxLoggedRank = 16;

}  // namespace

const CallReader* reader_for(std::string_view function) {
  static const auto table = [] {
    std::map<std::string_view, CallReader> all;
    for (const CallReaders& readers :
         {batchnorm_readers(), conv_readers(), ctc_readers(), reduce_readers(), rnn_readers()}) {
      for (const CallReader& reader : readers) all.emplace(reader.function, reader);
    }
    return all;
  }();
  const auto found = table.find(function);
  return found == table.end() ? nullptr : &found->second;
}

bool is_compute_function(std::string_view function) {
  if (function == "cudnnSetTensor" || function == "cudnnBackendPopulateCudaGraph") return true;
  for (const char* part : {"Get", "Set", "Create", "Destroy", "Backend", "Descriptor", "Init", "Query",
                           "VersionCheck", "Build", "Make", "Algorithm"}) {
    if (has_text(function, part)) return false;
  }
  return true;
}

std::optional<LogField> CallSource::earlier_call(std::string_view function) const {
  const auto found = earlier.find(function);
  if (found == earlier.end()) return {};
  return LogField::parse(found->second);
}

std::string translate(const LogField& field, Spellings spellings) {
  const std::string_view logged = field.word();
  for (const auto& [theirs, ours] : spellings) {
    if (theirs == logged) return ours;
  }
  throw UncoveredCall{printable(logged.substr(0, 64))};
}

std::string logged_dtype(const LogField& field) {
  return translate(field, {{"CUDNN_DATA_FLOAT", "f32"},
                           {"CUDNN_DATA_HALF", "f16"},
                           {"CUDNN_DATA_BFLOAT16", "bf16"},
                           {"CUDNN_DATA_DOUBLE", "f64"}});
}

LoggedTensor::LoggedTensor(const LogField& descriptor) {
  if (descriptor.is_null()) throw UncoveredCall{"a null descriptor"};
  dtype = logged_dtype(descriptor.at({"dataType", "type"}));
  shape = descriptor["dimA"].integers();
  if (shape.size() > kMaxLoggedRank) throw DamagedRecord{};
  if (*std::min_element(shape.begin(), shape.end()) < 1) throw UncoveredCall{"an empty tensor"};
  element_count(shape);  // refuses sizes that would overflow
  if (const LogField* format = descriptor.find("format"); format != nullptr && shape.size() > 2) {
    strides = format->word() == "CUDNN_TENSOR_NHWC" ? channels_last_strides(shape) : dense_strides(shape);
  } else {
    strides = descriptor["strideA"].integers();
  }
  if (strides.size() != shape.size()) throw DamagedRecord{};
}

bool LoggedTensor::lies_as(const Ints& other_strides) const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other_strides[axis]) return false;
  }
  return true;
}

void read_layout(LoggedCall& call, const std::vector<const LoggedTensor*>& tensors) {
  bool first = true;
  bool last = true;
  for (const LoggedTensor* tensor : tensors) {
    first = first && tensor->lies_as(dense_strides(tensor->shape));
    last = last && tensor->lies_as(channels_last_strides(tensor->shape));
  }
  if (first == last) {
    const LoggedTensor& x = *tensors.front();
    last = x.strides[1] == 1 && x.strides != dense_strides(x.shape) && (x.shape[1] > 1 || first);
    if (!first) {
      call.notes.push_back(
          fmt::format("Assumed: one dense layout; the program's were mixed or had gaps (x "
                      "had strides [{}]).",
                      join(x.strides)));
    }
  }
  call.params["layout"] = std::string(last ? "nhwc" : "nchw");
}

void read_offset(LoggedCall& call, const std::string& tensor, const LogField* pointer) {
  const uint64_t address = pointer != nullptr ? pointer->address().value_or(0) : 0;
  const int64_t size = size_of(dtype_named(std::get<std::string>(call.params.at("dtype"))));
  call.offsets[tensor] = static_cast<int64_t>(address % 16) / size;
}

void check_compute_type(LoggedCall& call, const LogField& compute_type) {
  const bool wide = std::get<std::string>(call.params.at("dtype")) == "f64";
  if (compute_type.word() == (wide ? "CUDNN_DATA_DOUBLE" : "CUDNN_DATA_FLOAT")) return;
  call.notes.push_back(fmt::format("Assumed: arithmetic in {}; the program asked for {}.",
                                   wide ? "f64" : "f32", logged_dtype(compute_type)));
}

void check_scaling(LoggedCall& call, const LogField& alpha, const LogField& beta) {
  if (alpha.is_null() || beta.is_null()) throw UncoveredCall{"a null scaling factor"};
  if (alpha.real() == 1 && beta.real() == 0) return;
  call.notes.push_back(
      fmt::format("Assumed: alpha 1 and beta 0; the program gave {} and {}.", alpha.real(), beta.real()));
}

Value read_lengths(LoggedCall& call, const LogField* list, int64_t count, int64_t fallback,
                   std::string_view what) {
  constexpr int64_t kMaxListed = 50'000;  // more might not fit in a case file
  Ints lengths = list != nullptr ? list->leading_integers() : Ints();
  const int64_t logged = std::ssize(lengths);
  if (logged > count) throw DamagedRecord{};
  if (logged == 0) {
    call.notes.push_back(fmt::format("Assumed: {} of {}, since the log does not hold them.", what, fallback));
    return fallback;
  }
  const bool all_equal = std::count(lengths.begin(), lengths.end(), lengths.front()) == logged;
  if (!all_equal && count > kMaxListed) {
    call.notes.push_back(fmt::format("Assumed: equal {}, since there are too many to list.", what));
    return *std::max_element(lengths.begin(), lengths.end());
  }
  if (logged < count) {
    call.notes.push_back(
        fmt::format("Assumed: the {} past the first {}, where the record stops, repeat the last.", what,
                    with_commas(logged)));
  }
  if (all_equal) return lengths.front();
  lengths.resize(count, lengths.back());
  return lengths;
}

}  // namespace dnnrepro
