#include "ops/attention/attention.hpp"

namespace dnnrepro {

FrontendBody AttentionOp::frontend(const Case& c) const {
  const Attention a(c);
  if (a.fp8() || a.sink || a.block_mask || a.paged() || !a.plan_sizes.empty() || a.dropout > 0 ||
      a.window > 0 || a.bias_gradient)
    return {.obstacle = "the script spells only attention with masks, lengths and a bias"};
  if (is_hidden_by_frontend(c, a))
    return {.obstacle = "it adds a padding mask on every cuDNN that has this defect"};
  std::string options = "attn_scale=" + real_text(a.scale);
  if (!a.bias.empty()) options += ", bias=bias_";
  if (a.causal) options += a.bottom_right ? ", use_causal_mask_bottom_right=True" : ", use_causal_mask=True";
  if (a.padded()) options += ", use_padding_mask=True, seq_len_q=q_lengths_, seq_len_kv=kv_lengths_";

  FrontendBody body;
  const auto add_graph = [&](const char* name, Strings inputs, const Strings& outputs,
                             const std::string& call) {
    if (!a.bias.empty()) inputs.emplace_back("bias");
    if (a.padded()) append(inputs, Strings{"q_lengths", "kv_lengths"});
    FrontendGraph& graph = body.graphs.emplace_back(FrontendGraph{.name = name, .lines = {call}});
    for (const std::string& input : inputs)
      graph.tensors.emplace_back(a.tensor(input)).role = GraphTensor::Role::input;
    for (const std::string& output : outputs) graph.tensors.push_back(a.tensor(output));
  };
  add_graph("forward", {"q", "k", "v"}, a.has_stats ? Strings{"y", "stats"} : Strings{"y"},
            fmt::format("y_, stats_ = graph.sdpa(q_, k_, v_, {}, generate_stats={}, "
                        "implementation=cudnn.attention_implementation.{})",
                        options, a.has_stats ? "True" : "False", a.unified ? "UNIFIED" : "COMPOSITE"));
  if (a.backward)
    add_graph("backward", {"q", "k", "v", "y", "dy", "stats"}, {"dq", "dk", "dv"},
              fmt::format("dq_, dk_, dv_ = graph.sdpa_backward(q_, k_, v_, y_, dy_, stats_, {})", options));
  body.graphs.back().engine = engine_choice(c);
  return body;
}

}  // namespace dnnrepro
