// docs/reference/cases.md keeps up with the declarations.
#include "model/case/read_case.hpp"
#include "model/case/yaml.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

std::string cases_page() { return read_file(source_folder() / "docs/reference/cases.md", 1 << 20); }

// From `start` up to the next `end`; empty if there is no `start`.
std::string passage(const std::string& text, const std::string& start, const std::string& end) {
  const size_t first = text.find(start);
  return first == std::string::npos ? "" : text.substr(first, text.find(end, first + start.size()) - first);
}

TEST(CasesPage, NamesEveryKeyAndKindOfData) {
  const std::string page = cases_page();
  for (const std::string& key : common_keys()) EXPECT_THAT(page, HasSubstr("| `" + key + "` |"));
  for (const std::string& kind : data_kind_names()) EXPECT_THAT(page, HasSubstr("| `" + kind + ": "));
}

TEST(CasesPage, StatesTheLimits) {
  const std::string limits = passage(cases_page(), "\n## Limits", "\n#");
  EXPECT_THAT(limits, HasSubstr(fmt::format("| {} MiB |", kMaxCaseFileBytes >> 20)));
  for (const int64_t limit :
       Ints{kMaxNesting, kMaxExpandedValues, kMaxCasesPerFile, kMaxTensorsPerFile, kMaxErrorsPerFile})
    EXPECT_THAT(limits, HasSubstr("| " + with_commas(limit) + " |"));
}

}  // namespace
}  // namespace dnnrepro::test
