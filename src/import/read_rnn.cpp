#include "import/call.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kSetRnn = "cudnnSetRNNDescriptor_v8";
constexpr std::string_view kSetRnnData = "cudnnSetRNNDataDescriptor";
constexpr std::string_view kSetClip = "cudnnRNNSetClip";
constexpr std::string_view kSetClipV8 = "cudnnRNNSetClip_v8";
constexpr int64_t kMaxRnnRows = 1 << 20;  // a packed case keeps a table of its steps and of its sequences

void read_clip(LoggedCall& call, const CallSource& source, const LogField& descriptor) {
  // cuDNN 8 leaves it out of the descriptor's record.
  std::optional<LogField> setter;
  if (descriptor.find("clipMode") == nullptr) {
    setter = source.earlier_call(kSetClipV8);
    if (!setter) setter = source.earlier_call(kSetClip);
    if (!setter) return;
  }
  const LogField& clip = setter ? *setter : descriptor;
  if (clip["clipMode"].word() == "CUDNN_RNN_CLIP_MINMAX")
    call.params["clip"] = Reals{clip["lclip"].real(), clip["rclip"].real()};
}

LoggedCall read_network(const CallSource& source, const LogField& descriptor, const std::string& dtype) {
  translate(descriptor["inputMode"], {{"CUDNN_LINEAR_INPUT", "linear"}});
  const int64_t hidden = descriptor["hiddenSize"].integer();
  const std::string cell = translate(
      descriptor.at({"cellMode", "mode"}),
      {{"CUDNN_GRU", "gru"}, {"CUDNN_LSTM", "lstm"}, {"CUDNN_RNN_TANH", "tanh"}, {"CUDNN_RNN_RELU", "relu"}});
  LoggedCall call{.op = "rnn", .name = source.record.function};
  call.params = {
      {"cell", cell},
      {"dtype", dtype},
      {"hidden_size", hidden},
      {"layers", descriptor["numLayers"].integer()},
      {"bidirectional", descriptor.at({"bidirectional", "dirMode"}).word() == "CUDNN_BIDIRECTIONAL"},
      {"bias", translate(descriptor["biasMode"], {{"CUDNN_RNN_DOUBLE_BIAS", "double"},
                                                  {"CUDNN_RNN_NO_BIAS", "none"},
                                                  {"CUDNN_RNN_SINGLE_INP_BIAS", "input"},
                                                  {"CUDNN_RNN_SINGLE_REC_BIAS", "recurrent"}})},
      {"algo", translate(descriptor["algo"], {{"CUDNN_RNN_ALGO_STANDARD", "standard"},
                                              {"CUDNN_RNN_ALGO_PERSIST_STATIC", "persist_static"},
                                              {"CUDNN_RNN_ALGO_PERSIST_DYNAMIC", "persist_dynamic"},
                                              {"CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H", "persist_small"}})},
      {"math", translate(descriptor.at({"mathMode", "mathType"}),
                         {{"CUDNN_DEFAULT_MATH", "default"},
                          {"CUDNN_FMA_MATH", "fma"},
                          {"CUDNN_TENSOR_OP_MATH", "tensor_op"},
                          {"CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION", "allow_conversion"}})}};
  if (const LogField& dropout = descriptor["dropoutDesc"]; !dropout.is_null())
    call.params["dropout"] = dropout["dropout"].real();
  check_compute_type(call, descriptor["mathPrec"]);
  if (cell != "lstm") return call;
  if (const int64_t projection = descriptor["projSize"].integer(); projection > 0 && projection != hidden)
    call.params["projection"] = projection;
  read_clip(call, source, descriptor);
  return call;
}

void set_sizes(LoggedCall& call, const Ints& sizes, const LogField* lengths) {
  if (sizes.size() != 3) throw DamagedRecord{};
  if (std::max(sizes[0], sizes[1]) > kMaxRnnRows) throw UncoveredCall{"sizes out of range"};
  call.params["time"] = sizes[0];
  call.params["batch"] = sizes[1];
  call.params["input_size"] = sizes[2];
  call.params["lengths"] = read_lengths(call, lengths, sizes[1], sizes[0], "sequence lengths");
}

