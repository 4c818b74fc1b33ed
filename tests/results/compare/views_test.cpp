#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "results/compare/samples.hpp"
#include "results/compare/views.hpp"
#include "results/report/junit.hpp"
#include "results/report/markup.hpp"
#include "results/report/page.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// What an independent XML parser reads: the totals, then each case's name and first child.
Finished parsed_junit(const Record& record) {
  const TempFolder folder;
  return run_process({"python3", "-c",
                      "import sys, xml.etree.ElementTree as tree\n"
                      "suite = tree.parse(sys.argv[1]).getroot()[0]\n"
                      "print(*(suite.get(key) for key in ('tests', 'failures', 'errors', 'skipped')))\n"
                      "for case in suite.iter('testcase'): print(ascii(case.get('name')), case[0].tag)",
                      folder.write("junit.xml", junit_xml(record))});
}

TEST(Junit, FailsExactlyTheCasesThatFailTheRun) {
  Result no_driver = failing("c", Verdict::error);
  no_driver.cause = "environment";
  Record record = record_of("a", {passing("a", 5), failing("b"), no_driver, known(failing("d")),
                                  failing("e", Verdict::skipped)})
                      .record;
  EXPECT_EQ(parsed_junit(record).out,
            "5 1 1 2\n'a' system-out\n'b' failure\n'c' error\n'd' skipped\n'e' skipped\n");
  record.strict = true;
  EXPECT_THAT(parsed_junit(record).out, testing::AllOf(HasSubstr("5 2 1 1\n"), HasSubstr("'d' failure")));
}

TEST(Junit, NamesGpusApartAndShowsAnInterruption) {
  Record record = record_of("a", {passing("a"), on_gpu(1, passing("a"))}).record;
  record.interrupted = true;
  EXPECT_EQ(parsed_junit(record).out,
            "3 0 1 0\n'a (GPU 0)' system-out\n'a (GPU 1)' system-out\n'interrupted' error\n");
}

TEST(Junit, StaysValidForAnyBytes) {
  Random random(1);
  Record record;
  for (int i = 0; i < 300; ++i) {
    Result& result = record.results.emplace_back(failing("]]>\xef\xbf\xbf\xed\xa0\x80"));
    for (int k = 0; k < 40; ++k) result.id += static_cast<char>(random.between(0, 255));
    result.title = result.reason = record.environment.host = result.id;
  }
  const Finished parsed = parsed_junit(record);
  EXPECT_THAT(parsed.out, testing::StartsWith("300 300 0 0\n")) << parsed.err;
}

TEST(Markup, KeepsRealText) { EXPECT_EQ(escaped("µ → 😀 <a&'\">"), "µ → 😀 &lt;a&amp;&#39;&quot;&gt;"); }

TEST(Views, UsersTextStaysText) {
  const std::string text = "\"'><blink>";
  Result result = failing(text);
  result.title = result.reason = result.op = result.engine = result.rerun = result.inline_case = text;
  result.tensors[0].name = text;
  result.tensors[0].map = WrongMap{.cells = {"#", text}};
  result.failure = {text, text, text};
  result.notes = {text};
  result.timing = {.median_us = 1, .gb_per_s = 1, .disturbances = {text}};
  std::vector records{record_of(text, {passing(text)}), record_of(text + "2", {result})};
  records[1].record.command = records[1].record.started = records[1].record.environment.cudnn = text;
  records[1].record.environment.variables[text] = text;
  for (const std::string& view :
       {junit_xml(records[1].record), html_page(records[1].record), html_page(compare_records(records)),
        html_page(compare_records(records, true)), junit_xml(compare_records(records, true))}) {
    EXPECT_THAT(view, Not(HasSubstr("<blink")));
    EXPECT_THAT(view, Not(HasSubstr("\"'>")));
    EXPECT_THAT(view, HasSubstr("&quot;&#39;&gt;&lt;blink&gt;"));
  }
}

TEST(Views, MarkTheStandInAndOnlyIt) {
  for (const bool stand_in : {false, true}) {
    std::vector records{record_of("a", {passing("x")}), record_of("b", {passing("x")})};
    records[0].record.environment.stand_in = records[1].record.environment.stand_in = stand_in;
    const Comparison comparison = compare_records(records);
    for (const std::string& view : {junit_xml(records[0].record), html_page(records[0].record),
                                    html_page(comparison), comparison_text(comparison)}) {
      EXPECT_EQ(has_text(view, kStandInWarning), stand_in);
    }
  }
}

