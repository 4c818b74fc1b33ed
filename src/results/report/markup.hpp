#pragma once

#include <string>
#include <string_view>

namespace dnnrepro {

// Any bytes as text that is safe in an XML or HTML element or quoted attribute.
// Control characters and invalid UTF-8, which XML cannot hold, become U+FFFD.
std::string escaped(std::string_view text);

// <tag>text</tag>, with the text escaped.
std::string element(std::string_view tag, std::string_view text);

}  // namespace dnnrepro
