#include "base/json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace dnnrepro {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + (indent < 0 ? "" : "\n");
}

Json json_real(double value) { return std::isfinite(value) ? Json(value) : Json(real_text(value)); }

double real_from_json(const Json& value) {
  if (value == ".nan") return NAN;
  if (value == ".inf") return INFINITY;
  if (value == "-.inf") return -INFINITY;
  return value.get<double>();
}

std::string real_text(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  return fmt::format("{}", value);
}

}  // namespace dnnrepro
