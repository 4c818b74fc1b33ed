// TensorFlow reports a failed RNN call with two lists, each after the names of its items:
// Failed to call ThenRnnForward with model config: [rnn_mode, ...]: 2, 0, 0 , [num_layers, ...]: [1, 64, ...]

#include "import/dumps/dump.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

using Enumerator = Argument::Enumerator;

// `sizes` are the layers, input size, units, directions, steps, batch and, in later releases, cell units.
Argument tensorflow_network(const Ints& modes, const Ints& sizes, bool wide) {
  const std::string cell =
      translate(std::to_string(modes[0]),
                {{"0", "CUDNN_RNN_RELU"}, {"1", "CUDNN_RNN_TANH"}, {"2", "CUDNN_LSTM"}, {"3", "CUDNN_GRU"}});
  return {"rnnDesc",
          Argument::Descriptor{},
          {{"cellMode", Enumerator{cell}},
           {"inputMode", Enumerator{modes[1] == 1 ? "CUDNN_SKIP_INPUT" : "CUDNN_LINEAR_INPUT"}},
           {"dirMode", Enumerator{modes[2] == 1 ? "CUDNN_BIDIRECTIONAL" : "CUDNN_UNIDIRECTIONAL"}},
           {"biasMode", Enumerator{"CUDNN_RNN_DOUBLE_BIAS"}},
           {"algo", Enumerator{"CUDNN_RNN_ALGO_STANDARD"}},
           {"mathType", Enumerator{"CUDNN_DEFAULT_MATH"}},
           {"mathPrec", Enumerator{wide ? "CUDNN_DATA_DOUBLE" : "CUDNN_DATA_FLOAT"}},
           {"numLayers", sizes[0]},
           {"hiddenSize", std::max(sizes[2], sizes.size() > 6 ? sizes[6] : 0)},
           {"projSize", sizes[2]},
           {"dropoutDesc", Argument::Null{}}}};
}

}  // namespace

void read_tensorflow_rnn(const DumpText& text, Dump& dump) {
  const size_t lead = text.before.rfind("Failed to call ");
  const std::string name =
      lead == std::string_view::npos ? "" : leading_word(text_after(text.before.substr(lead), "call "));
  dump.function = "TensorFlow's " + (name.empty() ? "RNN" : name);
  dump.status = last_status_in(text.before);

  const std::string lists = unwrapped(text.after);
  const Ints modes = leading_numbers(text_after(lists, "]:"));
  const Ints sizes = leading_numbers(text_until(text_after(text_after(lists, "[num_layers,"), "["), "]"));
  if (modes.size() != 3 || sizes.size() < 6) throw IncompleteCall{};
  // TensorFlow 1 goes on to print the node's attributes.
  const bool typed = has_text(lists, "[T=DT_");
  const std::string type = "CUDNN_DATA_" + (typed ? leading_word(text_after(lists, "[T=DT_")) : "FLOAT");

  Call call{.function = has_text(name, "Forward") ? "cudnnRNNForward" : "cudnnRNNBackwardData_v8"};
  call.arguments.fields = {tensorflow_network(modes, sizes, type == "CUDNN_DATA_DOUBLE"),
                           {"xDesc",
                            Argument::Descriptor{},
                            {{"dataType", Enumerator{type}},
                             {"layout", Enumerator{"CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED"}},
                             {"dimA", Argument::List{{sizes[4], sizes[5], sizes[1]}}}}}};
  dump.reading = reader_for(call.function)->read(call);
  dump.reading->name = dump.function;
  dump.reading->notes.push_back(fmt::format(
      "Assumed: {}training, time-major order, the standard algorithm and no dropout.", typed ? "" : "f32, "));
}

}  // namespace dnnrepro
