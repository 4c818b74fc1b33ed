#pragma once

#include "explain/blame/markdown.hpp"

namespace dnnrepro {

inline constexpr std::string_view kReportPage = "report.md";

// Writes the report's page and its attachments for a result of `runner`, and runs its programs. With
// `shrunk`, the report is of its smallest case instead. These throw InputError if a file cannot be written.
BugReport write_bundle(const fs::path& folder, const Case& c, const Result& result, Runner& runner,
                       const std::optional<Shrunk>& shrunk, Circumstances circumstances);
// The page and the case, in place of all of an earlier report's files.
void write_page_alone(const fs::path& folder, const BugReport& report);
// The page alone, after more has become known.
void write_report_page(const fs::path& folder, const BugReport& report);

}  // namespace dnnrepro
