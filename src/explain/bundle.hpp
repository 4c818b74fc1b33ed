#pragma once

#include "run/runner.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

// Writes report.md and its attachments for a result of `runner`, and returns report.md's path. With `shrunk`,
// the report is of its smallest case instead. Throws InputError if a file cannot be written.
fs::path write_bundle(const fs::path& folder, const Case& c, const Result& result, Runner& runner,
                      const std::optional<Shrunk>& shrunk = std::nullopt);

}  // namespace dnnrepro
