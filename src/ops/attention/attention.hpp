#pragma once

#include "ops/graph_based.hpp"

namespace dnnrepro {

// For each sample, the pages that hold its keys or its values, in order.
using PageTable = std::vector<Ints>;

// An attention case's parameters, read once.
struct Attention {
  explicit Attention(const Case& c);  // throws KeyError for a layout or a page table that it cannot read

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
  bool sink, block_mask, e5m2_gradients;
  int64_t page_size, pages;        // both 0 without paging
  PageTable k_table{}, v_table{};  // as the case lists them; empty where they are shuffled
  Ints plan_sizes;                 // empty unless the plan is built for others

  bool fp8() const { return size_of(type) == 1; }
  bool paged() const { return page_size > 0; }
  int64_t pages_of_a_sample() const { return (kv_len - 1) / page_size + 1; }
  // The same attention with the sizes that its plan is built for.
  Attention as_planned() const;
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
  bool is_ragged(const std::string& name) const;
  Ints shape_of(const std::string& name) const;
  Ints strides_of(const std::string& name) const;
};

// In pages.cpp. The first two throw KeyError.
void read_page_tables(const Case& c, Attention& a);
void check_page_tables(const Attention& a);
// The table of "k" or "v", row after row.
Ints page_numbers(const Attention& a, const std::string& owner);
Value page_tables_value(const PageTable& k, const PageTable& v);
// After the sizes changed: crops the case's tables, or drops them.
void fit_page_tables(Case& c);

// In scales.cpp: fp8's scales, descales and amaxes, each one f32 number.
Strings fp8_scales(bool backward);
bool is_scale(const std::string& name);
double usual_scale(const std::string& name);
Misuse misused_scales(const Case& c, const Attention& a);

// Up to cuDNN 9.15.0, cudnn-frontend masks the keys of a partly filled tile in the backward pass.
inline bool is_hidden_by_frontend(const Case& c, const Attention& a) {
  return c.known && c.known->fixed_in && *c.known->fixed_in <= Version{9, 15, 1} && a.backward &&
         a.kv_len % 128 != 0;
}

class AttentionOp : public GraphBasedOp {
 public:
  AttentionOp();

  void validate(const Case& c) const override;
  void respell(Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  std::vector<GraphCall> graphs(const Case& c) const override;
  std::optional<CallReading> recognise(const LoggedGraph& logged) const override;
  Strings join_calls(Case& c, const JoinedCalls& calls) const override;
  std::string layer(const Case& c) const override;

  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  FrontendBody frontend(const Case& c) const override;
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
  void drop_first_samples(Case& c, int64_t count) const override;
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
