#include "results/report/console.hpp"

#include <gmock/gmock.h>

#include "results/compare/samples.hpp"
#include "results/report/junit.hpp"
#include "results/report/page.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Without empty lines, or those about the machine.
Strings console_lines(std::vector<Result> results, bool verbose = false, bool strict = false) {
  const Record record{.strict = strict, .results = std::move(results)};
  const TempFolder folder;
  std::FILE* file = std::fopen((folder / "out").c_str(), "w");
  Console console(file, record.results.size(), 1, verbose ? Detail::verbose : Detail::usual);
  console.begin(record.environment, strict);
  for (const Result& result : record.results) console.show(result);
  console.end(record);
  std::fclose(file);
  const Strings lines = split(folder.read("out"), '\n');
  return {lines.begin() + std::ssize(environment_lines(record.environment)), lines.end()};
}

Result with_details(Result result) {
  result.engine = "engine 7";
  result.notes = {"a note"};
  result.advice = {"a workaround"};
  result.rerun = "dnnrepro run " + result.id;
  return result;
}

TEST(Console, GivesOneLineToWhatNeedsNoAttention) {
  Result unchecked = passing("b", 5);
  unchecked.tensors.push_back({.name = "dx", .unchecked = "dropout"});
  EXPECT_THAT(
      console_lines({with_details(passing("a")), with_details(unchecked), with_details(known(failing("c"))),
                     with_details(failing("d", Verdict::skipped))}),
      ElementsAre("a  pass     error 1.0e-07 / limit 1.0e-06",
                  AllOf(HasSubstr("5.0 us  100 GB/s  spread 1.0%"), HasSubstr("(1 output unchecked)")),
                  "c  known    because", "d  skipped  because", StartsWith("4 cases: ")));
}

TEST(Console, EndsWithFailuresThenDoubtsThenTheSummary) {
  Result imprecise = with_details(passing("a"));
  imprecise.verdict = Verdict::imprecise;
  imprecise.reason = "a little off";
  EXPECT_THAT(
      console_lines({imprecise, with_details(failing("b")), passing("c")}),
      ElementsAre(StartsWith("a  imprecise"), StartsWith("b  wrong"), StartsWith("c  pass"), "b  wrong",
                  "    because", "    engine 7", "    note: a note", "    a workaround",
                  "    rerun: dnnrepro run b", "a  imprecise  a little off", StartsWith("3 cases: ")));
}

TEST(Console, AKnownDefectNeedsAttentionUnderStrict) {
  EXPECT_THAT(console_lines({with_details(known(failing("a")))}, false, true),
              testing::Contains("    rerun: dnnrepro run a"));
}

TEST(Console, VerboseShowsThePassesDetails) {
  EXPECT_THAT(join(console_lines({with_details(passing("a", 5))}, true), "\n"),
              AllOf(HasSubstr("    engine 7"), HasSubstr("note: a note"), HasSubstr("over 50 samples")));
}

TEST(Advice, IsInThePageAndInJunit) {
  const Record record{.results = {with_details(failing("a"))}};
  EXPECT_THAT(html_page(record), HasSubstr("a workaround"));
  EXPECT_THAT(junit_xml(record), HasSubstr("advice: a workaround"));
}

}  // namespace
}  // namespace dnnrepro::test
