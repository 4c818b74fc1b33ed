#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

namespace dnnrepro {

// A common kind of file that is no text.
struct BinaryFormat {
  std::string_view magic;
  std::string_view name;
  std::string_view unpacker{};  // a command that prints its content, if it is compressed or an archive
};

// Goes by a file's first bytes. Null for any other kind.
const BinaryFormat* binary_format_at(std::string_view start);

// Each invalid sequence becomes U+FFFD.
std::string valid_utf8(const std::string& bytes);

// Turns a file's bytes into UTF-8, piece by piece. A byte order mark shows UTF-16, in which PowerShell
// redirects; other bytes pass unchanged.
class TextDecoder {
 public:
  TextDecoder() = default;
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder();

  // The result lasts as long as `bytes`, and until the next call.
  std::string_view decode(std::string_view bytes);

 private:
  bool started_ = false;
  std::optional<iconv_t> converter_;
  std::string pending_;  // a character that the last piece cut in two
  std::string text_;
};

}  // namespace dnnrepro
