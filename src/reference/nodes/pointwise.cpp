#include <cfloat>

#include "reference/nodes/declare.hpp"
#include "reference/nodes/pointwise.hpp"

namespace dnnrepro {
namespace {

std::vector<Setting> pointwise_settings() {
  return {
      {"mode", kWord, kPart, ATTR(POINTWISE_MODE), "pointwiseMode", "mode", std::nullopt, &pointwise_modes()},
      compute(ATTR(POINTWISE_MATH_PREC)),
      {"axis", Setting::Type::integer, kPart, ATTR(POINTWISE_AXIS), "axis", "", int64_t{-1}, nullptr, false},
      real("lower_clip", ATTR(POINTWISE_RELU_LOWER_CLIP), "lowerClip", "ReluLowerClip", 0),
      real("upper_clip", ATTR(POINTWISE_RELU_UPPER_CLIP), "upperClip", "ReluUpperClip", FLT_MAX),
      real("slope", ATTR(POINTWISE_RELU_LOWER_CLIP_SLOPE), "lowerClipSlope", "ReluLowerClipSlope", 0),
      real("elu_alpha", ATTR(POINTWISE_ELU_ALPHA), "alpha", "EluAlpha", 1),
      real("softplus_beta", ATTR(POINTWISE_SOFTPLUS_BETA), "beta", "SoftplusBeta", 1),
      real("swish_beta", ATTR(POINTWISE_SWISH_BETA), "beta", "", 1),
      scaling("a_scale", ATTR(OPERATION_POINTWISE_ALPHA1), "alpha1", 1, false),
      scaling("b_scale", ATTR(OPERATION_POINTWISE_ALPHA2), "alpha2", 1, false)};
}

class PointwiseKind : public NodeKind {
 public:
  using NodeKind::NodeKind;

  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    return broadcast_shape(graph, node.inputs());
  }

  DType type(const Graph& graph, const Node& node) const override {
    if (node.label().starts_with("cmp_") || node.label().starts_with("logical_")) return DType::boolean;
    return node.is("gen_index") ? DType::i32 : NodeKind::type(graph, node);
  }

  void check(const Graph& graph, const Node& node) const override {
    const size_t operands = pointwise_operands(node.label());
    if (node.is("pointwise") &&
        (node.has("b") != (operands >= 2) || node.has("condition") != (operands == 3)))
      reject("it takes {}", operands == 1 ? "a" : operands == 2 ? "a and b" : "a, b and condition");
    const int64_t axis = std::get<int64_t>(node.setting("axis"));
    if (node.is("gen_index") && (axis < 0 || axis >= std::ssize(graph[node["out"]].shape)))
      reject("it needs an axis, from 0 to {}", graph[node["out"]].shape.size() - 1);
  }

  MadeComputation computation(const NodeContext& context) const override {
    return pointwise_computation(context);
  }
};

}  // namespace

Kinds pointwise_kinds() {
  return {
      std::make_shared<PointwiseKind>(NodeDeclaration{
          "pointwise",
          NAMED(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR),
          NodeKind::Part{NAMED(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), ATTR(OPERATION_POINTWISE_PW_DESCRIPTOR)},
          {{"a", kIn, ATTR(OPERATION_POINTWISE_XDESC), "X", "xDesc"},
           {"b", kMaybeIn, ATTR(OPERATION_POINTWISE_BDESC), "B", "bDesc"},
           {"condition", kMaybeIn, ATTR(OPERATION_POINTWISE_TDESC), "T", "tDesc"},
           {"out", kOut, ATTR(OPERATION_POINTWISE_YDESC), "Y", "yDesc"}},
          pointwise_settings()}),
      std::make_shared<PointwiseKind>(NodeDeclaration{
          "pointwise_backward",
          NAMED(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR),
          NodeKind::Part{NAMED(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), ATTR(OPERATION_POINTWISE_PW_DESCRIPTOR)},
          {{"x", kIn, ATTR(OPERATION_POINTWISE_XDESC), "X", "xDesc"},
           {"dy", kIn, ATTR(OPERATION_POINTWISE_DYDESC), "dY", "dyDesc"},
           {"out", kOut, ATTR(OPERATION_POINTWISE_DXDESC), "dX", "dxDesc"}},
          pointwise_settings()})};
}

size_t pointwise_operands(const std::string& mode) {
  static const Strings binary =
      split("add add_square sub mul div mod pow min max atan2 logical_and logical_or", ' ');
  return mode == "select"                                                                    ? 3
         : contains(binary, mode) || mode.starts_with("cmp_") || mode.ends_with("_backward") ? 2
                                                                                             : 1;
}

