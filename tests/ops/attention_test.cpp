#include <gmock/gmock.h>

#include "ops/helpers.hpp"
#include "results/check/compare.hpp"

namespace dnnrepro::test {
namespace {

std::string attention_with(const std::string& keys) {
  return "{op: attention, batch: 2, heads: 2, q_len: 48, kv_len: 48, head_size: 8, " + keys + "}";
}

// A backward kernel starts from y and stats as they were stored, so the gradients are computed again.
Checked as_a_kernel_would(const std::string& keys) {
  Checked checked(attention_with(keys));
  checked.compute_from(Tensors(checked.tensors));
  return checked;
}

// The verdict on a kernel that drew this mask, and computed everything else rightly from it.
Verdict verdict_with_mask(const std::string& keys, const std::function<double(int64_t index)>& draw) {
  Checked checked(attention_with(keys));
  const Tensor kept = checked.tensors.at("kept");
  for (int64_t i = 0; i < kept.count(); ++i) kept.set(i, draw(i));
  // Once for y, and again for the gradients.
  for (int round = 0; round < 2; ++round) checked.compute_from(Tensors(checked.tensors));
  checked.tensors.insert_or_assign("kept", kept);
  return checked.verdict();
}

double kept_at_rate(double dropout, int64_t index) { return random_fraction(7, index) < dropout ? 0 : 1; }

TEST(AttentionDropout, AnyMaskPassesAtTheRightRateAlone) {
  for (const double rate : {0.0, 0.125, 0.25, 0.375, 0.75}) {
    EXPECT_EQ(verdict_with_mask("dropout: 0.25", [&](int64_t i) { return kept_at_rate(rate, i); }),
              rate == 0.25 ? Verdict::pass : Verdict::wrong)
        << rate;
  }
}

TEST(AttentionDropout, AMaskHoldsOnlyZerosAndOnes) {
  EXPECT_EQ(
      verdict_with_mask("dropout: 0.25", [](int64_t i) { return i == 9 ? 0.5 : kept_at_rate(0.25, i); }),
      Verdict::wrong);
}

TEST(AttentionDropout, AHalfWrittenMaskIsWrongOnlyWhereItIsNotWritten) {
  Checked checked = as_a_kernel_would("dropout: 0.5, pass: forward");
  const Tensor kept = checked.tensors.at("kept");
  for (int64_t i = 0; i < kept.count() / 2; ++i) kept.set(i, NAN);
  const Reference reference = op_of(checked.c).reference(checked.c, checked.tensors, nullptr);
  const auto expected = std::ranges::find(reference, "kept", &Expected::name);
  EXPECT_EQ(compare_output(*expected, checked.tensors, 0).wrong, kept.count() / 2);
}

TEST(AttentionContract, PromisesNothingForASampleWithQueriesAndNoKeys) {
  const auto misuse_of = [](const std::string& keys) {
    const Case c = parse_cases(attention_with(keys), all_ops()).at(0);
    return op_of(c).misuse(c);
  };
  EXPECT_THAT(misuse_of("kv_lengths: [5, 0]").outputs, testing::Contains("y"));
  EXPECT_THAT(misuse_of("q_lengths: [5, 0]").outputs, testing::ElementsAre("dk", "dv"));
  EXPECT_FALSE(misuse_of("kv_lengths: [5, 0], q_lengths: [5, 0]"));
}

TEST(AttentionDropout, HiddenScoresNeedNoDraws) {
  const auto below_diagonal = [](int64_t i) { return i % 48 <= i / 48 % 48 ? kept_at_rate(0.25, i) : NAN; };
  EXPECT_EQ(verdict_with_mask("dropout: 0.25, mask: causal", below_diagonal), Verdict::pass);
}

TEST(AttentionDropout, OneDrawThatWasNotAppliedIsCaught) {
  for (const std::string dtype : {"f16", "bf16"}) {
    const Checked checked = as_a_kernel_would("dropout: 0.25, dtype: " + dtype);
    EXPECT_EQ(checked.verdict(), Verdict::pass);
    EXPECT_EQ(checked.verdict_with("kept", [](double draw) { return 1 - draw; }), Verdict::wrong);
  }
}

// Equal scores give each key the weight 1/48, so y counts the keys that were kept.
TEST(AttentionDropout, ScalesWhatItKeeps) {
  const Checked checked(
      attention_with("dropout: 0.25, dtype: f64, data: {q: {constant: 0}, v: {constant: 1}}"));
  double kept = 0;
  for (int64_t key = 0; key < 48; ++key) kept += checked.tensors.at("kept").at(key);
  EXPECT_LT(kept, 48);
  EXPECT_NEAR(checked.tensors.at("y").at(0), kept / 48 / 0.75, 1e-12);
}

TEST(AttentionCheck, CatchesASmallErrorInEachOutput) {
  for (const char* output : {"y", "stats", "dq", "dk", "dv", "dbias"}) {
    const Checked checked = as_a_kernel_would("dtype: f16, bias: [1, 2, 48, 48], bias_gradient: true");
    EXPECT_EQ(checked.verdict(), Verdict::pass);
    Reals values = checked.tensors.at(output).values();
    for (double& value : values) value *= 1.01;
    checked.tensors.at(output).write(0, values);
    // A run goes on to exact data, where such a factor is `wrong`.
    EXPECT_THAT(checked.verdict(), testing::AnyOf(Verdict::wrong, Verdict::imprecise)) << output;
  }
}

TEST(AttentionCase, IsRefusedWithTheKeyAtFault) {
  for (const auto& [keys, text] : std::vector<std::pair<std::string, std::string>>{
           {"kv_heads: 3", "kv_heads: 3 must divide the 2 heads"},
           {"bias: [1, 1, 48, 47]", "does not broadcast to the scores"},
           {"bias_gradient: true", "bias_gradient: needs a bias"},

           {"q_lengths: [49, 1]", "q_lengths"},
           {"layout: {w: bshd}", "layout: 'w' is not a tensor"},
           {"layout: [1, 2, 3]", "layout: strides are four numbers"},
           {"layout: {y: [0, 0, 8, 1]}", "two elements of y share memory"},
           {"ragged: true, layout: [768, 384, 8, 1]", "a ragged q needs"},
           {"knobs: {tile_size: 4}", "knobs: belong to one engine"}}) {
    const std::string yaml = attention_with(keys);
    EXPECT_THAT([&] { forms_of(yaml); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(text)));
  }
}

}  // namespace
}  // namespace dnnrepro::test
