#include <algorithm>
#include <numeric>

#include "model/call/reader.hpp"
#include "ops/ctc/ctc.hpp"

namespace dnnrepro {
namespace {

// In a log these stand for their _v8 forms too, which the arguments tell apart.
constexpr std::string_view kCtcQuery = "cudnnGetCTCLossWorkspaceSize";
constexpr std::string_view kCtcLoss = "cudnnCTCLoss";

// What the workspace query and the call both state.
CallReading read_ctc_settings(const Call& call, const Argument& arguments, bool on_device) {
  const TensorArgument x(arguments["probsDesc"]);
  if (x.shape.size() != 3) throw UncoveredCall{"an input that is not [time, batch, classes]"};
  const Argument& descriptor = arguments["ctcLossDesc"];
  CallReading reading =
      reading_of(call, "ctc", arguments["gradientsDesc"].is_null() ? "forward" : "backward");
  reading.params = {{"time", x.shape[0]},
                    {"batch", x.shape[1]},
                    {"classes", x.shape[2]},
                    {"dtype", x.dtype},
                    {"api", std::string(on_device ? "device" : "host")},
                    {"algo", translate(arguments["algo"], kCtcAlgorithms)},
                    {"input", translate(descriptor["normMode"], kCtcInputs)},
                    {"infeasible", translate(descriptor.at({"gradMode", "ctcGradMode"}),
                                             {{"CUDNN_NOT_PROPAGATE_NAN", "zero"},
                                              {"CUDNN_PROPAGATE_NAN", "skip"},
                                              {"CUDNN_CTC_ZERO_OOB_GRADIENTS", "zero"},
                                              {"CUDNN_CTC_SKIP_OOB_GRADIENTS", "skip"}})}};
  if (on_device)
    reading.params["max_label_length"] = (call.memory ? descriptor : arguments)["maxLabelLength"].integer();
  if (!x.has_strides(dense_strides(x.shape))) reading.assume_otherwise("a dense x; the program's was not");
  return reading;
}

void read_ctc_lengths(CallReading& reading, const Argument& settings, const Argument& lists) {
  const auto time = std::get<int64_t>(reading.params.at("time"));
  const auto batch = std::get<int64_t>(reading.params.at("batch"));
  int64_t label = settings["maxLabelLength"].integer();
  // The device API states only a bound. A quarter of the steps leaves room for any repeated labels.
  if (reading.params.contains("max_label_length")) label = std::min(label, (time + 3) / 4);
  reading.params["label_lengths"] =
      read_lengths(reading, lists.find("labelLengths"), batch, label, "label lengths");
  reading.params["input_lengths"] = read_lengths(reading, lists.find("inputLengths"), batch,
                                                 settings["maxInputLength"].integer(), "input lengths");
}

// The log calls any pointer "dev" that should be one. But the handle is on the heap, and device memory is
// mapped far from there.
bool lengths_seem_on_host(const Call& call) {
  const auto distance = [](uint64_t a, uint64_t b) { return a > b ? a - b : b - a; };
  const std::optional<uint64_t> x = call.arguments["probs"].address();
  const std::optional<uint64_t> lengths = call.arguments["labelLengths"].address();
  return x && lengths && call.handle != 0 && distance(*lengths, *x) > uint64_t{1} << 40 &&
         distance(*lengths, call.handle) < uint64_t{1} << 32;
}

void read_live_labels(CallReading& reading, const Call& call, const Ints& lengths) {
  constexpr int64_t kMaxLabels = 1 << 24;
  const auto classes = std::get<int64_t>(reading.params.at("classes"));
  const int64_t count = std::reduce(lengths.begin(), lengths.end());
  const std::optional<Ints> labels =
      count <= kMaxLabels ? read_int32s(call, call.arguments["labels"], count) : std::nullopt;
  if (!labels) {
    reading.live->inexact = "its labels could not be read";
    return;
  }
  require_within(reading, *labels, "labels", 1, classes - 1,
                 fmt::format("with {} classes a label must be from 1 to {}, since 0 is the blank", classes,
                             classes - 1));
  if (count > 0) reading.live->params["labels"] = *labels;
}

void check_index_memory(CallReading& reading, const Call& call, bool on_device) {
  using Memory = Argument::Pointer::Memory;
  for (const char* name : {"labels", "labelLengths", "inputLengths"}) {
    const Argument* argument = call.arguments.find(name);
    const auto* pointer = argument != nullptr ? std::get_if<Argument::Pointer>(&argument->value) : nullptr;
    if (pointer == nullptr || pointer->memory != (on_device ? Memory::pageable : Memory::gpu)) continue;
    reading.live->misplaced =
        fmt::format("{} points to {} memory, and {} needs it in {} memory", name,
                    on_device ? "host" : "device", call.function, on_device ? "device" : "host");
    if (name != std::string_view("labels"))
      reading.params["lengths_in"] = std::string(on_device ? "host" : "device");
  }
}

// A running program's labels and lengths can be read, wherever they are.
CallReading read_live_ctc(const Call& call) {
  const Argument& arguments = call.arguments;
  const bool on_device = call.function.ends_with("_v8");
  CallReading reading = read_ctc_settings(call, arguments, on_device);
  const auto time = std::get<int64_t>(reading.params.at("time"));
  const auto batch = std::get<int64_t>(reading.params.at("batch"));
  const auto lengths = [&](const char* name, const char* what, int64_t most, int64_t assumed,
                           const std::string& rule) {
    const Argument* pointer = arguments.find(name);
    Ints numbers = (pointer != nullptr ? read_int32s(call, *pointer, batch) : std::nullopt).value_or(Ints());
    require_within(reading, numbers, name, 0, most, rule);
    const Argument list{.value = Argument::List{numbers}};
    reading.params[replace_all(what, " ", "_")] = read_lengths(reading, &list, batch, assumed, what);
    return numbers;
  };
  const int64_t longest = on_device ? std::get<int64_t>(reading.params.at("max_label_length")) : INT32_MAX;
  lengths("inputLengths", "input lengths", time, time,
          fmt::format("a length must be from 0 to the {} time steps", time));
  const Ints label_lengths = lengths(
      "labelLengths", "label lengths", longest, std::min(longest, (time + 3) / 4),
      on_device ? fmt::format("a length must be from 0 to the descriptor's maxLabelLength, {}", longest)
                : "a length cannot be negative");
  if (!label_lengths.empty()) read_live_labels(reading, call, label_lengths);
  check_index_memory(reading, call, on_device);
  if (const Argument* gradients = arguments.find("gradients"); gradients != nullptr && gradients->is_null())
    reading.part = "forward";
  read_offset(reading, "x", arguments.find("probs"));
  place_tensors(reading, call, {{"x", "probs"}, {"cost", "costs"}, {"dx", "gradients"}});
  reading.live->masks = {"x"};
  reading.live->varies = true;
  return reading;
}

CallReading read_ctc_query(const Call& call) {
  if (call.memory) return read_live_ctc(call);
  const bool on_device = call.arguments["isLabelDataOnDevice"].flag();
  CallReading reading = read_ctc_settings(call, call.arguments, on_device);
  reading.name = on_device ? "cudnnGetCTCLossWorkspaceSize_v8" : "cudnnGetCTCLossWorkspaceSize";
  read_ctc_lengths(reading, call.arguments, call.arguments);
  return reading;
}

CallReading read_ctc_loss(const Call& call) {
  if (call.memory) return read_live_ctc(call);
  const Argument& arguments = call.arguments;
  const bool on_device = arguments["labelLengths"].address().has_value();
  // A large batch's lengths fill the record. The workspace query before it has what they pushed out.
  const Call* query = nullptr;
  if (arguments.find("workspace") == nullptr) {
    query = call.earlier_call(kCtcQuery);
    if (query == nullptr ||
        query->arguments["probsDesc"].tensor().shape != arguments["probsDesc"].tensor().shape)
      throw IncompleteCall{};
  }
  const Argument& settings = query != nullptr ? query->arguments : arguments;
  CallReading reading = read_ctc_settings(call, settings, on_device);
  reading.name = on_device ? "cudnnCTCLoss_v8" : "cudnnCTCLoss";
  if (query == nullptr && arguments["gradients"].is_null()) reading.part = "forward";
  read_ctc_lengths(reading, settings, arguments);
  read_offset(reading, "x", arguments.find("probs"));
  if (on_device && lengths_seem_on_host(call)) {
    reading.params["lengths_in"] = std::string("host");
    reading.notes.emplace_back("Assumed: lengths in host memory, going by their address.");
  }
  return reading;
}

}  // namespace

CallReaders CtcOp::readers() const {
  return {{.function = kCtcLoss,
           .role = CallReader::Role::compute,
           .read = read_ctc_loss,
           .internal_name = "cudnnCTCLossInternal"},
          {.function = kCtcQuery,
           .role = CallReader::Role::preparation,
           .read = read_ctc_query,
           .warning_is_refusal = true,
           .internal_name = "cudnnGetCTCLossWorkspaceSizeInternal"},
          {"cudnnCTCLoss_v8", CallReader::Role::compute, read_ctc_loss},
          {"cudnnGetCTCLossWorkspaceSize_v8", CallReader::Role::preparation, read_ctc_query}};
}

}  // namespace dnnrepro
