#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace dnnrepro {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  auto operator<=>(const Version&) const = default;
  std::string text() const;

  // "9", "9.14" or "9.14.0"; a fourth (build) number is dropped.
  static std::optional<Version> parse(std::string_view text);
  // From cudnnGetVersion(): 8907 and 91900 count differently.
  static Version of_cudnn(size_t number);
};

// This program's own version.
std::string_view program_version();

}  // namespace dnnrepro
