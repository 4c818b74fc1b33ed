#pragma once

#include "base/text.hpp"

namespace dnnrepro {

inline constexpr size_t kProgramWidth = 120;

// A statement of C++ or Python as indented lines, broken after commas inside brackets.
std::string wrapped_statement(const std::string& statement, size_t indent);
// A longer C++ program is brought nearer to `most` lines: statements share lines, and then braces do too.
std::string within_lines(const std::string& program, size_t most);
// Sentences as comment lines that start with `mark`.
std::string wrapped_comment(const Strings& sentences, std::string_view mark);
std::string python_heading(const std::string& remark, const Strings& sentences);

}  // namespace dnnrepro
