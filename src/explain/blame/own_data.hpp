#pragma once

#include "search/shrink.hpp"

namespace dnnrepro {

// A program's tensors are private, so a report has to say whether it holds any.

Strings files_of(const Case& c);  // the inputs that come from files
// Those, and anything else that is listed in full, in a case or in its passing neighbour.
Strings own_data_of(const Case& c, const std::optional<Shrunk>& shrunk);
std::string own_data_sentence(const Strings& names);
// Removes the data files that an earlier report in this folder names, and that these cases do not.
void remove_earlier_data(const fs::path& folder, const std::vector<Case>& kept);

// Copies the files that the smallest case and its neighbour name into a folder, and makes them name the
// copies. Gives the reason if that fails.
std::string keep_data_files(Shrunk& shrunk, const fs::path& folder);

}  // namespace dnnrepro
