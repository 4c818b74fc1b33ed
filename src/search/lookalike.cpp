#include "search/lookalike.hpp"

#include <cmath>

#include "model/case/npy.hpp"
#include "search/cut.hpp"

namespace dnnrepro {
namespace {

struct Moments {
  double mean = 0;
  double deviation = 0;
  double root_mean_square = 0;
};

double to_two_digits(double value) { return std::strtod(fmt::format("{:.1e}", value).c_str(), nullptr); }

Moments moments_of(const Case& c, const std::string& tensor) {
  const TensorSpec spec = *find_tensor(tensors_of(c), tensor);
  const auto count = static_cast<double>(spec.layout.count());
  double sum = 0;
  double squares = 0;
  NpyFile(spec.data.path, spec.layout.shape()).each_value([&](double value) {
    sum += value;
    squares += value * value;
  });
  const double mean = sum / count;
  const double square = squares / count;
  return {to_two_digits(mean), to_two_digits(std::sqrt(std::max(square - mean * mean, 0.0))),
          to_two_digits(std::sqrt(square))};
}

Case with_data(Case c, const std::map<std::string, Data>& data) {
  for (const auto& [name, own] : data) c.data[name] = own;
  normalise(c);
  return c;
}

}  // namespace

std::vector<Case> with_lookalike(const Case& c, const std::string& tensor) {
  const Moments moments = moments_of(c, tensor);
  std::vector<Case> cases;
  if (std::isfinite(moments.deviation - moments.mean) && moments.deviation > 0)
    cases.push_back(with_data(c, {{tensor, {Data::Kind::normal, {moments.mean, moments.deviation}}}}));
  // A tensor of NaN or infinity may fail for a reason of its own.
  if (std::isfinite(moments.mean))
    cases.push_back(with_data(c, {{tensor, {Data::Kind::constant, {moments.mean}}}}));
  return cases;
}

std::vector<Case> with_two_constants(const Case& c) {
  const Strings names = tensors_from_files(c);
  if (names.size() != 2) return {};
  const double first = moments_of(c, names[0]).root_mean_square;
  const double second = moments_of(c, names[1]).root_mean_square;
  if (!std::isfinite(first + second)) return {};
  std::vector<Case> cases;
  for (const double sign : {-1, 1})
    cases.push_back(with_data(c, {{names[0], {Data::Kind::constant, {sign * first}}},
                                  {names[1], {Data::Kind::constant, {second}}}}));
  return cases;
}

}  // namespace dnnrepro