TEST(Html, PutsFailuresFirstAndLoadsNothing) {
  const std::string page = html_page(record_of("a", {passing("fine", 10), failing("bad")}).record);
  EXPECT_LT(page.find("<code>bad</code>"), page.find("<svg"));
  EXPECT_LT(page.find("<svg"), page.find("<code>fine</code>"));
  for (const char* link : {"src=", "href=", "url(", "@import"}) EXPECT_THAT(page, Not(HasSubstr(link)));
}

// The numbers that follow each `start` in the page.
Reals numbers_after(const std::string& page, const std::string& start) {
  Reals numbers;
  for (size_t at = page.find(start); at != std::string::npos; at = page.find(start, at + 1))
    numbers.push_back(std::stod(page.substr(at + start.size(), 32)));
  return numbers;
}

TEST(Html, PlacesAnErrorByItsShareOfTheLimitAlone) {
  std::vector<Result> results;
  for (const auto& [error, limit] : {std::pair{1e-38, 1e-37}, {1e39, 1e40}, {1e-8, 1e-6}, {0.0, 0.0}}) {
    TensorCheck& tensor = results.emplace_back(passing("x")).tensors[0];
    tensor.error = error;
    tensor.limit = limit;
  }
  const std::string page = html_page(record_of("a", results).record);
  const Reals x = numbers_after(page, " cx=\"");
  const double line = numbers_after(page, "\"limit\" x1=\"").at(0);
  ASSERT_EQ(x.size(), 4);
  const double decade = line - x[0];
  EXPECT_GT(decade, 50);
  EXPECT_EQ(x[1], x[0]);
  EXPECT_NEAR(x[2], line - 2 * decade, 0.5);
  EXPECT_NEAR(x[3], line - 3 * decade, 0.5);
}

TEST(Html, DrawsEveryWrongCaseBeyondTheLimitAndInsideThePlot) {
  std::vector<Result> results;
  for (const double error : {0.0, 2e-6, 1e300, double{INFINITY}, double{NAN}}) {
    results.emplace_back(failing("x")).tensors[0].error = error;
  }
  const std::string page = html_page(record_of("a", results).record);
  const double line = numbers_after(page, "\"limit\" x1=\"").at(0);
  EXPECT_THAT(
      numbers_after(page, " cx=\""),
      testing::AllOf(testing::SizeIs(5), testing::Each(testing::AllOf(testing::Gt(line), testing::Lt(400)))));
}

std::string page_after_saving(const std::optional<WrongMap>& map) {
  Record record = record_of("a", {failing("x")}).record;
  record.results[0].tensors[0].map = map;
  const TempFolder folder;
  const std::string text = json_text(record_json(record));
  EXPECT_EQ(has_text(text, "\"map\""), map.has_value());
  return html_page(read_record(folder.write("record.json", text)));
}

TEST(Html, MapsAWrongTensorIfItsRecordHasAMap) {
  const std::string page = page_after_saving(WrongMap{{2, 1, 3}, 2, {".. ", ".##"}, {1, 0, 1}, {1, 0, 2}});
  EXPECT_THAT(page, HasSubstr(R"(class="bad" d="M1,1h.9v.9h-.9zM2,1h.9v.9h-.9z")"));
  EXPECT_THAT(page, HasSubstr("within [1, 0, 1:3]. Of its shape, [2, 1] runs down and [3] across. Hollow"));
  EXPECT_THAT(page_after_saving(std::nullopt), Not(HasSubstr("Where y is wrong")));
}

TEST(Html, ADamagedMapStaysSmallAndAddsNoMarkup) {
  Strings cells(1000, std::string(1000, '#'));
  cells[0] = "<blink>";
  const std::string page = page_after_saving(WrongMap{{4}, 99, cells, {}, {INT64_MAX, -1}});
  EXPECT_THAT(page, testing::AllOf(HasSubstr("viewBox=\"0 0 32 16\""), Not(HasSubstr("<blink"))));
}

}  // namespace
}  // namespace dnnrepro::test
