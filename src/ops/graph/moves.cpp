// How shrink changes a graph, and how hunt draws one.
#include "ops/graph/graph_op.hpp"
#include "reference/graph/builder.hpp"
#include "reference/graph/edits.hpp"
#include "reference/graph/shapes.hpp"
#include "reference/nodes/pointwise.hpp"

namespace dnnrepro {
namespace {

// The shapes that cuDNN's fusion engines take: a product or a norm, then pointwise nodes, then perhaps a
// reduction.
class FusionDrawer {
 public:
  FusionDrawer(Random& random, DType type) : random_(random), type_(type) {}

  Graph draw() {
    const double kind = random_.fraction();
    GraphBuilder::Name x = kind < 0.45   ? product()
                           : kind < 0.75 ? convolution()
                           : kind < 0.9  ? norm()
                                         : input({size(1), size(8), size(1), size(1)}, true);
    const bool normalises = kind >= 0.75 && kind < 0.9;
    for (int64_t left = normalises ? 0 : random_.between(kind < 0.75 ? 0 : 1, 3); left > 0; --left)
      x = pointwise(x);
    const bool reduces = !normalises && random_.chance(0.15);
    if (reduces) x = g_.reduce(random_.pick(Strings{"sum", "max", "amax"}), x, smaller(g_.graph()[x].shape));
    GraphTensor y = g_.graph()[x];
    y.name = "y";
    y.role = GraphTensor::Role::output;
    y.type = reduces ? DType::f32 : type_;
    g_.store(x, y);
    return std::move(g_.graph());
  }

 private:
  int64_t size(int64_t multiple) { return multiple * random_.between(1, random_.chance(0.7) ? 4 : 20); }

  GraphBuilder::Name input(const Ints& shape, bool channels_last, std::optional<DType> type = {}) {
    return g_.add({fmt::format("x{}", ++inputs_), GraphTensor::Role::input, type.value_or(type_), shape,
                   channels_last ? channels_last_strides(shape) : dense_strides(shape)});
  }

  // One value, or one for each channel or column.
  Ints smaller(const Ints& shape) {
    Ints part(shape.size(), 1);
    const size_t kept = shape.size() == 4 ? 1 : 2;
    if (random_.chance(0.7)) part[kept] = shape[kept];
    return part;
  }

  GraphBuilder::Name product() {
    const int64_t batch = random_.between(1, 3);
    const int64_t depth = size(8);
    return g_.node("matmul", {{"a", input({batch, size(1) * size(1), depth}, false)},
                              {"b", input({batch, depth, size(8)}, false)}});
  }

  GraphBuilder::Name convolution() {
    const int64_t channels = size(8);
    const int64_t kernel = random_.pick(Ints{1, 3});
    return g_.node("conv",
                   {{"x", input({random_.between(1, 3), channels, size(1), size(1)}, true)},
                    {"weight", input({size(8), channels, kernel, kernel}, true)}},
                   {{"padding", kernel / 2}, {"stride", random_.between(1, 2)}});
  }

  GraphBuilder::Name norm() {
    const Ints features{1, size(8) * size(1), 1, 1};
    return g_.node("norm",
                   {{"x", input({size(1), features[1], 1, 1}, true)},
                    {"scale", input(features, true)},
                    {"bias", input(features, true)},
                    {"epsilon", g_.constant(1e-5, 4)}},
                   {{"mode", random_.pick(Strings{"layer", "rms"})}, {"phase", "inference"}});
  }

  GraphBuilder::Name pointwise(const GraphBuilder::Name& x) {
    const std::string mode = random_.pick(split(
        "add sub mul max min relu tanh sigmoid elu gelu gelu_approx_tanh softplus swish abs neg erf sin cos",
        ' '));
    const Ints shape = g_.graph()[x].shape;
    if (pointwise_operands(mode) == 1) return g_.pointwise(mode, x);
    return g_.pointwise(mode, x,
                        random_.chance(0.2)
                            ? g_.constant(0.5, shape.size())
                            : input(random_.chance(0.5) ? shape : smaller(shape), shape.size() == 4));
  }

  Random& random_;
  DType type_;
  GraphBuilder g_;
  int inputs_ = 0;
};

}  // namespace

void GraphOp::repair(Case& c) const {
  if (c.integers("engine").empty()) c.params.erase("knobs");
}

std::vector<Case> GraphOp::with_fewer_parts(const Case& c) const {
  std::vector<Case> cases;
  for (const Graph& smaller : with_fewer_nodes(graph(c), c.dtype())) {
    try {
      Case changed = c;
      set_graph(changed, smaller);
      cases.push_back(std::move(changed));
    } catch (const InputError&) {
      continue;  // its shapes no longer fit together
    }
  }
  return cases;
}

std::vector<std::pair<std::string, int64_t>> GraphOp::tree_sizes(const Case& c) const {
  return map_each(shared_dimensions(graph(c)),
                  [](const auto& each) { return std::pair(each.name, each.size); });
}

void GraphOp::resize(Case& c, const std::string& size, int64_t value) const {
  const Graph own = graph(c);
  for (const SharedDimension& dimension : shared_dimensions(own)) {
    if (dimension.name == size) set_graph(c, resized(own, dimension, value));
  }
}

bool GraphOp::has_parts_of(const Case& c, const Case& smaller) const {
  const Strings labels = map_each(graph(c).nodes, &Node::label);
  return std::ranges::all_of(graph(smaller).nodes,
                             [&](const Node& part) { return contains(labels, part.label()); });
}

void GraphOp::redraw(Case& c, Random& random) const {
  c.params["dtype"] = random.pick(Strings{"f16", "bf16", "f16", "bf16", "f32"});
  if (!c.integers("engine").empty()) c.params["engine"] = random.between(0, 3);
  set_graph(c, FusionDrawer(random, c.dtype()).draw());
}

}  // namespace dnnrepro
