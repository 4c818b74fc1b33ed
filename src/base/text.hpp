#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "base/lists.hpp"

namespace dnnrepro {

inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool has_any_text(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return has_text(text, part); });
}

// Nothing unless the whole text is one number. An integer may be given a base.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
Strings split(std::string_view text, char separator);  // drops empty pieces
std::string join(const Strings& words, std::string_view separator = ", ");
std::string join(const Ints& numbers, std::string_view separator = ", ");
std::string replace_all(std::string text, std::string_view from, std::string_view to);

std::string with_commas(int64_t number);
std::string human_bytes(double bytes);
std::string human_microseconds(double microseconds);
std::string counted(int64_t count, std::string_view noun);  // "1 case", "2 cases"

// "did you mean 'x'?" for the nearest valid name, or the list of them when none is near.
std::string suggest(std::string_view name, const Strings& valid);

// One line that cannot move a terminal's cursor or end a comment: control characters become spaces.
std::string printable(std::string_view text);
std::string shell_quote(std::string_view text);

}  // namespace dnnrepro
