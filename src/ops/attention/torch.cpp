#include "ops/attention/attention.hpp"

namespace dnnrepro {
namespace {

std::string attention_obstacle(const Case& c, const Attention& a) {
  if (!c.is("engine", "heuristic")) return "PyTorch chooses cuDNN's engine itself";
  if (size_of(a.type) != 2) return "PyTorch sends cuDNN only f16 and bf16 attention";
  if (a.sink || a.block_mask || a.paged() || !a.plan_sizes.empty())
    return "PyTorch's attention has no sink, block mask, pages or overridden shapes";
  if (a.padded()) return "PyTorch gives cuDNN lengths only for nested tensors";
  if (a.window > 0 || (a.bottom_right && a.q_len != a.kv_len))
    return "PyTorch would give cuDNN this mask as a bias";
  if (a.causal && !a.bias.empty()) return "PyTorch takes a causal mask or a bias, not both";
  if (a.bias_gradient) return "PyTorch does not ask cuDNN for the bias's gradient";
  if (a.dropout > 0) return "PyTorch does not show which weights cuDNN dropped";
  if (is_hidden_by_frontend(c, a))
    return "PyTorch's cudnn-frontend adds a padding mask on every cuDNN that has this defect";
  return {};
}

}  // namespace

TorchBody AttentionOp::torch(const Case& c) const {
  const Attention a(c);
  TorchBody body{.settings = {"from torch.nn.attention import SDPBackend, sdpa_kernel"},
                 .keep_strides = a.inputs(),
                 .differentiated = a.has_stats ? Strings{"q", "k", "v"} : Strings(),
                 .outputs = {{"y", "y"}},
                 .evidence = "aten::_scaled_dot_product_cudnn_attention",
                 .obstacle = attention_obstacle(c, a)};
  for (const std::string& name : a.inputs()) {
    if (!is_index(a.tensor(name).type) && a.layout_of(name).without_broadcast().may_overlap())
      body.obstacle = "PyTorch cannot fill a tensor whose elements share memory";
  }
  Strings arguments{"q", "k", "v"};
  if (!a.bias.empty()) arguments.emplace_back("attn_mask=bias");
  if (a.causal) arguments.emplace_back("is_causal=True");
  if (c.params.contains("scale")) arguments.push_back("scale=" + real_text(a.scale));
  if (a.kv_heads != a.heads) arguments.emplace_back("enable_gqa=True");
  body.forward = {
      "with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH], set_priority=True):",
      fmt::format("    y = torch.nn.functional.scaled_dot_product_attention({})", join(arguments))};
  if (a.backward) body.add_gradients({"q", "k", "v"}, {"y"});
  return body;
}

}  // namespace dnnrepro
