#include "base/version.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"

namespace dnnrepro {

std::string Version::text() const { return fmt::format("{}.{}.{}", major, minor, patch); }

std::optional<Version> Version::parse(std::string_view text) {
  const Strings parts = split(text, '.');
  std::array<int, 4> numbers{};
  if (parts.empty() || parts.size() > numbers.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    numbers[i] = parse_number<int>(parts[i]).value_or(-1);
    if (numbers[i] < 0) return std::nullopt;
  }
  return Version{numbers[0], numbers[1], numbers[2]};
}

Version Version::of_cudnn(size_t number) {
  const int value = static_cast<int>(number);
  const int major_unit = value < 10000 ? 1000 : 10000;
  return {value / major_unit, value % major_unit / 100, value % 100};
}

std::string_view program_version() { return DNNREPRO_VERSION; }

}  // namespace dnnrepro
