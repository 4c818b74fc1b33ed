#pragma once

#include "base/text.hpp"

namespace dnnrepro {

inline constexpr size_t kProgramWidth = 110;

// A statement of C++ or Python as indented lines, broken after commas inside brackets.
std::string wrapped_statement(const std::string& statement, size_t indent);
// Sentences as comment lines that start with `mark`.
std::string wrapped_comment(const Strings& sentences, std::string_view mark);

}  // namespace dnnrepro
