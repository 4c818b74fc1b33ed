#include "base/path_text.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/encoding.hpp"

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
    const char* next = text.data() + at + 1;
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(next, next + 2, byte, 16).ptr == next + 2 && byte != 0;
    path += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return path;
}

}  // namespace dnnrepro
