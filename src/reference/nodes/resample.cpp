
#include <numeric>

#include "reference/graph/shapes.hpp"
#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

// Max and average pooling, forward and backward.
class Pooling : public Computation {
 public:
  explicit Pooling(const NodeContext& context)
      : node_(context.node),
        input_(context[backward_ ? "out" : "x"].shape),
        pooled_(context[backward_ ? "dy" : "out"].shape) {
    if (context.node.has("x")) x_ = context.whole(context.node["x"]);
    if (backward_) dy_ = context.whole(context.node["dy"]);
  }

  double cost(const Box& box) const override {
    return 400.0 * static_cast<double>(box.count()) *
           std::pow(static_cast<double>(element_count(window_)), backward_ ? 2 : 1);
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool noisy) const override {
    Tile out{box.shape, Scratch(box.count()), noisy ? Scratch(box.count()) : Scratch()};
    for (int64_t i = 0; i < out.count(); ++i) {
      Ints at = coordinates_of(i, box.shape);
      std::ranges::transform(at, box.first, at.begin(), std::plus());
      const Noisy element = backward_ ? gradient(at) : pooled(members(at));
      out.values[i] = element.value;
      if (noisy) out.variances[i] = element.variance;
    }
    return out;
  }

 private:
  struct Noisy {
    double value = 0;
    double variance = 0;
  };

  static Noisy element_of(const WholeTensor& tensor, int64_t index) {
    return {tensor.values.at(index), tensor.variances ? tensor.variances->at(index) : 0};
  }

  static int64_t index_of(const Ints& at, const Ints& shape) {
    return std::inner_product(at.begin(), at.end(), dense_strides(shape).begin(), int64_t{0});
  }

  // The input's elements under the window at one position.
  Ints members(const Ints& position) const {
    Ints indices;
    for (int64_t tap = 0; tap < element_count(window_); ++tap) {
      const Ints taps = coordinates_of(tap, window_);
      Ints at = position;
      bool inside = true;
      for (size_t axis = 0; axis < taps.size(); ++axis) {
        const int64_t place = position[2 + axis] * stride_[axis] - padding_[axis] + taps[axis];
        at[2 + axis] = std::clamp<int64_t>(place, 0, input_[2 + axis] - 1);
        inside = inside && at[2 + axis] == place;
      }
      if (inside || fill_ == "edge") indices.push_back(index_of(at, input_));
    }
    return indices;
  }

  double divisor(const Ints& indices) const {
    return static_cast<double>(counts_padding_ ? element_count(window_) : std::ssize(indices));
  }

  Noisy pooled(const Ints& indices) const {
    const bool padded = std::ssize(indices) < element_count(window_);
    Noisy result{takes_max_ && !(padded && fill_ == "zero") ? -std::numeric_limits<double>::infinity() : 0};
    double magnitudes = 0;
    for (const int64_t index : indices) {
      const Noisy x = element_of(x_.value(), index);
      if (std::isnan(x.value)) return {NAN, INFINITY};
      result = takes_max_ ? Noisy{std::max(result.value, x.value), std::max(result.variance, x.variance)}
                          : Noisy{result.value + x.value, result.variance + x.variance};
      magnitudes += std::abs(x.value);
    }
    if (indices.empty()) return {0, INFINITY};
    if (takes_max_) return result;
    const double count = divisor(indices);
    return {result.value / count,
            (result.variance + std::pow(roundoff_ * magnitudes, 2) * count / 4) / count / count};
  }

  // The share of one window's gradient that goes to an element. Which of two equal maxima gets it is not
  // promised.
  std::optional<double> share_of(int64_t index, const Ints& indices) const {
    if (!takes_max_) return static_cast<double>(std::ranges::count(indices, index)) / divisor(indices);
    const Noisy best = pooled(indices);
    const auto may_be_best = [&](int64_t other) {
      return !(element_of(x_.value(), other).value < best.value - 6 * std::sqrt(best.variance));
    };
    if (!may_be_best(index)) return 0;
    return std::ranges::count_if(indices, may_be_best) == 1 ? std::optional(1.0) : std::nullopt;
  }

