#pragma once

#include <set>

#include "base/files.hpp"
#include "search/cut.hpp"

namespace dnnrepro {

// The cropped or padded data files of one search. It never replaces or removes a file that it did not write.
class Slices {
 public:
  explicit Slices(fs::path folder) : folder_(std::move(folder)) {}

  // The smaller case, with what it keeps of the larger one's files. Nothing if a tensor is no part of its
  // file. Throws InputError if a file cannot be written.
  std::optional<Case> with_files(const Case& larger, Cut cut);
  // The larger case, with the smaller one's inputs at the start of each axis, and zeros after them.
  Case with_zeros_added(const Case& smaller, Case larger);
  // Removes the files that none of these cases names.
  void keep_only(const std::vector<const Case*>& cases);

 private:
  fs::path new_path(const std::string& tensor);

  fs::path folder_;
  std::set<std::string> written_;
  int made_ = 0;
};

}  // namespace dnnrepro
