#include "ops/rnn/rnn.hpp"

namespace dnnrepro {
namespace {

std::string rnn_obstacle(const Case& c, const RnnShape& s) {
  if (!c.is("algo", "standard")) return "PyTorch chooses cuDNN's RNN algorithm itself";
  if (s.input_bias != s.recurrent_bias) return "PyTorch's RNNs have both biases or neither";
  if (!c.is("clip", "none")) return "PyTorch's LSTM cannot clip its cell state";
  if (c.is("math", "allow_conversion") && c.dtype() == DType::f32)
    return "PyTorch never lets cuDNN convert f32 to f16";
  if (s.drops) return "the CPU draws other dropout masks, so there is nothing to compare";
  if (!c.words("omit").empty()) return "PyTorch always passes every state tensor";
  if (contains(c.integers("lengths"), 0)) return "PyTorch refuses a sequence of length 0";
  if (c.params.contains("lengths") && !c.is("layout", "packed"))
    return "PyTorch passes sequences of differing lengths only in the packed layout";
  return {};
}

}  // namespace

TorchBody RnnOp::torch(const Case& c) const {
  const RnnShape s(c);
  if (const std::string obstacle = rnn_obstacle(c, s); !obstacle.empty()) return {.obstacle = obstacle};
  const bool lstm = s.cell == Cell::lstm;
  Strings weights;
  for (const TensorSpec& spec : tensors(c)) {
    if (spec.name.starts_with("weight") || spec.name.starts_with("bias")) weights.push_back(spec.name);
  }
  const Strings states = lstm ? Strings{"hx", "cx"} : Strings{"hx"};
  const Strings results = lstm ? Strings{"y", "hy", "cy"} : Strings{"y", "hy"};
  const auto truth = [](bool value) { return value ? "True" : "False"; };
  TorchBody body{.evidence = "aten::_cudnn_rnn"};
  if (c.is("math", "fma")) body.settings = {"torch.backends.cudnn.allow_tf32 = False"};

  // These functions are what torch.nn's RNN modules call, and they take the weights as a list.
  const bool ragged = c.params.contains("lengths");
  if (ragged)
    body.forward.push_back(fmt::format("packed = torch.nn.utils.rnn.pack_padded_sequence(x, [{}])",
                                       join(c.integers("lengths", s.batch))));
  body.forward.push_back(fmt::format("{} = torch.{}{}({}, {}, [{}], {}, {}, 0.0, {}, {}{})", join(results),
                                     s.gates == 1 ? "rnn_" : "", c.word("cell"), ragged ? "*packed[:2]" : "x",
                                     lstm ? "(hx, cx)" : "hx", join(weights), truth(s.input_bias), s.layers,
                                     truth(!c.is("pass", "inference")), truth(s.directions == 2),
                                     ragged ? "" : ", False"));
  if (ragged)
    body.forward.push_back(fmt::format(
        "y = torch.nn.utils.rnn.pad_packed_sequence(packed._replace(data=y), total_length={})[0]", s.time));
  for (const std::string& name : results) body.outputs.push_back({name, name});
  if (s.backward) {
    Strings leaves{"x"};
    for (const Strings& names : {states, weights}) append(leaves, names);
    body.add_gradients(leaves, results);
  }
  return body;
}

}  // namespace dnnrepro
