
#include "reference/nodes/reshape.hpp"
#include "reference/graph/shapes.hpp"
#include "reference/nodes/declare.hpp"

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

// A logical reshape counts the elements in the order of their indices, wherever they lie.
GraphTensor as_read(const Graph& graph, const Node& node, const std::string& port) {
  GraphTensor tensor = graph[node[port]];
  if (node.word("mode") == "logical") tensor.strides = dense_strides(tensor.shape);
  return tensor;
}

class Regrouping : public Computation {
 public:
  explicit Regrouping(const NodeContext& context)
      : x_(context.whole(context.node["x"])),
        from_(packed(as_read(context.graph, context.node, "x"))),
        to_(packed(as_read(context.graph, context.node, "out"))) {}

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

// A virtual tensor is in no memory, so the order of its leading axes means nothing. cudnn-frontend copies its
// strides from an operand, such as a bias that is broadcast with strides of 0, and cuDNN transposes it all
// the same.
bool transposes_virtual(const GraphTensor& from, const GraphTensor& to) {
  const size_t rank = from.shape.size();
  if (from.role != GraphTensor::Role::passing || rank < 2 || to.shape.size() != rank) return false;
  Ints swapped = from.shape;
  std::swap(swapped[rank - 1], swapped[rank - 2]);
  if (to.shape != swapped) return false;
  if (swapped[rank - 1] == 1 || swapped[rank - 2] == 1) return true;
  const bool from_rows = from.strides[rank - 2] > from.strides[rank - 1] || from.strides[rank - 2] == 0;
  return from_rows && to.strides[rank - 2] < to.strides[rank - 1];
}

const Enumeration kReshapeModes{
    LATER(cudnnBackendAttributeType_t, CUDNN_TYPE_RESHAPE_MODE, 31),
    {{"view", LATER(int, CUDNN_RESHAPE_VIEW_ONLY, 0)}, {"logical", LATER(int, CUDNN_RESHAPE_LOGICAL, 1)}}};

class ReshapeKind : public NodeKind {
 public:
  ReshapeKind()
      : NodeKind({"reshape",
                  NAMED(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR),
                  std::nullopt,
                  {{"x", kIn, ATTR(OPERATION_RESHAPE_XDESC), "X", "inputDesc"},
                   {"out", kOut, ATTR(OPERATION_RESHAPE_YDESC), "Y", "outputDesc"}},
                  {{"mode", kWord, kNode, LATER_ATTR(OPERATION_RESHAPE_MODE, 2202), "mode", "", "view",
                    &kReshapeModes, false}}}) {}

  DType type(const Graph& graph, const Node& node) const override { return graph[node["x"]].type; }

  void check(const Graph& graph, const Node& node) const override {
    if (graph[node["out"]].count() != graph[node["x"]].count())
      reject("{} and {} differ in their number of elements", described(graph[node["x"]]),
             described(graph[node["out"]]));
  }

  MadeComputation computation(const NodeContext& context) const override {
    if (std::optional<Ints> axes = reordered_axes(context.graph, context.node))
      return std::make_unique<Reordering>(context.node["x"], std::move(*axes));
    return std::make_unique<Regrouping>(context);
  }

  Cost cost(const Graph& graph, const Node& node) const override {
    return {.kept_elements = reordered_axes(graph, node) ? 0 : computed_elements(graph, node)};
  }

  int64_t axis_meaning(const Graph& graph, const Node& node, const std::string& port,
                       int64_t axis) const override {
    const std::optional<Ints> axes = reordered_axes(graph, node);
    return port == "x" && axes ? (*axes)[axis] : axis;
  }
};

}  // namespace

Kinds reshape_kinds() { return {std::make_shared<ReshapeKind>()}; }

std::optional<Ints> reordered_axes(const Graph& graph, const Node& reshape) {
  const GraphTensor from = as_read(graph, reshape, "x");
  const GraphTensor to = as_read(graph, reshape, "out");
  if (transposes_virtual(from, to)) {
    Ints axes = counting_up(std::ssize(from.shape));
    std::swap(axes.back(), axes[axes.size() - 2]);
    for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = from.shape[axis] == 1 ? -1 : axes[axis];
    return axes;
  }
  const auto long_axes = [](const GraphTensor& tensor) {
    Ints order = memory_order(tensor.shape, tensor.strides);
    std::erase_if(order, [&](int64_t axis) { return tensor.shape[axis] == 1; });
    return order;
  };
  const Ints ours = long_axes(from);
  const Ints theirs = long_axes(to);
  if (!std::ranges::equal(ours, theirs, [&](int64_t a, int64_t b) { return from.shape[a] == to.shape[b]; }))
    return std::nullopt;
  Ints axes(from.shape.size(), -1);
  for (size_t i = 0; i < ours.size(); ++i) axes[ours[i]] = theirs[i];
  return axes;
}

}  // namespace dnnrepro
