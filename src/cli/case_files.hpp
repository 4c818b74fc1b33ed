#pragma once

#include <string_view>
#include <vector>

namespace dnnrepro {

struct CaseFile {
  std::string_view name;  // under cases/
  std::string_view text;
};

// Generated from cases/ by the build.
std::vector<CaseFile> builtin_case_files();

}  // namespace dnnrepro
