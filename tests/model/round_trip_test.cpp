// Whatever is printed loads again as the same case.
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "model/case/read_case.hpp"
#include "model/loading.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

std::string random_text(Random& random) {
  static const Strings pieces{"a",  "null", "No", " ",  ": ", " #",  "\n",  "\r",   "\t",      "'",
                              "\"", "\\",   "é",  "狼", "-",  "---", "[",   "}",    ",",       "&",
                              "*",  "!",    "|",  "%",  "~",  "1",   "```", "\x1b", "\xc2\xa0"};
  std::string text;
  for (int64_t count = random.between(0, 5); count > 0; --count) text += random.pick(pieces);
  return text;
}

// From the declaration alone, so that a new parameter is covered at once.
Value random_value(const Case& c, const Param& param, Random& random) {
  const auto integer = [&] {
    return static_cast<int64_t>(
        std::clamp(static_cast<double>(random.between(-1, 6)), param.low, param.high));
  };
  const auto real = [&] {
    return std::clamp(std::ldexp(random.fraction() - 0.2, static_cast<int>(random.between(-40, 8))),
                      param.low, param.high);
  };
  const auto list = [&](const auto& draw) {
    const size_t wanted = param.count_from.empty() ? random.between(1, 4) : c.integer(param.count_from);
    std::vector<decltype(draw())> items(std::clamp(wanted, param.shortest, param.longest));
    std::generate(items.begin(), items.end(), draw);
    return items;
  };
  switch (param.type) {
    case Param::Type::boolean:
      return random.chance(0.5);
    case Param::Type::integer:
      return integer();
    case Param::Type::real:
      return real();
    case Param::Type::word:
      return random.pick(param.choices);
    case Param::Type::integers:
      return list(integer);
    case Param::Type::reals:
      return list(real);
    default:
      return list([&] { return random.pick(param.choices); });
  }
}

Data random_data(Random& random) {
  const double number = random.pick(Reals{0.1, -0.0, 1e300, 5e-324, NAN, -INFINITY});
  return random.pick(std::vector<Data>{{Data::Kind::constant, {number}},
                                       {Data::Kind::cycle, {1, number}},
                                       {Data::Kind::normal, {random.fraction(), 3}},
                                       Data::uniform(-2, random.fraction())});
}

// Nothing if the draws make no sense together.
std::optional<Case> random_case(const Schema* schema, Random& random) {
  Case c{schema};
  for (const Param& param : schema->params()) {
    if (param.type == Param::Type::tree) continue;
    if (param.required() || random.chance(0.3)) c.params[param.name] = random_value(c, param, random);
  }
  op_of(c).redraw(c, random);
  if (random.chance(0.5)) c.data["x"] = random_data(random);
  if (random.chance(0.3)) c.offsets["x"] = random.between(0, 3);
  c.id = random.pick(Strings{"a/b:c=1,d=2", "null", "12", "é#'\""});
  c.tags = random.pick(std::vector<Strings>{{}, {"report"}, {"no", "a,b", "1"}});
  for (std::string* text : {&c.title, &c.note, &c.source}) *text = random_text(random);
  if (random.chance(0.2)) c.expect = "BAD_PARAM";
  if (random.chance(0.3))
    c.known = Known{"error",
                    c.schema->find_param("shape") != nullptr ? Strings{"x"} : Strings(),
                    random_text(random),
                    "EXECUTION_FAILED",
                    {"9.14.0"},
                    Version{9, 19, 0}};
  if (refusal_of([&] { normalise(c); }) != "accepted") return std::nullopt;
  return c;
}

void expect_round_trip(const Case& c) {
  SCOPED_TRACE(case_yaml(c));
  for (const Defaults defaults : {Defaults::omit, Defaults::fill}) {
    const Case again = load_one(case_yaml(c, defaults));
    EXPECT_EQ(again.params, c.params);
    EXPECT_EQ(fingerprint(again), fingerprint(c));
    EXPECT_EQ((Strings{again.id, again.title, again.note, again.source, again.shows, again.expect}),
              (Strings{c.id, c.title, c.note, c.source, c.shows, c.expect}));
    EXPECT_EQ(again.tags, c.tags);
    EXPECT_TRUE(again.known == c.known);
  }
  EXPECT_EQ(fingerprint(load_one(inline_form(c))), fingerprint(c));
  EXPECT_EQ(fingerprint(case_from_json(Json::parse(json_text(case_json(c))), all_ops())), fingerprint(c));
}

TEST(RoundTrip, RandomCasesOfEveryOp) {
  for (const Schema* schema : all_ops()) {
    int valid = 0;
    for (int seed = 0; seed < 5000 && valid < 100 && !HasFailure(); ++seed) {
      Random random(seed);
      if (const auto c = random_case(schema, random)) {
        expect_round_trip(*c);
        ++valid;
      }
    }
    ASSERT_EQ(valid, 100) << schema->name();
  }
}

TEST(RoundTrip, TheCorpus) {
  for (const Case& c : load_path(source_folder() / "cases")) expect_round_trip(c);
}

TEST(RoundTrip, TheDeepestRnn) {
  expect_round_trip(
      load_one("{op: rnn, cell: lstm, time: 1, batch: 1, input_size: 1, hidden_size: 2, projection: 1, "
               "layers: 256, bidirectional: true}"));
}

TEST(RoundTrip, IdsMadeFromAMatrix) {
  const std::string cycle = repeated("1, ", 150);
  const auto cases = load_text(fmt::format(
      "{}matrix: {{data: [{{x: {{cycle: [{}2]}}}}, {{x: {{cycle: [{}3]}}}}, {{x: {{constant: ' 1 '}}}}]}}",
      kSum, cycle, cycle));
  ASSERT_EQ(cases.size(), 3U);
  for (const Case& c : cases) expect_round_trip(c);
}

}  // namespace
}  // namespace dnnrepro::test