void set_sequence_layout(LoggedCall& call, const LogField& layout) {
  call.params["layout"] = translate(layout, {{"CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED", "time_major"},
                                             {"CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED", "batch_major"},
                                             {"CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED", "packed"}});
}

// A large batch's lengths fill the record, and the layout follows them. The descriptor's setter has it first.
void read_sequences(LoggedCall& call, const CallSource& source, const LogField& data, const Ints& sizes) {
  set_sizes(call, sizes, data.find("seqLengthArray"));
  if (const LogField* layout = data.find("layout")) return set_sequence_layout(call, *layout);
  const std::optional<LogField> setter = source.earlier_call(kSetRnnData);
  if (!setter) throw DamagedRecord{};
  set_sequence_layout(call, (*setter)["layout"]);
}

LoggedCall read_rnn(const CallSource& source) {
  const LogField& arguments = source.arguments;
  const std::string& function = source.record.function;
  const LogField& descriptor = arguments["rnnDesc"];
  const LogField* x = arguments.find({"xDesc", "dxDesc"});
  const LogField& data = x != nullptr ? *x : arguments["yDesc"];
  LoggedCall call = read_network(source, descriptor, logged_dtype(data["dataType"]));
  Ints sizes = data["dimA"].integers();
  if (sizes.size() < 3) throw DamagedRecord{};
  if (const LogField* steps = arguments.find("seqLength")) {
    // cuDNN 8's older calls take a descriptor for each step, and only the first is logged.
    if (x == nullptr) throw DamagedRecord{};
    set_sizes(call, {steps->integer(), sizes[0], sizes[1]}, nullptr);
  } else {
    if (x == nullptr) sizes[2] = descriptor["inputSize"].integer();
    read_sequences(call, source, data, sizes);
  }

  const LogField* mode = arguments.find("fwdMode");
  if (has_text(function, "Inference") || (mode != nullptr && mode->word() == "CUDNN_FWD_MODE_INFERENCE"))
    call.params["pass"] = std::string("inference");
  if (has_text(function, "Backward")) call.part = "backward";
  const bool has_cell = std::get<std::string>(call.params.at("cell")) == "lstm";
  for (const char* state : {"hx", "hy", "dhx", "dhy", "cx", "cy", "dcx", "dcy"}) {
    const LogField* pointer = arguments.find(state);
    if (pointer != nullptr && (has_cell || has_text(state, "h"))) call.omitted[state] = pointer->is_null();
  }
  return call;
}

LoggedCall read_rnn_data_setter(const CallSource& source) {
  const LogField& arguments = source.arguments;
  const std::optional<LogField> descriptor = source.earlier_call(kSetRnn);
  if (!descriptor) throw UncoveredCall{"no RNN descriptor before it"};
  LoggedCall call = read_network(source, *descriptor, logged_dtype(arguments["dataType"]));
  set_sizes(call,
            {arguments["maxSeqLength"].integer(), arguments["batchSize"].integer(),
             (*descriptor)["inputSize"].integer()},
            arguments.find("seqLengthArray"));
  set_sequence_layout(call, arguments["layout"]);
  return call;
}

}  // namespace

CallReaders rnn_readers() {
  using Role = CallReader::Role;
  CallReaders readers{{.function = kSetRnn, .role = Role::context, .forgets = kSetClip},
                      {.function = "cudnnSetRNNDescriptor_v6", .role = Role::context, .forgets = kSetClip},
                      {kSetClip, Role::context},
                      {kSetClipV8, Role::context},
                      {kSetRnnData, Role::preparation, read_rnn_data_setter, {}, true},
                      {"cudnnGetRNNTempSpaceSizes", Role::preparation, read_rnn}};
  for (const char* function :
       {"cudnnRNNForward", "cudnnRNNBackwardData_v8", "cudnnRNNBackwardWeights_v8",
        "cudnnRNNForwardInference", "cudnnRNNForwardTraining", "cudnnRNNBackwardData",
        "cudnnRNNBackwardWeights", "cudnnRNNForwardInferenceEx", "cudnnRNNForwardTrainingEx",
        "cudnnRNNBackwardDataEx", "cudnnRNNBackwardWeightsEx"}) {
    readers.push_back({function, Role::compute, read_rnn});
  }
  return readers;
}

}  // namespace dnnrepro