  Noisy gradient(const Ints& at) const {
    Noisy result;
    const int64_t index = index_of(at, input_);
    for (int64_t tap = 0; tap < element_count(window_); ++tap) {
      const Ints taps = coordinates_of(tap, window_);
      Ints position = at;
      bool covers = true;
      for (size_t axis = 0; axis < taps.size(); ++axis) {
        const int64_t start = at[2 + axis] + padding_[axis] - taps[axis];
        position[2 + axis] = start / stride_[axis];
        covers = covers && start >= 0 && start % stride_[axis] == 0 && position[2 + axis] < pooled_[2 + axis];
      }
      if (!covers) continue;
      const std::optional<double> share = share_of(index, members(position));
      if (!share) return {0, INFINITY};
      const Noisy dy = element_of(dy_.value(), index_of(position, pooled_));
      result.value += *share * dy.value;
      result.variance +=
          *share * *share * dy.variance +
          std::pow(roundoff_, 2) * (std::pow(*share * dy.value, 2) + std::pow(result.value, 2));
    }
    return result;
  }

  Node node_;
  bool backward_ = node_.has("dy");
  bool takes_max_ = node_.word("mode") == "max";
  bool counts_padding_ = node_.word("mode") == "average";
  std::string fill_ = node_.word("fill");
  double roundoff_ = unit_roundoff(node_.compute_type());
  Ints input_;
  Ints pooled_;
  Ints window_ = node_.per_axis("window", input_.size() - 2);
  Ints stride_ = node_.per_axis("stride", window_.size());
  Ints padding_ = node_.per_axis("padding", window_.size());
  std::optional<WholeTensor> x_;
  std::optional<WholeTensor> dy_;
};

std::vector<Setting> resample_settings() {
  static const Enumeration kModes{NAMED(CUDNN_TYPE_RESAMPLE_MODE),
                                  {{"max", NAMED(CUDNN_RESAMPLE_MAXPOOL)},
                                   {"average", NAMED(CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING)},
                                   {"average_inside", NAMED(CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING)},
                                   {"nearest", NAMED(CUDNN_RESAMPLE_NEAREST)},
                                   {"bilinear", NAMED(CUDNN_RESAMPLE_BILINEAR)}}};
  static const Enumeration kFills{NAMED(CUDNN_TYPE_PADDING_MODE),
                                  {{"zero", NAMED(CUDNN_ZERO_PAD)},
                                   {"minus_infinity", NAMED(CUDNN_NEG_INF_PAD)},
                                   {"edge", NAMED(CUDNN_EDGE_VAL_PAD)}}};
  return {{"mode", kWord, kPart, ATTR(RESAMPLE_MODE), "mode", "mode", std::nullopt, &kModes},
          {"fill", kWord, kPart, ATTR(RESAMPLE_PADDING_MODE), "paddingMode", "paddingMode", "zero", &kFills},
          compute(ATTR(RESAMPLE_COMP_TYPE), "compType", "compType"),
          per_axis("window", ATTR(RESAMPLE_WINDOW_DIMS), "windowDim", "windowDimA", std::nullopt),
          per_axis("stride", ATTR(RESAMPLE_STRIDES), "stride", "strideA", int64_t{1}),
          per_axis("padding", ATTR(RESAMPLE_PRE_PADDINGS), "prePad", "prePaddingA", int64_t{0}),
          per_axis("post_padding", ATTR(RESAMPLE_POST_PADDINGS), "postPad", "postPaddingA", int64_t{0})};
}

Ints pooled_shape(const Node& node, const GraphTensor& x) {
  if (x.shape.size() < 3) reject("{} needs a spatial axis", described(x));
  Ints shape = window_positions(node, x.shape, node.per_axis("window", x.shape.size() - 2));
  shape.insert(shape.begin(), {x.shape[0], x.shape[1]});
  return shape;
}

bool pools(const Node& node) { return node.word("mode") != "nearest" && node.word("mode") != "bilinear"; }

void check_interpolation(const Graph& graph, const Node& node) {
  const GraphTensor& out = graph[node["out"]];
  require_same_rank(graph[node.inputs()[0]], out);
  if (out.shape.size() < 3) reject("{} needs a spatial axis", described(out));
  const size_t axes = out.shape.size() - 2;
  for (const char* name : {"window", "stride", "padding", "post_padding"}) {
    if (node.per_axis(name, axes).size() != axes) reject("{} needs one number, or a list of {}", name, axes);
  }
}

