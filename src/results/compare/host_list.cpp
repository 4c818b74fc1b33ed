#include "results/compare/host_list.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <tuple>
#include <utility>

#include "base/error.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostHosts = 100'000;
constexpr size_t kLongestHostName = 253;  // DNS's limit
constexpr size_t kMostHostDigits = 9;

// "gpu07" is "gpu" and "07".
std::pair<std::string_view, std::string_view> stem_and_number(std::string_view name) {
  const size_t digits = std::min(name.size() - (name.find_last_not_of("0123456789") + 1), kMostHostDigits);
  return {name.substr(0, name.size() - digits), name.substr(name.size() - digits)};
}

int64_t host_number(std::string_view digits) {
  if (digits.empty() || stem_and_number(digits).second != digits)
    reject("'{}' is not a number of 1 to {} digits", printable(digits), kMostHostDigits);
  return std::stoll(std::string(digits));
}

// The members of a range have at least as many digits as its first.
std::string padded_like(std::string_view first, int64_t number) {
  return fmt::format("{:0{}}", number, first.size());
}

std::string ranges_text(const Strings& numbers) {
  Strings ranges;
  for (size_t first = 0, next = 0; first < numbers.size(); first = next) {
    for (next = first + 1; next < numbers.size(); ++next) {
      if (numbers[next] != padded_like(numbers[first], host_number(numbers[next - 1]) + 1)) break;
    }
    ranges.push_back(next - first > 1 ? numbers[first] + "-" + numbers[next - 1] : numbers[first]);
  }
  return join(ranges, ",");
}

// Adds the hosts that one entry of a list stands for.
void expand_entry(const std::string& entry, Strings& hosts) {
  const size_t open = entry.find('[');
  if (open == std::string::npos) {
    if (!is_host_name(entry)) reject("'{}' is not a host's name", printable(entry));
    if (hosts.size() == kMostHosts) reject("it names more than {} hosts", with_commas(kMostHosts));
    return hosts.push_back(entry);
  }
  const size_t close = entry.find(']', open);
  if (close == std::string::npos) reject("a [ is not closed");
  if (open > kLongestHostName) reject("a name is longer than {} characters", kLongestHostName);
  const Strings ranges = split(entry.substr(open + 1, close - open - 1), ',');
  if (ranges.empty()) reject("it has brackets with no number");
  for (const std::string& range : ranges) {
    const size_t dash = range.find('-');
    const std::string first = range.substr(0, dash);
    const int64_t last = host_number(dash == std::string::npos ? first : range.substr(dash + 1));
    if (last < host_number(first)) reject("the range {} runs backwards", range);
    for (int64_t number = host_number(first); number <= last; ++number)
      expand_entry(entry.substr(0, open) + padded_like(first, number) + entry.substr(close + 1), hosts);
  }
}

}  // namespace

bool is_host_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= kLongestHostName && name[0] != '-' &&
         std::ranges::all_of(name, is_plain);
}

bool host_comes_before(std::string_view a, std::string_view b) {
  const auto rank = [](std::string_view name) {
    const auto [stem, number] = stem_and_number(name);
    return std::tuple(stem, number.size(), number);
  };
  return rank(a) < rank(b);
}

std::string host_list_of(Strings names) {
  std::erase_if(names, [](const std::string& name) { return !is_host_name(name); });
  std::ranges::sort(names, host_comes_before);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  Strings entries;
  for (size_t first = 0, next = 0; first < names.size(); first = next) {
    const auto [stem, number] = stem_and_number(names[first]);
    Strings numbers{std::string(number)};
    for (next = first + 1;
         !number.empty() && next < names.size() && stem_and_number(names[next]).first == stem; ++next)
      numbers.emplace_back(stem_and_number(names[next]).second);
    entries.push_back(numbers.size() == 1 ? names[first] : fmt::format("{}[{}]", stem, ranges_text(numbers)));
  }
  return join(entries, ",");
}

Strings hosts_in(std::string_view list) {
  Strings hosts;
  for (size_t start = 0, end = 0; start < list.size(); start = ++end) {
    // A comma within brackets does not end the entry.
    for (bool inside = false; end < list.size() && (inside || list[end] != ','); ++end)
      inside = list[end] == '[' || (inside && list[end] != ']');
    expand_entry(std::string(list.substr(start, end - start)), hosts);
  }
  return hosts;
}

}  // namespace dnnrepro
