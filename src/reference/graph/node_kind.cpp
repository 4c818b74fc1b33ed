#include "reference/graph/kinds.hpp"

#include <cfloat>

namespace dnnrepro {
namespace {

#define ATTR(name) NAMED(CUDNN_ATTR_##name)

// The project and its emitted programs build with older headers too, so constants that came after 8.9 go by
// their numbers.
#if CUDNN_VERSION >= 91900
template <auto theirs, int ours>
constexpr int checked_number() {
  static_assert(theirs == ours);
  return ours;
}
#define LATER(type, name, number) \
  Arg<type>(Operand{#type "(" #number " /* " #name " */)", checked_number<name, number>()})
#else
#define LATER(type, name, number) Arg<type>(Operand{#type "(" #number " /* " #name " */)", number})
#endif
#define LATER_ATTR(name, number) LATER(cudnnBackendAttributeName_t, CUDNN_ATTR_##name, number)

constexpr auto kIn = Port::Use::input;
constexpr auto kMaybeIn = Port::Use::optional_input;
constexpr auto kOut = Port::Use::output;
constexpr auto kMaybeOut = Port::Use::optional_output;
constexpr auto kWord = Setting::Type::word;
constexpr auto kNode = Setting::Home::node;
constexpr auto kPart = Setting::Home::part;

Setting compute(const Backend::Attribute& attribute, const char* json = "mathPrec",
                const char* logged = "mathPrec") {
  return {"compute", kWord, kPart, attribute, json, logged, "f32", &data_types()};
}

Setting real(const char* name, const Backend::Attribute& attribute, const char* json, const char* logged,
             double fallback) {
  return {name, Setting::Type::real, kPart, attribute, json, logged, fallback, nullptr, false};
}

Setting scaling(const char* name, const Backend::Attribute& attribute, const char* theirs, double fallback,
                bool always_set) {
  return {name, Setting::Type::scaling, kNode, attribute, theirs, theirs, fallback, nullptr, always_set};
}

Setting per_axis(const char* name, const Backend::Attribute& attribute, const char* json, const char* logged,
                 std::optional<Value> fallback) {
  return {name, Setting::Type::integers, kPart, attribute, json, logged, std::move(fallback)};
}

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

NodeKind convolution(const char* name, const Backend::Kind& descriptor, std::vector<Port> ports,
                     const Backend::Attribute& part, const Backend::Attribute& alpha,
                     const Backend::Attribute& beta) {
  static const Enumeration kModes{
      NAMED(CUDNN_TYPE_CONVOLUTION_MODE),
      {{"correlation", NAMED(CUDNN_CROSS_CORRELATION)}, {"flipped", NAMED(CUDNN_CONVOLUTION)}}};
  return {name,
          descriptor,
          NodeKind::Part{NAMED(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR), part, ATTR(CONVOLUTION_SPATIAL_DIMS)},
          std::move(ports),
          {compute(ATTR(CONVOLUTION_COMP_TYPE), "mathPrec", "computeType dataType"),
           {"mode", kWord, kPart, ATTR(CONVOLUTION_CONV_MODE), "mode", "mode", "correlation", &kModes},
           per_axis("padding", ATTR(CONVOLUTION_PRE_PADDINGS), "pad pad_lower", "lowerPadA padA", int64_t{0}),
           per_axis("post_padding", ATTR(CONVOLUTION_POST_PADDINGS), "pad pad_upper", "upperPadA padA",
                    int64_t{0}),
           per_axis("dilation", ATTR(CONVOLUTION_DILATIONS), "dilation", "dilationA", int64_t{1}),
           per_axis("stride", ATTR(CONVOLUTION_FILTER_STRIDES), "stride", "strideA", int64_t{1}),
           scaling("alpha", alpha, "alpha", 1, true),
           scaling("beta", beta, "beta", 0, true)}};
}

std::vector<NodeKind> make_kinds() {
  static const Enumeration kReductions{NAMED(CUDNN_TYPE_REDUCTION_OPERATOR_TYPE),
                                       {{"sum", NAMED(CUDNN_REDUCE_TENSOR_ADD)},
                                        {"mean", NAMED(CUDNN_REDUCE_TENSOR_AVG)},
                                        {"min", NAMED(CUDNN_REDUCE_TENSOR_MIN)},
                                        {"max", NAMED(CUDNN_REDUCE_TENSOR_MAX)},
                                        {"amax", NAMED(CUDNN_REDUCE_TENSOR_AMAX)},
                                        {"prod", NAMED(CUDNN_REDUCE_TENSOR_MUL)},
                                        {"prod_nonzero", NAMED(CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS)},
                                        {"norm1", NAMED(CUDNN_REDUCE_TENSOR_NORM1)},
                                        {"norm2", NAMED(CUDNN_REDUCE_TENSOR_NORM2)}}};
  static const Enumeration kNorms{NAMED(CUDNN_TYPE_NORM_MODE),
                                  {{"layer", NAMED(CUDNN_LAYER_NORM)},
                                   {"rms", NAMED(CUDNN_RMS_NORM)},
                                   {"batch", NAMED(CUDNN_BATCH_NORM)},
                                   {"instance", NAMED(CUDNN_INSTANCE_NORM)},
                                   {"group", NAMED(CUDNN_GROUP_NORM)}}};
  static const Enumeration kPhases{
      NAMED(CUDNN_TYPE_NORM_FWD_PHASE),
      {{"training", NAMED(CUDNN_NORM_FWD_TRAINING)}, {"inference", NAMED(CUDNN_NORM_FWD_INFERENCE)}}};
  static const Enumeration kDistributions{NAMED(CUDNN_TYPE_RNG_DISTRIBUTION),
                                          {{"bernoulli", NAMED(CUDNN_RNG_DISTRIBUTION_BERNOULLI)},
                                           {"uniform", NAMED(CUDNN_RNG_DISTRIBUTION_UNIFORM)},
                                           {"normal", NAMED(CUDNN_RNG_DISTRIBUTION_NORMAL)}}};
  static const Enumeration kStatistics{NAMED(CUDNN_TYPE_GENSTATS_MODE),
                                       {{"sum_and_squares", NAMED(CUDNN_GENSTATS_SUM_SQSUM)}}};
  return {
      {"matmul",
       NAMED(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_MATMUL_DESCRIPTOR), ATTR(OPERATION_MATMUL_DESC)},
       {{"a", kIn, ATTR(OPERATION_MATMUL_ADESC), "matA", "aDesc"},
        {"b", kIn, ATTR(OPERATION_MATMUL_BDESC), "matB", "bDesc"},
        {"rows", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC), "mOverride", ""},
        {"columns", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC), "nOverride", ""},
        {"depth", kMaybeIn, ATTR(OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC), "kOverride", ""},
        {"out", kOut, ATTR(OPERATION_MATMUL_CDESC), "matC", "cDesc"}},
       {compute(ATTR(MATMUL_COMP_TYPE))}},
      {"pointwise",
       NAMED(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), ATTR(OPERATION_POINTWISE_PW_DESCRIPTOR)},
       {{"a", kIn, ATTR(OPERATION_POINTWISE_XDESC), "X", "xDesc"},
        {"b", kMaybeIn, ATTR(OPERATION_POINTWISE_BDESC), "B", "bDesc"},
        {"condition", kMaybeIn, ATTR(OPERATION_POINTWISE_TDESC), "T", "tDesc"},
        {"out", kOut, ATTR(OPERATION_POINTWISE_YDESC), "Y", "yDesc"}},
       pointwise_settings()},
      {"pointwise_backward",
       NAMED(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), ATTR(OPERATION_POINTWISE_PW_DESCRIPTOR)},
       {{"x", kIn, ATTR(OPERATION_POINTWISE_XDESC), "X", "xDesc"},
        {"dy", kIn, ATTR(OPERATION_POINTWISE_DYDESC), "dY", "dyDesc"},
        {"out", kOut, ATTR(OPERATION_POINTWISE_DXDESC), "dX", "dxDesc"}},
       pointwise_settings()},
      {"reduce",
       NAMED(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_REDUCTION_DESCRIPTOR), ATTR(OPERATION_REDUCTION_DESC)},
       {{"x", kIn, ATTR(OPERATION_REDUCTION_XDESC), "X", "xDesc"},
        {"out", kOut, ATTR(OPERATION_REDUCTION_YDESC), "Y", "yDesc"}},
       {{"mode", kWord, kPart, ATTR(REDUCTION_OPERATOR), "reductionOp", "reduceOp", "sum", &kReductions},
        compute(ATTR(REDUCTION_COMP_TYPE))}},
      {"reshape",
       NAMED(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR),
       std::nullopt,
       {{"x", kIn, ATTR(OPERATION_RESHAPE_XDESC), "X", "inputDesc"},
        {"out", kOut, ATTR(OPERATION_RESHAPE_YDESC), "Y", "outputDesc"}}},
      convolution("conv", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR),
                  {{"x", kIn, ATTR(OPERATION_CONVOLUTION_FORWARD_X), "X", "xDesc"},
                   {"weight", kIn, ATTR(OPERATION_CONVOLUTION_FORWARD_W), "W", "wDesc"},
                   {"out", kOut, ATTR(OPERATION_CONVOLUTION_FORWARD_Y), "Y", "yDesc"}},
                  ATTR(OPERATION_CONVOLUTION_FORWARD_CONV_DESC), ATTR(OPERATION_CONVOLUTION_FORWARD_ALPHA),
                  ATTR(OPERATION_CONVOLUTION_FORWARD_BETA)),
      convolution("conv_dx", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR),
                  {{"dy", kIn, ATTR(OPERATION_CONVOLUTION_BWD_DATA_DY), "dY", "dyDesc"},
                   {"weight", kIn, ATTR(OPERATION_CONVOLUTION_BWD_DATA_W), "W", "wDesc"},
                   {"out", kOut, ATTR(OPERATION_CONVOLUTION_BWD_DATA_DX), "dX", "dxDesc"}},
                  ATTR(OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC), ATTR(OPERATION_CONVOLUTION_BWD_DATA_ALPHA),
                  ATTR(OPERATION_CONVOLUTION_BWD_DATA_BETA)),
      convolution("conv_dweight", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR),
                  {{"x", kIn, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_X), "X", "xDesc"},
                   {"dy", kIn, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_DY), "dY", "dyDesc"},
                   {"out", kOut, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_DW), "dW", "dwDesc"}},
                  ATTR(OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC),
                  ATTR(OPERATION_CONVOLUTION_BWD_FILTER_ALPHA), ATTR(OPERATION_CONVOLUTION_BWD_FILTER_BETA)),
      {"resample",
       NAMED(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR), ATTR(OPERATION_RESAMPLE_FWD_DESC),
                      ATTR(RESAMPLE_SPATIAL_DIMS)},
       {{"x", kIn, ATTR(OPERATION_RESAMPLE_FWD_XDESC), "X", "xDesc"},
        {"out", kOut, ATTR(OPERATION_RESAMPLE_FWD_YDESC), "Y", "yDesc"},
        {"index", kMaybeOut, ATTR(OPERATION_RESAMPLE_FWD_IDXDESC), "Idx", "idxDesc"}},
       resample_settings()},
      {"resample_backward",
       NAMED(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR), ATTR(OPERATION_RESAMPLE_BWD_DESC),
                      ATTR(RESAMPLE_SPATIAL_DIMS)},
       {{"dy", kIn, ATTR(OPERATION_RESAMPLE_BWD_DYDESC), "dY", "dyDesc"},
        {"x", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_XDESC), "X", "xDesc"},
        {"y", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_YDESC), "Y", "yDesc"},
        {"index", kMaybeIn, ATTR(OPERATION_RESAMPLE_BWD_IDXDESC), "Idx", "idxDesc"},
        {"out", kOut, ATTR(OPERATION_RESAMPLE_BWD_DXDESC), "dX", "dxDesc"}},
       resample_settings()},
      {"norm",
       NAMED(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR),
       std::nullopt,
       {{"x", kIn, ATTR(OPERATION_NORM_FWD_XDESC), "X", "xDesc"},
        {"scale", kIn, ATTR(OPERATION_NORM_FWD_SCALE_DESC), "Scale", "scaleDesc"},
        {"bias", kMaybeIn, ATTR(OPERATION_NORM_FWD_BIAS_DESC), "Bias", "biasDesc"},
        {"epsilon", kMaybeIn, ATTR(OPERATION_NORM_FWD_EPSILON_DESC), "epsilonDesc", "epsilonDesc"},
        {"momentum", kMaybeIn, ATTR(OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC), "expavgfactorDesc",
         "expAvgFactor"},
        {"running_mean", kMaybeIn, ATTR(OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC), "InRunningMean",
         "inRunMeanDesc"},
        {"running_var", kMaybeIn, ATTR(OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC), "InRunningVar",
         "inRunVarDesc"},
        {"out", kOut, ATTR(OPERATION_NORM_FWD_YDESC), "Y", "yDesc"},
        {"mean", kMaybeOut, ATTR(OPERATION_NORM_FWD_MEAN_DESC), "Mean", "meanDesc"},
        {"inv_std", kMaybeOut, ATTR(OPERATION_NORM_FWD_INV_VARIANCE_DESC), "InvVariance", "invVarianceDesc"},
        {"new_running_mean", kMaybeOut, ATTR(OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC), "OutRunningMean",
         "outRunMeanDesc"},
        {"new_running_var", kMaybeOut, ATTR(OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC), "OutRunningVar",
         "outRunVarDesc"}},
       {{"mode", kWord, kNode, ATTR(OPERATION_NORM_FWD_MODE), "mode", "mode", std::nullopt, &kNorms},
        {"phase", kWord, kNode, ATTR(OPERATION_NORM_FWD_PHASE), "fmode", "fmode", "training", &kPhases}}},
      {"norm_backward",
       NAMED(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR),
       std::nullopt,
       {{"x", kIn, ATTR(OPERATION_NORM_BWD_XDESC), "X", "xDesc"},
        {"dy", kIn, ATTR(OPERATION_NORM_BWD_DYDESC), "DY", "dyDesc"},
        {"scale", kIn, ATTR(OPERATION_NORM_BWD_SCALE_DESC), "Scale", "scaleDesc"},
        {"mean", kMaybeIn, ATTR(OPERATION_NORM_BWD_MEAN_DESC), "Mean", "meanDesc"},
        {"inv_std", kMaybeIn, ATTR(OPERATION_NORM_BWD_INV_VARIANCE_DESC), "InvVariance", "invVarianceDesc"},
        {"epsilon", kMaybeIn, ATTR(OPERATION_NORM_BWD_EPSILON_DESC), "epsilonDesc", "epsilonDesc"},
        {"out", kOut, ATTR(OPERATION_NORM_BWD_DXDESC), "DX", "dxDesc"},
        {"dscale", kMaybeOut, ATTR(OPERATION_NORM_BWD_DSCALE_DESC), "DScale", "dScaleDesc"},
        {"dbias", kMaybeOut, ATTR(OPERATION_NORM_BWD_DBIAS_DESC), "DBias", "dBiasDesc"}},
       {{"mode", kWord, kNode, ATTR(OPERATION_NORM_BWD_MODE), "mode", "mode", std::nullopt, &kNorms}}},
      {"attention",
       LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 41),
       std::nullopt,
       {{"q", kIn, LATER_ATTR(OPERATION_SDPA_FWD_QDESC, 2800), "Q", "qDesc"},
        {"k", kIn, LATER_ATTR(OPERATION_SDPA_FWD_KDESC, 2801), "K", "kDesc"},
        {"v", kIn, LATER_ATTR(OPERATION_SDPA_FWD_VDESC, 2802), "V", "vDesc"},
        {"scale", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SCALEDESC, 2805), "scale", "scaleDesc"},
        {"q_lengths", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SEQ_LEN_QDESC, 2809), "seqLenQ", "seqLenQDesc"},
        {"kv_lengths", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, 2810), "seqLenKV",
         "seqLenKVDesc"},
        {"block_mask", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_BLOCK_MASK_DESC, 2806), "blockMask",
         "blockMaskDesc"},
        {"k_pages", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_PAGE_TABLE_KDESC, 2807), "pageTableK",
         "pageTableKDesc"},
        {"v_pages", kMaybeIn, LATER_ATTR(OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, 2808), "pageTableV",
         "pageTableVDesc"},
        {"out", kOut, LATER_ATTR(OPERATION_SDPA_FWD_ODESC, 2803), "O", "oDesc"},
        {"stats", kMaybeOut, LATER_ATTR(OPERATION_SDPA_FWD_STATSDESC, 2804), "stats", "statsDesc"}}},
      {"random",
       NAMED(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR),
       NodeKind::Part{NAMED(CUDNN_BACKEND_RNG_DESCRIPTOR), ATTR(OPERATION_RNG_DESC)},
       {{"seed", kIn, ATTR(OPERATION_RNG_SEED), "seedTensor", ""},
        {"offset", kIn, ATTR(OPERATION_RNG_OFFSET_DESC), "offset", ""},
        {"out", kOut, ATTR(OPERATION_RNG_YDESC), "Y", "yDesc"}},
       {{"distribution", kWord, kPart, ATTR(RNG_DISTRIBUTION), "distribution", "distribution", "bernoulli",
         &kDistributions},
        real("probability", ATTR(RNG_BERNOULLI_DIST_PROBABILITY), "bernoulli_dist_probability",
             "bernoulliProbability", -1),
        real("mean", ATTR(RNG_NORMAL_DIST_MEAN), "normal_dist_mean", "normalDistMean", -1),
        real("deviation", ATTR(RNG_NORMAL_DIST_STANDARD_DEVIATION), "normal_dist_std_dev", "normalDistStdDev",
             -1),
        real("low", ATTR(RNG_UNIFORM_DIST_MINIMUM), "uniform_dist_min", "uniformMin", -1),
        real("high", ATTR(RNG_UNIFORM_DIST_MAXIMUM), "uniform_dist_max", "uniformMax", -1)}},
      {"paged_load",
       LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR, 35),
       std::nullopt,
       {{"pages", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, 1950), "container", ""},
        {"lengths", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC, 1952), "sequence", ""},
        {"table", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, 1953), "pageTable", ""},
        {"out", kOut, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_YDESC, 1951), "Y", ""}}},
      {"statistics",
       NAMED(CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR),
       std::nullopt,
       {{"x", kIn, ATTR(OPERATION_GENSTATS_XDESC), "X", "xDesc"},
        {"out", kOut, ATTR(OPERATION_GENSTATS_SUMDESC), "Sum", "sumDesc"},
        {"squares", kOut, ATTR(OPERATION_GENSTATS_SQSUMDESC), "SqSum", "sqSumDesc"}},
       {{"mode", kWord, kNode, ATTR(OPERATION_GENSTATS_MODE), "", "mode", "sum_and_squares", &kStatistics},
        {"compute", kWord, kNode, ATTR(OPERATION_GENSTATS_MATH_PREC), "mathPrec", "prec", "f32",
         &data_types()}}}};
}