// The interpreter visits each place of a window, so this keeps its work in proportion to the tensor.
bool dwarfs_its_input(const Graph& graph, const Node& node) {
  constexpr double kMostPlacesPerElement = 4096;
  const Ints& x = graph[node[node.has("x") ? "x" : "out"]].shape;
  const Ints window = node.per_axis("window", x.size() - 2);
  double ratio = 1;
  for (size_t axis = 0; axis < window.size(); ++axis)
    ratio *= static_cast<double>(window[axis]) / static_cast<double>(x[2 + axis]);
  return ratio > kMostPlacesPerElement;
}

class ResampleKind : public NodeKind {
 public:
  explicit ResampleKind(NodeDeclaration declaration) : NodeKind(std::move(declaration)) {
    other_keys = {{"alpha", "1.0"}, {"beta", "0.0"}, {"nbSpatialDims", ""}, {"nanOpt", ""}};
  }

  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    if (node.has("dy")) return node.has("x") ? graph[node["x"]].shape : Ints();
    return pools(node) ? pooled_shape(node, graph[node["x"]]) : Ints();
  }

  void check(const Graph& graph, const Node& node) const override {
    if (!pools(node)) return check_interpolation(graph, node);
    if (node.has("dy")) require_shape(graph[node["dy"]], pooled_shape(node, graph[node["out"]]));
  }

  std::string lack(const Graph& graph, const Node& node) const override {
    const std::string mode = node.word("mode");
    if (!pools(node)) return "in " + mode + " mode";
    if (dwarfs_its_input(graph, node)) return "whose window is nearly all padding";
    if (node.has("index")) return "with an index, whose format is cuDNN's own";
    if (!node.has("dy"))
      return mode != "max" && node.word("fill") == "minus_infinity" ? "that averages in minus infinity" : "";
    return node.word("fill") == "edge"       ? "backward with edge padding"
           : mode == "max" && !node.has("x") ? "backward without x"
                                             : "";
  }

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<Pooling>(context);
  }

  Cost cost(const Graph& graph, const Node& node) const override {
    return {.kept_elements = computed_elements(graph, node)};
  }

  Ints shape_of_dy(const Graph& graph, const Node& node) const override {
    return node.has("dy") && pools(node) ? pooled_shape(node, at_port_or_out(graph, node, "x")) : Ints();
  }
};

}  // namespace

Kinds resample_kinds() {
  return {std::make_shared<ResampleKind>(
              NodeDeclaration{"resample",
                              NAMED(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR),
                              NodeKind::Part{NAMED(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR),
                                             ATTR(OPERATION_RESAMPLE_FWD_DESC), ATTR(RESAMPLE_SPATIAL_DIMS)},
                              {{"x", kIn, ATTR(OPERATION_RESAMPLE_FWD_XDESC), "X", "xDesc"},
                               {"out", kOut, ATTR(OPERATION_RESAMPLE_FWD_YDESC), "Y", "yDesc"},
                               {"index", kMaybeOut, ATTR(OPERATION_RESAMPLE_FWD_IDXDESC), "Idx", "idxDesc"}},
                              resample_settings()}),
          std::make_shared<ResampleKind>(
              NodeDeclaration{"resample_backward",
                              NAMED(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR),
                              NodeKind::Part{NAMED(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR),
                                             ATTR(OPERATION_RESAMPLE_BWD_DESC), ATTR(RESAMPLE_SPATIAL_DIMS)},
                              {{"dy", kIn, ATTR(OPERATION_RESAMPLE_BWD_DYDESC), "dY", "dyDesc"},
                               {"x", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_XDESC), "X", "xDesc"},
                               {"y", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_YDESC), "Y", "yDesc"},
                               {"index", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_IDXDESC), "Idx", "idxDesc"},
                               {"out", kOut, ATTR(OPERATION_RESAMPLE_BWD_DXDESC), "dX", "dxDesc"}},
                              resample_settings()})};
}

}  // namespace dnnrepro
