// Forms of a graph whose memory does not hold what it seems to: packed bits, cumulative lengths, ragged
// tables.
#include <gmock/gmock.h>

#include "ops/helpers.hpp"

namespace dnnrepro::test {
namespace {

TEST(PackedBits, AnInputIsReadFromTheLowestBitUpInTheOrderOfMemory) {
  const Checked checked(
      "{op: graph, tensors: {x: [1, 2, 5], mask: {shape: [1, 2, 5], layout: nhwc, dtype: bool}}, "
      "nodes: [{op: mul, a: x, b: mask, out: y}], data: {x: {constant: 1}, mask: {values: [-121, 1]}}}");
  // The bytes are 10000111 and 00000001, and the channels take turns.
  EXPECT_EQ(checked.tensors.at("y").values(), (Reals{1, 1, 0, 0, 1, 1, 0, 0, 1, 0}));
}

TEST(PackedBits, AnOutputMayDifferOnlyWhereRoundingCouldTipIt) {
  const Checked checked(
      "{op: graph, tensors: {x: [1, 1, 5]}, nodes: [{op: mul, a: x, b: 0.1, out: t}, {op: cmp_gt, a: t, b: "
      "0.3, out: y}], "
      "data: {x: {values: [9, 1, 3, 8, 0]}}}");
  EXPECT_EQ(static_cast<int>(checked.tensors.at("y").at(0)) & ~0b100, 0b1001);
  for (int bit = 0; bit < 7; ++bit) {
    const auto flip = [&](double byte) { return static_cast<int>(byte) ^ 1 << bit; };
    EXPECT_EQ(checked.verdict_with("y", flip), bit == 2 || bit > 4 ? Verdict::pass : Verdict::wrong) << bit;
  }
}

TEST(BatchNormInInference, UsesTheStatisticsThatItIsGiven) {
  const Checked checked(
      "{op: graph, tensors: {x: [2, 2, 1], g: [1, 2, 1], b: [1, 2, 1], m: [1, 2, 1], s: [1, 2, 1]}, nodes: "
      "[{op: norm, "
      "mode: batch, phase: inference, x: x, scale: g, bias: b, given_mean: m, given_inv_std: s, out: y}], "
      "data: {x: "
      "{values: [1, 2, 3, 4]}, g: {values: [2, -1]}, b: {values: [0, 10]}, m: {values: [5, 1]}, s: {values: "
      "[0.5, 3]}}}");
  EXPECT_EQ(checked.tensors.at("y").values(), (Reals{-4, 7, -2, 1}));
  EXPECT_EQ(checked.verdict_with("y", [](double y) { return y * 1.001; }), Verdict::wrong);
}

// Equal scores make each y the mean of the values that its query sees.
TEST(CumulativeLengths, LimitEachSampleAndPlaceItsMemory) {
  const Checked checked(
      "{op: graph, tensors: {queries: {shape: [3, 1, 1, 1], values: [0, 1, 3]}, keys: {shape: [3, 1, 1, 1], "
      "values: [0, 2, 5]}, "
      "q: [2, 1, 2, 2], k: [2, 1, 3, 2], v: {shape: [2, 1, 3, 2], offsets: keys, offset_multiplier: 2}}, "
      "nodes: ["
      "{op: scores, q: q, k: k, out: s}, {op: band_mask, x: s, fill: -.inf, q_starts: queries, kv_starts: "
      "keys, out: m}, "
      "{op: attention, q: q, k: k, v: v, q_starts: queries, kv_starts: keys, scores: m, out: y}], "
      "data: {q: {constant: 0}, v: {values: [1, 0, 3, 0, 99, 99, 10, 0, 20, 0, 60, 0]}}}");
  EXPECT_EQ(checked.tensors.at("v").layout().extent(), 10);
  const Tensor& y = checked.tensors.at("y");
  EXPECT_EQ((Reals{y.at(0), y.at(4), y.at(6)}), (Reals{2, 15, 30}));
  EXPECT_EQ(checked.verdict_with("y", [](double mean) { return mean + 0.1; }), Verdict::wrong);
}

TEST(CumulativeLengths, MustFitTheirAxis) {
  EXPECT_THAT(
      [] {
        forms_of(
            "{op: graph, tensors: {q: [1, 1, 2, 2], n: {shape: [2, 1, 1, 1], values: [0, 3]}}, "
            "nodes: [{op: attention, q: q, k: q, v: q, kv_starts: n, out: y}]}");
      },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("rise by 0 to 2 each")));
}

}  // namespace
}  // namespace dnnrepro::test
