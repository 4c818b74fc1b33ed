#pragma once

#include "ops/graph_based.hpp"

namespace dnnrepro {

// An attention case's parameters, read once.
struct Attention {
  explicit Attention(const Case& c);  // throws KeyError for a layout that it cannot read

  int64_t batch, heads, kv_heads, q_len, kv_len, head_size, v_head_size;
  DType type;
  bool causal;
  bool bottom_right;  // the last query, not the first, is level with its key
  int64_t window;     // 0 for none
  Ints bias;          // its shape; empty for none
  bool bias_gradient;
  bool ragged;
  Ints q_lengths, kv_lengths;  // one for each sample; empty if nothing is padded
  double scale, dropout;
  bool unified, softmax_nodes, has_stats, backward;
  std::map<std::string, Value> layouts;  // by tensor: a word, or strides

  bool padded() const { return !q_lengths.empty(); }
  // An input or an output, by its name in the case.
  GraphTensor tensor(const std::string& name) const;
  Strings inputs() const;
  Strings outputs() const;
  Layout layout_of(const std::string& name) const;
  // Whether the masks let a query see a key.
  bool sees(int64_t sample, int64_t query, int64_t key) const;
  bool sees_any(int64_t sample, int64_t query) const;

 private:
  Ints shape_of(const std::string& name) const;
  Ints strides_of(const std::string& name) const;
};

class AttentionOp : public GraphBasedOp {
 public:
  AttentionOp();

  void validate(const Case& c) const override;
  void respell(Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  std::vector<GraphCall> graphs(const Case& c) const override;
  std::optional<CallReading> recognise(const LoggedGraph& logged) const override;
  Strings join_calls(Case& c, const JoinedCalls& calls) const override;

  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  Strings other_names() const override { return {"sdpa", "scaled_dot_product_attention"}; }
  std::string tiny_case() const override {
    return "batch: 1, heads: 2, q_len: 128, kv_len: 128, head_size: 16";
  }
  std::vector<Requirement> requirements(const Case& c) const override;
  Misuse misuse(const Case& c) const override;
  std::string graph_of(const std::string& output) const override {
    return output[0] == 'd' ? "backward" : "forward";
  }
  void repair(Case& c) const override;
  void redraw(Case& c, Random& random) const override;
  bool vary(Case& c, Random& random) const override;

 protected:
  Reference interpret_graphs(const Case& c, const Tensors& inputs,
                             const Interpret& interpret_one) const override;
  Data default_data(const Case& /*c*/, const Graph& /*graph*/, const GraphTensor& /*input*/) const override {
    return {};
  }
};

}  // namespace dnnrepro
