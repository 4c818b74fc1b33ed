#include "results/report/markup.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace dnnrepro {

std::string escaped(std::string_view text) {
  // XML cannot hold control characters, U+FFFE or U+FFFF, even as references.
  std::string result = valid_utf8(std::string(text));
  std::ranges::replace_if(
      result, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, '\x7f');
  constexpr std::pair<std::string_view, std::string_view> kReplacements[] = {{"&", "&amp;"},
                                                                             {"<", "&lt;"},
                                                                             {">", "&gt;"},
                                                                             {"\"", "&quot;"},
                                                                             {"'", "&#39;"},
                                                                             {"\x7f", "\ufffd"},
                                                                             {"\xef\xbf\xbe", "\ufffd"},
                                                                             {"\xef\xbf\xbf", "\ufffd"}};
  for (const auto& [from, to] : kReplacements) {
    if (has_text(result, from)) result = replace_all(std::move(result), from, to);
  }
  return result;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

}  // namespace dnnrepro
