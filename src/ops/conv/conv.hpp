#pragma once

#include "ops/graph_based.hpp"

namespace dnnrepro {

// A convolution with every list at one entry for each spatial axis.
struct ConvShape {
  explicit ConvShape(const Case& c);

  Ints x;
  Ints weight;
  Ints y;
  Ints stride;
  Ints padding;
  Ints post_padding;
  Ints dilation;
  int64_t groups;
  bool channels_last;
  Strings outputs;  // those of y, dx and dweight that the case computes

  std::map<std::string, Ints> own_strides;  // of x, weight and y, where the case gives them

  // Of x, weight or y, and of its gradient.
  Layout layout_of(const std::string& tensor) const;
  // Multiply-adds for one of the outputs.
  double products() const;
};

class ConvOp : public GraphBasedOp {
 public:
  ConvOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void respell(Case& c) const override;
  std::vector<GraphCall> graphs(const Case& c) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  std::optional<CallReading> recognise(const LoggedGraph& logged) const override;
  Strings join_calls(Case& c, const JoinedCalls& calls) const override;
  std::string layer(const Case& c) const override;
  Strings other_names() const override { return {"convolution"}; }
  std::string tiny_case() const override { return "shape: [2, 8, 8, 8], filters: 8, kernel: 3"; }
  void repair(Case& c) const override;
  std::vector<Requirement> requirements(const Case& c) const override;
  void redraw(Case& c, Random& random) const override;
  std::vector<Case> variants(const Case& c, const Readbacks& readbacks) const override;

 protected:
  Data default_data(const Case& c, const Graph& graph, const GraphTensor& input) const override;
};

}  // namespace dnnrepro
