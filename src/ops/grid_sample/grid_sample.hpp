#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/op.hpp"

namespace dnnrepro {

struct GridSampleParams : ImageParams {
  explicit GridSampleParams(const Case& c);

  Ints x;     // N, C, H, W
  Ints y;     // N, C, and the output's size
  Ints grid;  // N, the output's size, and a point's two coordinates

  int64_t pixels() const { return x[2] * x[3]; }
  int64_t points() const { return y[2] * y[3]; }
};

class GridSampleOp : public Op {
 public:
  GridSampleOp();

  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings other_names() const override { return {"grid_sampler", "gridsample"}; }
  std::string tiny_case() const override { return "shape: [2, 3, 8, 8], output: 5"; }
  bool deterministic(const Case& c, const Readbacks& readbacks) const override;
};

}  // namespace dnnrepro
