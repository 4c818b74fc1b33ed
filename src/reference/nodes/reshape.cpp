#include "reference/graph/computation.hpp"

#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

// A reshape reads the same memory under other sizes and strides. Most only reorder the axes.
class Reordering : public Computation {
 public:
  Reordering(std::string x, Ints axes) : x_(std::move(x)), axes_(std::move(axes)) {}

  std::vector<Need> needs(const Box& box) const override {
    Box part;
    for (const int64_t axis : axes_) {
      part.first.push_back(axis < 0 ? 0 : box.first[axis]);
      part.shape.push_back(axis < 0 ? 1 : box.shape[axis]);
    }
    return {{x_, part}};
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& operands, bool /*noisy*/) const override {
    const Tile& x = *operands[0];
    const Ints strides = dense_strides(x.shape);
    Ints steps(box.shape.size());
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (x.shape[axis] > 1) steps[axes_[axis]] = strides[axis];
    }
    return gathered(x, box.shape, steps);
  }

 private:
  std::string x_;
  Ints axes_;
};

class Regrouping : public Computation {
 public:
  explicit Regrouping(const NodeContext& context)
      : x_(context.whole(context.node["x"])), from_(packed(context["x"])), to_(packed(context["out"])) {}

  std::vector<Need> needs(const Box& /*box*/) const override { return {}; }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool /*noisy*/) const override {
    Tile out{box.shape, Scratch(box.count()), x_.variances ? Scratch(box.count()) : Scratch()};
    for (int64_t i = 0; i < out.count(); ++i) {
      const Ints at = coordinates_of(i, box.shape);
      int64_t offset = 0;
      for (size_t axis = 0; axis < at.size(); ++axis)
        offset += (box.first[axis] + at[axis]) * to_.strides()[axis];
      const int64_t index = from_.index_near(offset);
      out.values[i] = x_.values.at(index);
      if (x_.variances) out.variances[i] = x_.variances->at(index);
    }
    return out;
  }

 private:
  static Layout packed(const GraphTensor& tensor) {
    return {tensor.shape, strides_in_order(tensor.shape, memory_order(tensor.shape, tensor.strides))};
  }

  WholeTensor x_;
  Layout from_;
  Layout to_;
};

}  // namespace

MadeComputation reshape_computation(const NodeContext& context) {
  if (std::optional<Ints> axes = reordered_axes(context["x"], context["out"]))
    return std::make_unique<Reordering>(context.node["x"], std::move(*axes));
  return std::make_unique<Regrouping>(context);
}

}  // namespace dnnrepro