const Enumeration& pointwise_modes() {
  static const Enumeration modes{
      NAMED(CUDNN_TYPE_POINTWISE_MODE),
      {{"add", NAMED(CUDNN_POINTWISE_ADD)},
       {"add_square", NAMED(CUDNN_POINTWISE_ADD_SQUARE)},
       {"sub", NAMED(CUDNN_POINTWISE_SUB)},
       {"mul", NAMED(CUDNN_POINTWISE_MUL)},
       {"div", NAMED(CUDNN_POINTWISE_DIV)},
       {"mod", NAMED(CUDNN_POINTWISE_MOD)},
       {"pow", NAMED(CUDNN_POINTWISE_POW)},
       {"min", NAMED(CUDNN_POINTWISE_MIN)},
       {"max", NAMED(CUDNN_POINTWISE_MAX)},
       {"atan2", LATER(cudnnPointwiseMode_t, CUDNN_POINTWISE_ATAN2, 23)},
       {"abs", NAMED(CUDNN_POINTWISE_ABS)},
       {"neg", NAMED(CUDNN_POINTWISE_NEG)},
       {"ceil", NAMED(CUDNN_POINTWISE_CEIL)},
       {"floor", NAMED(CUDNN_POINTWISE_FLOOR)},
       {"exp", NAMED(CUDNN_POINTWISE_EXP)},
       {"log", NAMED(CUDNN_POINTWISE_LOG)},
       {"sqrt", NAMED(CUDNN_POINTWISE_SQRT)},
       {"rsqrt", NAMED(CUDNN_POINTWISE_RSQRT)},
       {"reciprocal", NAMED(CUDNN_POINTWISE_RECIPROCAL)},
       {"sin", NAMED(CUDNN_POINTWISE_SIN)},
       {"cos", NAMED(CUDNN_POINTWISE_COS)},
       {"tan", NAMED(CUDNN_POINTWISE_TAN)},
       {"erf", NAMED(CUDNN_POINTWISE_ERF)},
       {"identity", NAMED(CUDNN_POINTWISE_IDENTITY)},
       {"cmp_eq", NAMED(CUDNN_POINTWISE_CMP_EQ)},
       {"cmp_neq", NAMED(CUDNN_POINTWISE_CMP_NEQ)},
       {"cmp_gt", NAMED(CUDNN_POINTWISE_CMP_GT)},
       {"cmp_ge", NAMED(CUDNN_POINTWISE_CMP_GE)},
       {"cmp_lt", NAMED(CUDNN_POINTWISE_CMP_LT)},
       {"cmp_le", NAMED(CUDNN_POINTWISE_CMP_LE)},
       {"logical_and", NAMED(CUDNN_POINTWISE_LOGICAL_AND)},
       {"logical_or", NAMED(CUDNN_POINTWISE_LOGICAL_OR)},
       {"logical_not", NAMED(CUDNN_POINTWISE_LOGICAL_NOT)},
       {"gen_index", NAMED(CUDNN_POINTWISE_GEN_INDEX)},
       {"select", NAMED(CUDNN_POINTWISE_BINARY_SELECT)},
       {"relu", NAMED(CUDNN_POINTWISE_RELU_FWD)},
       {"tanh", NAMED(CUDNN_POINTWISE_TANH_FWD)},
       {"sigmoid", NAMED(CUDNN_POINTWISE_SIGMOID_FWD)},
       {"elu", NAMED(CUDNN_POINTWISE_ELU_FWD)},
       {"gelu", NAMED(CUDNN_POINTWISE_GELU_FWD)},
       {"softplus", NAMED(CUDNN_POINTWISE_SOFTPLUS_FWD)},
       {"swish", NAMED(CUDNN_POINTWISE_SWISH_FWD)},
       {"gelu_approx_tanh", NAMED(CUDNN_POINTWISE_GELU_APPROX_TANH_FWD)},
       {"relu_backward", NAMED(CUDNN_POINTWISE_RELU_BWD)},
       {"tanh_backward", NAMED(CUDNN_POINTWISE_TANH_BWD)},
       {"sigmoid_backward", NAMED(CUDNN_POINTWISE_SIGMOID_BWD)},
       {"elu_backward", NAMED(CUDNN_POINTWISE_ELU_BWD)},
       {"gelu_backward", NAMED(CUDNN_POINTWISE_GELU_BWD)},
       {"softplus_backward", NAMED(CUDNN_POINTWISE_SOFTPLUS_BWD)},
       {"swish_backward", NAMED(CUDNN_POINTWISE_SWISH_BWD)},
       {"gelu_approx_tanh_backward", NAMED(CUDNN_POINTWISE_GELU_APPROX_TANH_BWD)}}};
  return modes;
}

}  // namespace dnnrepro
