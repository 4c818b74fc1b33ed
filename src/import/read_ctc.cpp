#include "import/call.hpp"

namespace dnnrepro {
namespace {

// Both APIs are logged under these names.
constexpr std::string_view kCtcQuery = "cudnnGetCTCLossWorkspaceSizeInternal";
constexpr std::string_view kCtcLoss = "cudnnCTCLossInternal";

// What the workspace query and the call both state.
LoggedCall read_ctc_settings(const LogField& arguments, bool on_device) {
  const LoggedTensor x(arguments["probsDesc"]);
  if (x.shape.size() != 3) throw UncoveredCall{"an input that is not [time, batch, classes]"};
  const LogField& descriptor = arguments["ctcLossDesc"];
  LoggedCall call{.op = "ctc", .part = arguments["gradientsDesc"].is_null() ? "forward" : "backward"};
  call.params = {
      {"time", x.shape[0]},
      {"batch", x.shape[1]},
      {"classes", x.shape[2]},
      {"dtype", x.dtype},
      {"api", std::string(on_device ? "device" : "host")},
      {"algo", translate(arguments["algo"], {{"CUDNN_CTC_LOSS_ALGO_DETERMINISTIC", "deterministic"},
                                             {"CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC", "nondeterministic"}})},
      {"input", translate(descriptor["normMode"], {{"CUDNN_LOSS_NORMALIZATION_SOFTMAX", "logits"},
                                                   {"CUDNN_LOSS_NORMALIZATION_NONE", "probabilities"}})},
      {"infeasible",
       translate(descriptor.at({"gradMode", "ctcGradMode"}), {{"CUDNN_NOT_PROPAGATE_NAN", "zero"},
                                                              {"CUDNN_PROPAGATE_NAN", "skip"},
                                                              {"CUDNN_CTC_ZERO_OOB_GRADIENTS", "zero"},
                                                              {"CUDNN_CTC_SKIP_OOB_GRADIENTS", "skip"}})}};
  if (on_device) call.params["max_label_length"] = arguments["maxLabelLength"].integer();
  if (!x.lies_as(dense_strides(x.shape)))
    call.notes.emplace_back("Assumed: a dense x; the program's was not.");
  return call;
}

void read_ctc_lengths(LoggedCall& call, const LogField& settings, const LogField& lists) {
  const auto time = std::get<int64_t>(call.params.at("time"));
  const auto batch = std::get<int64_t>(call.params.at("batch"));
  int64_t label = settings["maxLabelLength"].integer();
  // The device API states only a bound. A quarter of the steps leaves room for any repeated labels.
  if (call.params.contains("max_label_length")) label = std::min(label, (time + 3) / 4);
  call.params["label_lengths"] =
      read_lengths(call, lists.find("labelLengths"), batch, label, "label lengths");
  call.params["input_lengths"] = read_lengths(call, lists.find("inputLengths"), batch,
                                              settings["maxInputLength"].integer(), "input lengths");
}

// The log calls any pointer "dev" that should be one. But the handle is on the heap, and device memory is
// mapped far from there.
bool lengths_seem_on_host(const CallSource& source) {
  const auto distance = [](uint64_t a, uint64_t b) { return a > b ? a - b : b - a; };
  const std::optional<uint64_t> x = source.arguments["probs"].address();
  const std::optional<uint64_t> lengths = source.arguments["labelLengths"].address();
  return x && lengths && source.record.handle != 0 && distance(*lengths, *x) > uint64_t{1} << 40 &&
         distance(*lengths, source.record.handle) < uint64_t{1} << 32;
}

LoggedCall read_ctc_query(const CallSource& source) {
  const bool on_device = source.arguments["isLabelDataOnDevice"].word() == "true";
  LoggedCall call = read_ctc_settings(source.arguments, on_device);
  call.name = on_device ? "cudnnGetCTCLossWorkspaceSize_v8" : "cudnnGetCTCLossWorkspaceSize";
  read_ctc_lengths(call, source.arguments, source.arguments);
  return call;
}

LoggedCall read_ctc_loss(const CallSource& source) {
  const LogField& arguments = source.arguments;
  const bool on_device = arguments["labelLengths"].address().has_value();
  // A large batch's lengths fill the record. The workspace query before it has what they pushed out.
  std::optional<LogField> query;
  if (arguments.find("workspace") == nullptr) {
    query = source.earlier_call(kCtcQuery);
    if (!query || (*query)["probsDesc"]["dimA"].integers() != arguments["probsDesc"]["dimA"].integers())
      throw DamagedRecord{};
  }
  const LogField& settings = query ? *query : arguments;
  LoggedCall call = read_ctc_settings(settings, on_device);
  call.name = on_device ? "cudnnCTCLoss_v8" : "cudnnCTCLoss";
  if (!query && arguments["gradients"].is_null()) call.part = "forward";
  read_ctc_lengths(call, settings, arguments);
  read_offset(call, "x", arguments.find("probs"));
  if (on_device && lengths_seem_on_host(source)) {
    call.params["lengths_in"] = std::string("host");
    call.notes.emplace_back("Assumed: lengths in host memory, going by their address.");
  }
  return call;
}

}  // namespace

CallReaders ctc_readers() {
  return {{kCtcLoss, CallReader::Role::compute, read_ctc_loss},
          {kCtcQuery, CallReader::Role::preparation, read_ctc_query, {}, true}};
}

}  // namespace dnnrepro
