#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

namespace dnnrepro {

enum class Severity { error, warning, info };
enum class Confidence { certain, probable };

// One thing that is wrong with a machine, or worth knowing about it.
struct Finding {
  std::string code{};  // "mixed-libraries"
  Severity severity = Severity::info;
  Confidence confidence = Confidence::certain;
  std::string message{};
  Strings evidence{};
  std::string fix{};
  Strings sources{};  // of the rows that it rests on
  Strings cases{};    // the built-in ones that show it

  bool is_error() const { return severity == Severity::error; }
  void add_source(const std::string& source) {
    if (!source.empty() && !contains(sources, source)) sources.push_back(source);
  }
};

// Several lines, each ending in a newline.
std::string finding_text(const Finding& finding);
Json finding_json(const Finding& finding);

}  // namespace dnnrepro
