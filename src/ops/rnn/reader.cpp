#include <algorithm>

#include "model/call/reader.hpp"
#include "ops/op.hpp"
#include "ops/rnn/rnn.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kSetRnn = "cudnnSetRNNDescriptor_v8";
constexpr std::string_view kSetRnnData = "cudnnSetRNNDataDescriptor";
constexpr std::string_view kSetClip = "cudnnRNNSetClip";
constexpr std::string_view kSetClipV8 = "cudnnRNNSetClip_v8";
constexpr int64_t kMaxRnnRows = 1 << 20;  // a packed case keeps a table of its steps and of its sequences

void read_clip(CallReading& reading, const Call& call, const Argument& descriptor) {
  // cuDNN 8 leaves it out of the descriptor's record.
  const Call* setter = nullptr;
  if (descriptor.find("clipMode") == nullptr) {
    setter = call.earlier_call(kSetClipV8);
    if (setter == nullptr) setter = call.earlier_call(kSetClip);
    if (setter == nullptr) return;
  }
  const Argument& clip = setter != nullptr ? setter->arguments : descriptor;
  if (clip["clipMode"].enumerator() == "CUDNN_RNN_CLIP_MINMAX")
    reading.params["clip"] = Reals{clip["lclip"].real(), clip["rclip"].real()};
}

CallReading read_network(const Call& call, const Argument& descriptor, const std::string& dtype) {
  translate(descriptor["inputMode"], {{"CUDNN_LINEAR_INPUT", "linear"}});
  const int64_t hidden = descriptor["hiddenSize"].integer();
  const std::string cell = translate(descriptor.at({"cellMode", "mode"}), kRnnCells);
  CallReading reading = reading_of(call, "rnn");
  reading.params = {
      {"cell", cell},
      {"dtype", dtype},
      {"hidden_size", hidden},
      {"layers", descriptor["numLayers"].integer()},
      {"bidirectional", descriptor.at({"bidirectional", "dirMode"}).enumerator() == "CUDNN_BIDIRECTIONAL"},
      {"bias", translate(descriptor["biasMode"], kRnnBiases)},
      {"algo", translate(descriptor["algo"], kRnnAlgorithms)},
      {"math", translate(descriptor.at({"mathMode", "mathType"}), kRnnMathTypes)}};
  if (const Argument& dropout = descriptor["dropoutDesc"]; !dropout.is_null())
    reading.params["dropout"] = dropout["dropout"].real();
  check_compute_type(reading, descriptor["mathPrec"]);
  if (cell != "lstm") return reading;
  if (const int64_t projection = descriptor["projSize"].integer(); projection > 0 && projection != hidden)
    reading.params["projection"] = projection;
  read_clip(reading, call, descriptor);
  return reading;
}

void set_sizes(CallReading& reading, const Ints& sizes, const Argument* lengths) {
  if (sizes.size() != 3) throw IncompleteCall{};
  if (std::max(sizes[0], sizes[1]) > kMaxRnnRows) throw UncoveredCall{"sizes out of range"};
  reading.params["time"] = sizes[0];
  reading.params["batch"] = sizes[1];
  reading.params["input_size"] = sizes[2];
  reading.params["lengths"] = read_lengths(reading, lengths, sizes[1], sizes[0], "sequence lengths");
}

// A large batch's lengths fill the record, and the layout follows them. The descriptor's setter has it first.
void read_sequences(CallReading& reading, const Call& call, const Argument& data, const Ints& sizes) {
  set_sizes(reading, sizes, data.find("seqLengthArray"));
  const Argument* layout = data.find("layout");
  const Call* setter = call.earlier_call(kSetRnnData);
  if (layout == nullptr && setter == nullptr) throw IncompleteCall{};
  reading.params["layout"] =
      translate(layout != nullptr ? *layout : setter->arguments["layout"], kRnnLayouts);
}

// cuDNN keeps each gate's matrix apart. A case's tensor holds a layer's gates end to end, and so far so does
// cuDNN.
void place_weights(CallReading& reading, const Call& call, const Argument& space, const std::string& prefix) {
  Case c{.schema = &op_named("rnn"), .params = reading.params};
  const RnnShape s(c);
  const std::vector<TensorSpec> specs = tensors_of(c);
  int64_t run = 0;
  for (const Argument& places : call.arguments.fields) {
    if (places.name != "weightPlaces") continue;
    for (const auto& [kind, first_field] :
         std::vector<std::pair<std::string, int64_t>>{{"weight_ih", 0},
                                                      {"bias_ih", 1},
                                                      {"weight_hh", 2 * s.gates},
                                                      {"bias_hh", 2 * s.gates + 1},
                                                      {"weight_hr", 4 * s.gates}}) {
      const TensorSpec* spec = find_tensor(specs, kind + s.suffix(run));
      if (spec == nullptr) continue;
      const int64_t gates = kind == "weight_hr" ? 1 : s.gates;
      if (first_field + 2 * gates - 2 >= std::ssize(places.fields)) throw IncompleteCall{};
      const int64_t start = places.fields[first_field].integer();
      for (int64_t gate = 0; gate < gates; ++gate) {
        if (start < 0 ||
            places.fields[first_field + 2 * gate].integer() != start + gate * spec->bytes() / gates)
          reading.live->inexact = "its weights are not laid out gate after gate";
      }
      Argument::Pointer place = std::get<Argument::Pointer>(space.value);
      place.address += std::max<int64_t>(start, 0);
      reading.live->places.emplace(prefix + spec->name, place);
    }
    ++run;
  }
  if (run != s.runs()) reading.live->inexact = "cuDNN did not say where its weights are";
}