#undef ATTR
#undef LATER_ATTR

// By cuDNN's name for it, or by its number.
bool is_called(const Operand& constant, std::string_view name) {
  return constant.text == name || std::to_string(constant.constant) == name ||
         constant.text.ends_with(fmt::format("/* {} */)", name));
}

template <class Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

Strings Enumeration::words() const {
  Strings all;
  for (const auto& [word, operand] : constants) all.push_back(word);
  return all;
}

const Operand& Enumeration::constant(const std::string& word) const {
  for (const auto& [ours, operand] : constants) {
    if (ours == word) return operand;
  }
  throw std::logic_error("no cuDNN constant for " + word);
}

std::string Enumeration::word_for(std::string_view name) const {
  for (const auto& [word, operand] : constants) {
    if (is_called(operand, name)) return word;
  }
  return {};
}

const Port* NodeKind::find_port(std::string_view port) const { return find_named(ports, port); }
const Setting* NodeKind::find_setting(std::string_view setting) const {
  return find_named(settings, setting);
}

const std::vector<NodeKind>& node_kinds() {
  static const std::vector<NodeKind> kinds = make_kinds();
  return kinds;
}

const NodeKind& node_kind(std::string_view name) {
  const NodeKind* kind = find_named(node_kinds(), name);
  if (kind == nullptr) throw std::logic_error("no kind of node is called " + std::string(name));
  return *kind;
}

