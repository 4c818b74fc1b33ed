#pragma once

#include "base/embedded_file.hpp"
#include "model/case/case.hpp"

namespace dnnrepro {

// Generated from cases/ by the build.
std::vector<EmbeddedFile> builtin_case_files();

// Whether `run` takes a built-in case when it is given no name and no tag.
bool is_in_default_run(const Case& c);

// Each name is a built-in ID, an ID prefix or glob, a file, a folder, or a case written inline; an ID wins
// over a path. Prefixes and globs leave out `large` cases unless `with_large` is set or they match nothing
// else. Throws one InputError for everything that is wrong.
std::vector<Case> select_cases(const Strings& names, bool with_large);

}  // namespace dnnrepro
