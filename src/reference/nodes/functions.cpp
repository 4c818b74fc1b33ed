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
PointwiseFunction made(Formula /*formula*/, Error error) {
  return {[](const double* a, const double* b, const Shape& shape, std::span<double> out) {
            apply_to_each<Formula>(a, b, shape, out);
          },
          error};
}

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
      {"add", made([](double a, double b, const Shape&) -> double { return a + b; }, Error::rounded)},
      {"sub", made([](double a, double b, const Shape&) -> double { return a - b; }, Error::rounded)},
      {"mul", made([](double a, double b, const Shape&) -> double { return a * b; }, Error::rounded)},
      {"div", made([](double a, double b, const Shape&) -> double { return a / b; }, Error::quick)},
      {"add_square",
       made([](double a, double b, const Shape&) -> double { return a + b * b; }, Error::quick)},
      {"mod",
       made([](double a, double b, const Shape&) -> double { return std::fmod(a, b); }, Error::scaled)},
      {"pow", made([](double a, double b, const Shape&) -> double { return std::pow(a, b); }, Error::power)},
      {"min",
       made([](double a, double b, const Shape&) -> double { return std::isnan(b) ? b : std::min(a, b); },
            Error::exact)},
      {"max",
       made([](double a, double b, const Shape&) -> double { return std::isnan(b) ? b : std::max(a, b); },
            Error::exact)},
      {"atan2",
       made([](double a, double b, const Shape&) -> double { return std::atan2(a, b); }, Error::quick)},
      {"abs", made([](double a, double, const Shape&) -> double { return std::abs(a); }, Error::exact)},
      {"neg", made([](double a, double, const Shape&) -> double { return -a; }, Error::exact)},
      {"ceil", made([](double a, double, const Shape&) -> double { return std::ceil(a); }, Error::exact)},
      {"floor", made([](double a, double, const Shape&) -> double { return std::floor(a); }, Error::exact)},
      {"identity", made([](double a, double, const Shape&) -> double { return a; }, Error::exact)},
      {"log", made([](double a, double, const Shape&) -> double { return std::log(a); }, Error::absolute)},
      {"sqrt", made([](double a, double, const Shape&) -> double { return std::sqrt(a); }, Error::quick)},
      {"rsqrt",
       made([](double a, double, const Shape&) -> double { return 1 / std::sqrt(a); }, Error::quick)},
      {"reciprocal", made([](double a, double, const Shape&) -> double { return 1 / a; }, Error::quick)},
      {"sin", made([](double a, double, const Shape&) -> double { return std::sin(a); }, Error::scaled)},
      {"cos", made([](double a, double, const Shape&) -> double { return std::cos(a); }, Error::scaled)},
      {"tan", made([](double a, double, const Shape&) -> double { return std::tan(a); }, Error::steep)},
      {"erf", made([](double a, double, const Shape&) -> double { return std::erf(a); }, Error::absolute)},
      {"cmp_eq", made([](double a, double b, const Shape&) -> double { return a == b; }, Error::exact)},
      {"cmp_neq", made([](double a, double b, const Shape&) -> double { return a != b; }, Error::exact)},
      {"cmp_gt", made([](double a, double b, const Shape&) -> double { return a > b; }, Error::exact)},
      {"cmp_ge", made([](double a, double b, const Shape&) -> double { return a >= b; }, Error::exact)},
      {"cmp_lt", made([](double a, double b, const Shape&) -> double { return a < b; }, Error::exact)},
      {"cmp_le", made([](double a, double b, const Shape&) -> double { return a <= b; }, Error::exact)},
      {"logical_and",
       made([](double a, double b, const Shape&) -> double { return a != 0 && b != 0; }, Error::exact)},
      {"logical_or",
       made([](double a, double b, const Shape&) -> double { return a != 0 || b != 0; }, Error::exact)},
      {"logical_not", made([](double a, double, const Shape&) -> double { return a == 0; }, Error::exact)},
      {"relu", made(
                   [](double a, double, const Shape& p) -> double {
                     return a <= p.lower ? p.lower + (p.slope == 0 ? 0 : p.slope * (a - p.lower))
                                         : std::min(a, p.upper);
                   },
                   Error::rounded)},
      {"tanh", made([](double a, double, const Shape&) -> double { return std::tanh(a); }, Error::tanh)},
      {"sigmoid", made([](double a, double, const Shape&) -> double { return sigmoid(a); }, Error::tanh)},
      {"elu",
       made([](double a, double, const Shape& p) -> double { return a > 0 ? a : p.elu * std::expm1(a); },
            Error::scaled)},
      {"gelu",
       made([](double a, double, const Shape&) -> double { return a * normal_share(a); }, Error::gated)},
      {"softplus", made(
                       [](double a, double, const Shape& p) -> double {
                         return std::max(p.softplus * a, 0.0) / p.softplus +
                                std::log1p(std::exp(-std::abs(p.softplus * a))) / p.softplus;
                       },
                       Error::scaled)},
      {"swish", made([](double a, double, const Shape& p) -> double { return a * sigmoid(p.swish * a); },
                     Error::gated)},
      {"gelu_approx_tanh",
       made([](double a, double, const Shape&) -> double { return a * sigmoid(2 * gelu_argument(a)); },
            Error::gated)},
      {"relu_backward", made(
                            [](double a, double b, const Shape& p) -> double {
                              return a <= p.lower ? p.slope * b : a <= p.upper ? b : 0;
                            },
                            Error::rounded)},
      {"tanh_backward",
       made([](double a, double b, const Shape&) -> double { return b / std::pow(std::cosh(a), 2); },
            Error::slope)},
      {"sigmoid_backward",
       made([](double a, double b, const Shape&) -> double { return b * sigmoid(a) * sigmoid(-a); },
            Error::slope)},
      {"elu_backward",
       made([](double a, double b, const Shape& p) -> double { return a > 0 ? b : b * p.elu * std::exp(a); },
            Error::slope)},
      {"gelu_backward", made(
                            [](double a, double b, const Shape&) -> double {
                              return b *
                                     (normal_share(a) + a * std::exp(-a * a / 2) * std::numbers::inv_sqrtpi /
                                                            std::numbers::sqrt2);
                            },
                            Error::slope)},
      {"softplus_backward",
       made([](double a, double b, const Shape& p) -> double { return b * sigmoid(p.softplus * a); },
            Error::slope)},
      {"swish_backward", made(
                             [](double a, double b, const Shape& p) -> double {
                               return b * sigmoid(p.swish * a) * (1 + p.swish * a * sigmoid(-p.swish * a));
                             },
                             Error::slope)},
      {"gelu_approx_tanh_backward",
       made([](double a, double b, const Shape&) -> double { return b * approximate_gelu_slope(a); },
            Error::slope)},
  };
  return functions.at(mode);
}

}  // namespace dnnrepro
