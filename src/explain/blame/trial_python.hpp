#pragma once

#include "base/files.hpp"
#include "results/knowledge/workaround.hpp"

namespace dnnrepro {

// Makes any Python that starts with these variables run a workaround's statement, once it has imported the
// framework. It writes a file into the folder. Throws InputError.
Variables variables_to_run(const Workaround& workaround, const fs::path& folder);

}  // namespace dnnrepro
