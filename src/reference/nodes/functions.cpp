#include "reference/nodes/functions.hpp"

#include <numbers>

#include "base/parallel.hpp"
#include "reference/numeric/product.hpp"

namespace dnnrepro {
namespace {

using Error = PointwiseFunction::Error;
using Shape = PointwiseFunction::Shape;

// PTX's tanh.approx is documented to err by up to 2^-11, and cuDNN builds its activations on it.
constexpr double kHardwareTanhError = 0x1p-13;
constexpr double kGeluCubic = 0.044715;
constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double normal_share(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double gelu_argument(double x) { return kGeluScale * (x + kGeluCubic * x * x * x); }

double softplus(double x, double beta) {
  return std::max(beta * x, 0.0) / beta + std::log1p(std::exp(-std::abs(beta * x))) / beta;
}

double gelu_slope(double x) {
  return normal_share(x) + x * std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double approximate_gelu_slope(double x) {
  const double gate = sigmoid(2 * gelu_argument(x));
  return gate + 2 * x * gate * (1 - gate) * kGeluScale * (1 + 3 * kGeluCubic * x * x);
}

template <class Formula>
DNNREPRO_VECTORISED void apply_to_each(const double* a, const double* b, const Shape& shape,
                                       std::span<double> out) {
  const Shape own = shape;
  for (size_t i = 0; i < out.size(); ++i) out[i] = Formula()(a[i], b[i], own);
}

template <class Formula>
PointwiseFunction function_of(Formula /*formula*/, Error error) {
  return {[](const double* a, const double* b, const Shape& shape, std::span<double> out) {
            apply_to_each<Formula>(a, b, shape, out);
          },
          error};
}

// A function of the operands `a` and `b`, and of an activation's settings `p`.
#define FORMULA(error, ...)                                                          \
  function_of([](double a, [[maybe_unused]] double b,                                \
                 [[maybe_unused]] const Shape& p) -> double { return __VA_ARGS__; }, \
              Error::error)

void apply_exp(const double* a, const double* /*b*/, const Shape& /*shape*/, std::span<double> out) {
  std::copy_n(a, out.size(), out.begin());
  exponentiate(out);
}

}  // namespace

PointwiseFunction::Shape::Shape(const Node& node)
    : lower(node.real("lower_clip")),
      upper(node.real("upper_clip")),
      slope(node.real("slope")),
      elu(node.real("elu_alpha")),
      softplus(node.real("softplus_beta")),
      swish(node.real("swish_beta")) {}

double PointwiseFunction::deviation(double a, double b, double result, double roundoff) const {
  const double size = std::abs(result);
  const double tanh_error = roundoff < unit_roundoff(DType::f32) ? 2 * roundoff : kHardwareTanhError;
  switch (error) {
    case Error::exact:
    case Error::rounded:
      return 0;
    case Error::quick:
      return 1.5 * roundoff * size;
    case Error::absolute:
      return 2 * roundoff * (size + 1);
    case Error::scaled:
      return 2 * roundoff * (size + 1 + std::abs(a));
    case Error::steep:
      return 2 * roundoff * (1 + size * size) * (1 + std::abs(a));
    case Error::power:
      return size == 0 ? 0 : 2 * roundoff * size * (1 + std::abs(b) + std::abs(std::log(size)));
    case Error::tanh:
      return tanh_error;
    case Error::gated:
      return tanh_error * std::abs(a);
    default:
      return tanh_error * std::abs(b) * (2 + std::min(std::abs(a), 8.0));
  }
}

const PointwiseFunction& pointwise_function(const std::string& mode) {
  static const std::map<std::string, PointwiseFunction> functions{
      {"exp", {apply_exp, Error::power}},
      {"add", FORMULA(rounded, a + b)},
      {"sub", FORMULA(rounded, a - b)},
      {"mul", FORMULA(rounded, a * b)},
      {"div", FORMULA(quick, a / b)},
      {"add_square", FORMULA(quick, a + b * b)},
      {"mod", FORMULA(scaled, std::fmod(a, b))},
      {"pow", FORMULA(power, std::pow(a, b))},
      {"min", FORMULA(exact, std::isnan(b) ? b : std::min(a, b))},
      {"max", FORMULA(exact, std::isnan(b) ? b : std::max(a, b))},
      {"atan2", FORMULA(quick, std::atan2(a, b))},
      {"abs", FORMULA(exact, std::abs(a))},
      {"neg", FORMULA(exact, -a)},
      {"ceil", FORMULA(exact, std::ceil(a))},
      {"floor", FORMULA(exact, std::floor(a))},
      {"identity", FORMULA(exact, a)},
      {"log", FORMULA(absolute, std::log(a))},
      {"sqrt", FORMULA(quick, std::sqrt(a))},
      {"rsqrt", FORMULA(quick, 1 / std::sqrt(a))},
      {"reciprocal", FORMULA(quick, 1 / a)},
      {"sin", FORMULA(scaled, std::sin(a))},
      {"cos", FORMULA(scaled, std::cos(a))},
      {"tan", FORMULA(steep, std::tan(a))},
      {"erf", FORMULA(absolute, std::erf(a))},
      {"cmp_eq", FORMULA(exact, a == b)},
      {"cmp_neq", FORMULA(exact, a != b)},
      {"cmp_gt", FORMULA(exact, a > b)},
      {"cmp_ge", FORMULA(exact, a >= b)},
      {"cmp_lt", FORMULA(exact, a < b)},
      {"cmp_le", FORMULA(exact, a <= b)},
      {"logical_and", FORMULA(exact, a != 0 && b != 0)},
      {"logical_or", FORMULA(exact, a != 0 || b != 0)},
      {"logical_not", FORMULA(exact, a == 0)},
      {"relu", FORMULA(rounded, a <= p.lower ? p.lower + (p.slope == 0 ? 0 : p.slope * (a - p.lower))
                                             : std::min(a, p.upper))},
      {"tanh", FORMULA(tanh, std::tanh(a))},
      {"sigmoid", FORMULA(tanh, sigmoid(a))},
      {"elu", FORMULA(scaled, a > 0 ? a : p.elu * std::expm1(a))},
      {"gelu", FORMULA(gated, a * normal_share(a))},
      {"softplus", FORMULA(scaled, softplus(a, p.softplus))},
      {"swish", FORMULA(gated, a * sigmoid(p.swish * a))},
      {"gelu_approx_tanh", FORMULA(gated, a * sigmoid(2 * gelu_argument(a)))},
      {"relu_backward", FORMULA(rounded, a <= p.lower   ? p.slope * b
                                         : a <= p.upper ? b
                                                        : 0)},
      {"tanh_backward", FORMULA(slope, b / std::pow(std::cosh(a), 2))},
      {"sigmoid_backward", FORMULA(slope, b * sigmoid(a) * sigmoid(-a))},
      {"elu_backward", FORMULA(slope, a > 0 ? b : b * p.elu * std::exp(a))},
      {"gelu_backward", FORMULA(slope, b * gelu_slope(a))},
      {"softplus_backward", FORMULA(slope, b * sigmoid(p.softplus * a))},
      {"swish_backward",
       FORMULA(slope, b * sigmoid(p.swish * a) * (1 + p.swish * a * sigmoid(-p.swish * a)))},
      {"gelu_approx_tanh_backward", FORMULA(slope, b * approximate_gelu_slope(a))},
  };
  return functions.at(mode);
}

}  // namespace dnnrepro
