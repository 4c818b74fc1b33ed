#pragma once

#include "results/check/result.hpp"
#include "search/edit.hpp"

namespace dnnrepro {

// Which part of a case's data files a smaller case keeps. Nothing here touches a file.

// A file fits one shape only, so a case is edited without its files, which are then cropped to fit.
Case without_files(Case c);
Strings tensors_from_files(const Case& c);

struct Cut {
  Case smaller;                          // has no files yet
  std::map<std::string, Ints> starts{};  // each tensor's first element in the larger case; zeros if absent
};

// The ways to lower a size to `most`. It keeps the part around the worst wrong element of `failure`. If the
// size shortens no axis of that element's tensor, it offers the first part, and then the last.
std::vector<Cut> cuts_of(const Case& c, const Result& failure, const Size& size, int64_t most);
// Keeps all up to the worst wrong element, since a row may depend on every earlier one.
std::optional<Cut> cut_after_failure(const Case& c, const Result& failure, const Size& size);

// The sizes that make the files smaller, the one that saves most first.
std::vector<Size> sizes_by_saving(const Case& c);

}  // namespace dnnrepro
