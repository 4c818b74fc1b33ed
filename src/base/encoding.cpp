#include "base/encoding.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/lists.hpp"

namespace dnnrepro {

const BinaryFormat* binary_format_at(std::string_view start) {
  static constexpr BinaryFormat kFormats[] = {{"\x1f\x8b", "gzip", "gzip -dc"},
                                              {"\3757zXZ", "xz", "xz -dc"},
                                              {"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"},
                                              {"BZh9", "bzip2", "bzip2 -dc"},
                                              {"PK\x03\x04", "zip", "unzip -p"},
                                              {"\x89PNG", "PNG"},
                                              {"\xff\xd8\xff", "JPEG"},
                                              {"%PDF-", "PDF"},
                                              {"\177ELF", "ELF"}};
  return first_where(kFormats, [&](const BinaryFormat& format) { return start.starts_with(format.magic); });
}

std::string valid_utf8(const std::string& bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return bytes;
  return Json::parse(json_text(bytes, -1)).get<std::string>();
}

TextDecoder::~TextDecoder() {
  if (converter_) iconv_close(*converter_);
}

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (!std::exchange(started_, true)) {
    if (bytes.starts_with("\ufeff")) return bytes.substr(3);
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
      iconv_t opened = iconv_open("UTF-8", "UTF-16");
      if (reinterpret_cast<intptr_t>(opened) == -1)
        reject("the text is in UTF-16, which this system cannot convert; save it as UTF-8");
      converter_ = opened;
    }
  }
  if (!converter_) return bytes;
  pending_.append(bytes);
  text_.resize(2 * pending_.size());  // two bytes become at most three
  char* from = pending_.data();
  char* to = text_.data();
  size_t left = pending_.size();
  size_t room = text_.size();
  while (iconv(*converter_, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ && left >= 2) {
    from += 2;  // half of a surrogate pair
    left -= 2;
  }
  pending_.erase(0, pending_.size() - left);
  return {text_.data(), to};
}

}  // namespace dnnrepro
