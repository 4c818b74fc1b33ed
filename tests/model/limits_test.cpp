// Both sides of each limit on a case file.
#include <numeric>

#include "model/case/yaml.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

std::string list_up_to(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return value_text(numbers);
}

TEST(Limits, FileSize) {
  const TempFolder folder;
  const std::string largest = kSum + std::string(kMaxCaseFileBytes - kSum.size(), '#');
  EXPECT_EQ(load_path(folder.write("a.yaml", largest)).size(), 1U);
  EXPECT_THAT(refusal_of([&] { load_path(folder.write("a.yaml", largest + "#")); }),
              HasSubstr("larger than the limit of 1.0 MiB"));
}

TEST(Limits, Nesting) {
  EXPECT_EQ(parse_yaml(repeated("[", kMaxNesting) + repeated("]", kMaxNesting)).size(), 1U);
  for (const std::string& text :
       {repeated("[", kMaxNesting + 1) + repeated("]", kMaxNesting + 1), repeated("[", 500'000),
        repeated("{a: ", 100'000), repeated("- ", 100'000), repeated("[']',", 2000)}) {
    EXPECT_EQ(refusal_of_text(text), "a.yaml:1: nested more than 32 deep") << text.substr(0, 10);
  }
}

TEST(Limits, AliasesThatMultiply) {
  std::string text = "a0: &a0 [1, 1]\n";
  for (int level = 1; level < 60; ++level)
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(refusal_of_text(text), HasSubstr("more than 1,000,000 values"));
}

TEST(Limits, ALongTextCountsAsManyValues) {
  const std::string text =
      fmt::format("- &a {{note: {}}}\n{}", std::string(64'000, 'x'), repeated("- *a\n", 2000));
  EXPECT_THAT(refusal_of_text(text), HasSubstr("more than 1,000,000 values"));
}

TEST(Limits, Matrix) {
  const auto matrix = [](int64_t seeds) {
    return fmt::format("{}matrix: {{alpha: {}, seed: {}}}\n", kSum, list_up_to(100), list_up_to(seeds));
  };
  EXPECT_EQ(std::ssize(load_text(matrix(100))), kMaxCasesPerFile);
  EXPECT_EQ(refusal_of_text(matrix(101)), "a.yaml:4: matrix: seed: expands to more than 10,000 cases");
  EXPECT_THAT(refusal_of_text(matrix(60) + "---\n" + matrix(60)), HasSubstr("a.yaml:6: the file expands"));
}

TEST(Limits, AMatrixMultipliesTheValuesBesideIt) {
  const std::string text =
      fmt::format("{0}data: {{x: {{cycle: {1}}}}}\nmatrix: {{seed: {1}}}", kSum, list_up_to(1001));
  EXPECT_THAT(refusal_of_text(text), HasSubstr("1,000,000 values"));
}

TEST(Limits, Tensors) {
  const std::string deep =
      "{op: rnn, cell: gru, time: 1, batch: 1, input_size: 1, hidden_size: 1, layers: 256, ";
  EXPECT_EQ(load_text(deep + "matrix: {seed: [1, 2]}}").size(), 2U);
  EXPECT_EQ(refusal_of_text(deep + "matrix: {seed: " + list_up_to(10'000) + "}}"),
            "a.yaml:1: the file's cases have more than 200,000 tensors");
}

TEST(Limits, Keys) {
  EXPECT_EQ(refusal_of_text("{" + repeated("a,", 5000) + "}"), "a.yaml:1: more than 4,000 keys");
  EXPECT_EQ(refusal_of_text(kSum + std::string(201, 'k') + ": 1"), "a.yaml:4: a key must be a plain word");
}

TEST(Limits, Errors) {
  const Strings lines = split(refusal_of_text(repeated("- {op: x}\n", 500)), '\n');
  ASSERT_EQ(lines.size(), kMaxErrorsPerFile + 1);
  EXPECT_EQ(lines.back(), "a.yaml:21: too many errors; the rest was not read");
}

TEST(Limits, HugeSizesCostNothingToRead) {
  const std::string rnn = "op: rnn\ncell: gru\ninput_size: 1\nhidden_size: 1\nlengths: 1\n";
  for (const char* sizes : {"time: 2e9\nbatch: 2\n", "time: 2\nbatch: 2e9\n"}) {
    EXPECT_EQ(load_one(rnn + sizes).integers("lengths"), Ints{1});
    EXPECT_THAT(refusal_of_text(rnn + sizes + "layout: packed"),
                HasSubstr("a.yaml:8: layout: packed lengths"));
  }
  EXPECT_EQ(load_one("{op: ctc, time: 2, batch: 2e9, classes: 3, label_lengths: 1}").integer("batch"),
            2'000'000'000);
}

}  // namespace
}  // namespace dnnrepro::test