// The backward calls get most of what they need through the reserve space, which only cuDNN can read.
void place_rnn_tensors(CallReading& reading, const Call& call) {
  const bool for_weights = has_text(call.function, "Weights");
  const Argument* space = call.arguments.find({"weightSpace", "dweightSpace"});
  if (space == nullptr || !space->holds<Argument::Pointer>()) return;
  LiveTensors& live = *reading.live;
  place_weights(reading, call, *space, for_weights ? "d" : "");
  for (const char* name : {"x", "y", "hx", "hy", "cx", "cy", "dy", "dx", "dhx", "dhy", "dcx", "dcy"})
    place_tensors(reading, call, {{name, name}});
  live.links = {call.arguments["reserve"].address().value_or(0)};
  if (reading.part == "backward") live.carried = for_weights ? Strings{"dy", "weight_ih_l0"} : Strings{"x"};
  live.accumulates = for_weights;
  live.padded = reading.params.at("layout") != Value("packed") &&
                reading.params.at("lengths") != reading.params.at("time");
  if (live.padded) live.inexact = "what it leaves in its padding is not known";
}

CallReading read_rnn(const Call& call) {
  const Argument& arguments = call.arguments;
  const std::string& function = call.function;
  const Argument& descriptor = arguments["rnnDesc"];
  const Argument* x = arguments.find({"xDesc", "dxDesc"});
  const Argument& data = x != nullptr ? *x : arguments["yDesc"];
  const bool is_tensor = data.holds<Argument::TensorDescriptor>();  // or else an RNN data descriptor
  CallReading reading = read_network(
      call, descriptor, translate_dtype(is_tensor ? data.tensor().dtype : data["dataType"].enumerator()));
  Ints sizes = is_tensor ? data.tensor().shape : data["dimA"].integers();
  if (sizes.size() < 3) throw IncompleteCall{};
  if (const Argument* steps = arguments.find("seqLength")) {
    // cuDNN 8's older calls take a descriptor for each step, and only the first is logged.
    if (x == nullptr) throw IncompleteCall{};
    set_sizes(reading, {steps->integer(), sizes[0], sizes[1]}, nullptr);
  } else {
    if (x == nullptr) sizes[2] = descriptor["inputSize"].integer();
    read_sequences(reading, call, data, sizes);
  }

  const Argument* mode = arguments.find("fwdMode");
  if (has_text(function, "Inference") ||
      (mode != nullptr && mode->enumerator() == "CUDNN_FWD_MODE_INFERENCE"))
    reading.params["pass"] = std::string("inference");
  if (has_text(function, "Backward")) reading.part = "backward";
  const bool has_cell = std::get<std::string>(reading.params.at("cell")) == "lstm";
  for (const char* state : {"hx", "hy", "dhx", "dhy", "cx", "cy", "dcx", "dcy"}) {
    const Argument* pointer = arguments.find(state);
    if (pointer != nullptr && (has_cell || has_text(state, "h")))
      reading.null_tensors[state] = pointer->is_null();
  }
  if (reading.live) place_rnn_tensors(reading, call);
  return reading;
}

CallReading read_rnn_data_setter(const Call& call) {
  const Argument& arguments = call.arguments;
  const Call* setter = call.earlier_call(kSetRnn);
  if (setter == nullptr) throw UncoveredCall{"no RNN descriptor before it"};
  CallReading reading =
      read_network(call, setter->arguments, translate_dtype(arguments["dataType"].enumerator()));
  set_sizes(reading,
            {arguments["maxSeqLength"].integer(), arguments["batchSize"].integer(),
             setter->arguments["inputSize"].integer()},
            arguments.find("seqLengthArray"));
  reading.params["layout"] = translate(arguments["layout"], kRnnLayouts);
  return reading;
}

}  // namespace

CallReaders RnnOp::readers() const {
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

Strings RnnOp::join_calls(Case& c, const JoinedCalls& calls) const {
  if (!calls.null_tensors.empty()) c.params["omit"] = calls.null_tensors;
  return Op::join_calls(c, calls);
}

}  // namespace dnnrepro