const NodeKind* find_node_kind(std::string_view descriptor, std::string_view pointwise_mode) {
  for (const NodeKind& kind : node_kinds()) {
    if (!is_called(kind.descriptor, descriptor)) continue;
    return kind.name == "pointwise" && pointwise_modes().word_for(pointwise_mode).ends_with("_backward")
               ? &node_kind("pointwise_backward")
               : &kind;
  }
  return nullptr;
}

const Enumeration& data_types() {
  static const Enumeration types = [] {
    Enumeration all{NAMED(CUDNN_TYPE_DATA_TYPE), {}};
    for (const std::string& name : dtype_names())
      all.constants.emplace_back(name, data_type(dtype_named(name)));
    return all;
  }();
  return types;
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

// Listed by number, since the header marks many of their names as deprecated.
const Strings& knob_names() {
  static const Strings names = split(
      "split_k swizzle tile_size use_tex edge kblock ldga ldgb chunk_k split_h wino_tile multiply "
      "split_k_buf tilek stages reduction_mode cta_split_k_mode split_k_slc idx_mode sliced split_rs "
      "singlebuffer ldgc specfilt kernel_cfg workspace tile_cga tile_cga_m tile_cga_n block_size occupancy "
      "array_size_per_thread num_c_per_block split_cols tile_rows tile_cols load_size cta_count stream_k "
      "split_p_slc tile_m tile_n warp_spec_cfg swap_ab",
      ' ');
  return names;
}

}  // namespace dnnrepro
