#pragma once

#include <memory>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace dnnrepro {

// Limits on one case file. The manual states them.
inline constexpr size_t kMaxCaseFileBytes = size_t{1} << 20;
inline constexpr int kMaxNesting = 32;
inline constexpr int64_t kMaxExpandedValues = 1'000'000;  // after aliases and matrices
inline constexpr int64_t kMaxCasesPerFile = 10'000;
inline constexpr int64_t kMaxTensorsPerFile = 200'000;  // a deep RNN has thousands
inline constexpr size_t kMaxErrorsPerFile = 20;
inline constexpr size_t kMaxIdBytes = 200;

// Read as a plain space unless it is escaped.
inline constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

// A YAML value with its line. Aliases share their target, and `<<` merges are already applied.
struct YamlNode {
  enum class Kind { null, scalar, list, map };
  using Pointer = std::shared_ptr<const YamlNode>;
  struct Entry {
    std::string key;  // in lower case, with '-' and ' ' as '_'
    int line;
    Pointer value;
  };

  Kind kind = Kind::null;
  int line = 0;
  std::string text{};
  std::vector<Pointer> items{};
  std::vector<Entry> entries{};
  int64_t weight = 1;  // values in it with every alias expanded, a long text counting as several

  const Entry* find(std::string_view key) const { return find_by(entries, &Entry::key, key); }
};

// Bad input at a line; the loader adds the file's name.
class LineError : public InputError {
 public:
  LineError(int line, const std::string& message) : InputError(message), line_(line) {}
  int line() const { return line_; }

 private:
  int line_;
};

// One node for each document that is not empty. Takes UTF-8, UTF-16 and UTF-32. Throws LineError.
std::vector<YamlNode::Pointer> parse_yaml(const std::string& text);
YamlNode::Pointer yaml_from_json(const Json& value, int depth = 0);

std::string canonical_key(std::string_view key);

}  // namespace dnnrepro
