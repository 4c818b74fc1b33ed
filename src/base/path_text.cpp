#include "base/path_text.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kFileScheme = "file://";

}  // namespace

std::string path_text(const std::string& path) {
  if (!path.starts_with('/') || valid_utf8(path) == path) return path;
  std::string text(kFileScheme);
  for (const unsigned char byte : path)
    text +=
        byte >= 0x80 || byte == '%' ? fmt::format("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  return text;
}

std::string path_from_text(std::string_view text) {
  if (!text.starts_with("file:///")) return std::string(text);
  std::string path;
  for (size_t at = kFileScheme.size(); at < text.size(); ++at) {
    const bool may_be_escape = text[at] == '%' && at + 2 < text.size();
    const int byte = may_be_escape ? parse_number<uint8_t>(text.substr(at + 1, 2), 16).value_or(0) : 0;
    path += byte != 0 ? static_cast<char>(byte) : text[at];
    at += byte != 0 ? 2 : 0;
  }
  return path;
}

}  // namespace dnnrepro
