#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// A version as far as it is known: "9" stands for every 9.x.y, and "9.14" for every 9.14.y.
struct Release {
  static constexpr int kAny = 9999;

  Version first{};
  Version last{};
  std::string text{};

  static Release of(const Version& version) { return {version, version, version.text()}; }
  static std::optional<Release> of(const std::optional<Version>& version) {
    return version ? std::optional(of(*version)) : std::nullopt;
  }
  static std::optional<Release> parse(std::string_view text) {
    const std::optional<Version> version = Version::parse(text);
    if (!version) return std::nullopt;
    const size_t parts = split(text, '.').size();
    const Version last{version->major, parts > 1 ? version->minor : kAny, parts > 2 ? version->patch : kAny};
    return Release{*version, last, std::string(text)};
  }

  // Every version from the first of one release to the last of another.
  static Release spanning(const Release& from, const Release& to) {
    return {from.first, to.last, from.text == to.text ? from.text : from.text + " to " + to.text};
  }

  int major() const { return first.major; }
  bool has_minor() const { return last.minor != kAny; }
  bool holds(const Version& version) const { return first <= version && version <= last; }
  bool overlaps(const Release& other) const { return first <= other.last && other.first <= last; }
  bool covers(const Release& other) const { return first <= other.first && other.last <= last; }
};

}  // namespace dnnrepro
