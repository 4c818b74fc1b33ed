#include "results/knowledge/measured.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Version v(int minor) { return {9, minor, 0}; }

// The releases are 9.10, 9.20, 9.30 and 9.40.
History history_in(const std::map<std::string, std::string>& rows, bool is_refusal = false) {
  Measurements table;
  for (const int minor : {10, 20, 30, 40}) table.releases.push_back({v(minor), "", ""});
  for (const auto& [id, letters] : rows) {
    for (const char letter : letters) table.cases[id].push_back(Measured{letter});
  }
  return history_of(table, {"op/a"}, is_refusal);
}

TEST(History, TakesACasesVariantsAndNotItsNeighbours) {
  const History history = history_in({{"op/a:x=1", "pWpp"}, {"op/a:x=2", "ppEi"}, {"op/a-b", "WWWW"}});
  EXPECT_THAT(history.shown_by, ElementsAre(v(20), v(30)));
  EXPECT_THAT(history.free_of_it, ElementsAre(v(10), v(40)));
  EXPECT_EQ(history.fixed_in(), v(40));
}

TEST(History, AReleaseThatRefusesOrSkipsACaseIsNotFreeOfItsDefect) {
  const History history = history_in({{"op/a", "rWs."}});
  EXPECT_THAT(history.shown_by, ElementsAre(v(20)));
  EXPECT_THAT(history.free_of_it, ElementsAre());
  EXPECT_EQ(history.fixed_in(), std::nullopt);
  EXPECT_THAT(history_in({{"op/a", "rWp."}}, true).shown_by, ElementsAre(v(10)));
}

TEST(History, AnUnmeasuredReleaseFollowsItsNeighbours) {
  const History history = history_in({{"op/a", "pWpp"}});
  for (const int minor : {15, 20, 25}) EXPECT_TRUE(history.may_affect(v(minor))) << minor;
  for (const int minor : {5, 10, 30, 35, 50}) EXPECT_FALSE(history.may_affect(v(minor))) << minor;
  EXPECT_TRUE(history_in({{"op/a", "pppW"}}).may_affect(v(50)));
  EXPECT_TRUE(history_in({{"op/a", "...."}}).may_affect(v(20)));
}

TEST(Releases, PrintsTheTableWithoutAGpu) {
  const Json table = json_of(run_dnnrepro({"releases", "attention/nan-dq", "--json", "-"}));
  EXPECT_THAT(table["releases"].get<Strings>(), testing::IsSupersetOf({"9.19.0", "9.29.0"}));
  EXPECT_EQ(table["cases"][0]["outcomes"]["9.19.0"], "wrong");
  EXPECT_EQ(table["cases"][0]["outcomes"]["9.29.0"], "pass");
  EXPECT_THAT(run_dnnrepro({"releases"}).out, testing::ContainsRegex("attention/nan-dq .* wrong .* pass\n"));
  const Finished own =
      run_dnnrepro({"releases", "{id: attention/nan-dq, op: reduce, shape: [4], axes: [0]}"});
  EXPECT_EQ(own.status, 2);
  EXPECT_THAT(own.err, HasSubstr("has been measured"));
}

}  // namespace
}  // namespace dnnrepro::test
