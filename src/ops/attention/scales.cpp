// An fp8 tensor holds its values times a scale, and its descale undoes that. `s` is the softmax's weights,
// and `dp` the gradient of the scores.
#include "ops/attention/attention.hpp"

namespace dnnrepro {

Strings fp8_scales(bool backward) {
  Strings names = split("q_descale k_descale v_descale s_scale s_descale y_scale", ' ');
  if (backward)
    std::ranges::move(split("y_descale dy_descale dp_scale dp_descale dq_scale dk_scale dv_scale", ' '),
                      std::back_inserter(names));
  return names;
}

bool is_scale(const std::string& name) { return name.ends_with("_scale") || name.ends_with("_descale"); }

// With normal inputs, these keep each tensor inside e4m3's range. They differ, so that a mix-up shows.
double usual_scale(const std::string& name) {
  static const std::map<std::string, double> scales{
      {"q_descale", 0.75},   {"k_descale", 1.25},    {"v_descale", 0.5},    {"s_scale", 256},
      {"s_descale", 0x1p-8}, {"y_scale", 16},        {"y_descale", 0x1p-4}, {"dy_descale", 0.25},
      {"dp_scale", 128},     {"dp_descale", 0x1p-7}, {"dq_scale", 64},      {"dk_scale", 32},
      {"dv_scale", 8}};
  return scales.at(name);
}

// A kernel may fold these factors in any order, or narrow its weights with a scale of its own.
Misuse misused_scales(const Case& c, const Attention& a) {
  const auto number = [&](const std::string& name) -> std::optional<double> {
    const auto given = c.data.find(name);
    if (given == c.data.end()) return usual_scale(name);
    if (given->second.kind == Data::Kind::file) return std::nullopt;
    return given->second.is_drawn() ? NAN : given->second.numbers.at(0);
  };
  for (const std::string& name : fp8_scales(a.backward)) {
    if (const double scale = number(name).value_or(1); !std::isfinite(scale) || scale <= 0)
      return {fmt::format("{} must be one finite number above 0", name), a.outputs()};
  }
  for (const std::string inner : {"s", "dp"}) {
    const std::optional<double> scale = number(inner + "_scale");
    const std::optional<double> descale = number(inner + "_descale");
    if (scale && descale && std::abs(*scale * *descale - 1) > 1e-6)
      return {fmt::format("{0}_descale must undo {0}_scale", inner), a.outputs()};
  }
  return {};
}

}  // namespace dnnrepro
