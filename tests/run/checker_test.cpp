#include <gtest/gtest.h>

#include <cmath>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "results/check/compare.hpp"
#include "results/check/outputs.hpp"
#include "results/check/sample.hpp"
#include "results/check/verdict.hpp"
#include "support/checked.hpp"

namespace dnnrepro::test {
namespace {

TensorCheck check_of(const Reals& got, const Reals& expected, double noise, DType type = DType::f32) {
  const Tensor y(type, Layout({std::ssize(got)}));
  y.write(0, got);
  return compare_output(Expected::stored("y", expected, {noise}), {{"y", y}}, 0);
}

// By the tight limit.
bool is_accepted(Verdict verdict) { return verdict != Verdict::wrong && verdict != Verdict::imprecise; }

bool accepts(const std::string& yaml, const std::string& name, const std::function<double(double)>& change,
             const Readbacks& readbacks = {}) {
  return is_accepted(Checked(yaml, readbacks).verdict_with(name, change));
}

// Where `accepts` changes the first element alone.
bool accepts_throughout(const std::string& yaml, const std::string& name,
                        const std::function<double(double)>& change, const Readbacks& readbacks = {}) {
  const Checked checked(yaml, readbacks);
  Reals values = checked.tensors.at(name).values();
  std::ranges::transform(values, values.begin(), change);
  checked.tensors.at(name).write(0, values);
  return is_accepted(checked.verdict());
}

bool accepts_tf32_operands(const std::string& yaml) {
  Checked checked(yaml);
  const Tensors rounded = generate_inputs(checked.c);
  for (const auto& [name, tensor] : rounded) {
    for (int64_t i = 0; (name == "x" || name.starts_with("weight")) && i < tensor.count(); ++i)
      tensor.set(i, std::bit_cast<float>(
                        (std::bit_cast<uint32_t>(static_cast<float>(tensor.at(i))) + 0x1000) & ~0x1fffU));
  }
  checked.compute_from(rounded);
  return checked.verdict() == Verdict::pass;
}

std::function<double(double)> off_by(double error) {
  return [error](double value) { return value + error; };
}

TEST(Checker, OneElementMayErrByEightFloors) {
  EXPECT_TRUE(check_of({1.0079}, {1}, 1e-3).ok());
  EXPECT_EQ(check_of({1.0081}, {1}, 1e-3).problem, "value");
}

TEST(Checker, ErrorsThatEachPassMayStillBeTooManyTogether) {
  EXPECT_TRUE(check_of(Reals(4000, 1.002), Reals(4000, 1), 1e-3).ok());
  EXPECT_EQ(check_of(Reals(4000, 1.004), Reals(4000, 1), 1e-3).problem, "spread");
}

TEST(Checker, NonFiniteValuesMatchByPositionAndSign) {
  EXPECT_TRUE(check_of({NAN, INFINITY}, {NAN, INFINITY}, 0).ok());
  EXPECT_FALSE(check_of({INFINITY, NAN}, {NAN, INFINITY}, 0).ok());
  EXPECT_FALSE(check_of({-INFINITY}, {INFINITY}, 0).ok());
  EXPECT_FALSE(check_of({1}, {NAN}, 0).ok());
  EXPECT_TRUE(check_of({INFINITY}, {1e5}, 0, DType::f16).ok());
}

TEST(Checker, AnExactOutputMayNotErrAtAll) {
  EXPECT_FALSE(check_of({1 + 0x1p-23}, {1}, Expected::kExact).ok());
}

// The check of a tensor that should be all ones, and is 2 wherever `is_wrong` says.
TensorCheck check_with_wrong(const Ints& shape, const std::function<bool(const Ints&)>& is_wrong,
                             double operations_per_element = 1) {
  const Tensor y(DType::f32, Layout(shape));
  for (int64_t i = 0; i < y.count(); ++i) y.set(i, is_wrong(coordinates_of(i, shape)) ? 2 : 1);
  Expected expected = Expected::stored("y", Reals(y.count(), 1), {1e-3});
  expected.operations_per_element = operations_per_element;
  return compare_output(expected, {{"y", y}}, 0);
}

TEST(WrongMap, ShowsEachElementOfASmallTensor) {
  EXPECT_FALSE(check_with_wrong({3, 4}, [](const Ints&) { return false; }).map);
  const WrongMap map = check_with_wrong({3, 4}, [](const Ints& at) { return at[1] > at[0] + 1; }).map.value();
  EXPECT_EQ(map.cells, (Strings{"..##", "...#", "...."}));
  EXPECT_EQ(map.lowest, (Ints{0, 2}));
  EXPECT_EQ(map.highest, (Ints{1, 3}));
  EXPECT_EQ(check_of({1, NAN, 1}, {1, 1, 1}, 1e-3).map.value().cells, Strings{".#."});
}

TEST(WrongMap, JoinsWhatEachThreadFoundInALargeTensor) {
  const WrongMap map = check_with_wrong({4, 128, 32, 32}, [](const Ints& at) {
                         return at[0] % 3 == 0 && at[2] == 31 && at[3] >= 5;
                       }).map.value();
  EXPECT_EQ(map.row_axes, 2);
  Strings cells(16, std::string(32, '.'));
  for (const int row : {0, 1, 2, 3, 12, 13, 14, 15}) cells[row].back() = '#';
  EXPECT_EQ(map.cells, cells);
  EXPECT_EQ(map.lowest, (Ints{0, 0, 31, 5}));
  EXPECT_EQ(map.highest, (Ints{3, 127, 31, 31}));
}

TEST(WrongMap, DoesNotCallRightWhatTheSampleMissed) {
  const TensorCheck check = check_with_wrong(
      {512, 512}, [](const Ints&) { return true; }, 1e12);
  ASSERT_TRUE(check.sampled);
  const std::string cells = join(check.map.value().cells, "");
  EXPECT_TRUE(has_text(cells, "#") && has_text(cells, " ") && !has_text(cells, ".")) << cells;
}

TEST(Checker, ASampleHoldsTheEndsAndBothSidesOfEachBoundary) {
  const Layout layout({3, int64_t{1} << 31});
  const Ints sample = sample_indices(layout, 2, 1000, 7);
  for (const int64_t edge : {int64_t{1} << 30, int64_t{1} << 31, int64_t{1} << 32})
    EXPECT_TRUE(contains(sample, edge - 1) && contains(sample, edge)) << edge;
  EXPECT_TRUE(contains(sample, 0) && contains(sample, layout.count() - 1));
  EXPECT_EQ(sample, sample_indices(layout, 2, 1000, 7));
  EXPECT_NE(sample, sample_indices(layout, 2, 1000, 8));
}

TEST(Checker, ASampledOutputIsStillScannedWhole) {
  const Tensor y(DType::f32, Layout({1 << 20}));
  Expected zeros = Expected::stored("y", Reals(y.count()), {0.0});
  zeros.operations_per_element = 1e7;
  const TensorCheck clean = compare_output(zeros, {{"y", y}}, 0);
  EXPECT_TRUE(clean.ok() && clean.sampled);
  EXPECT_LT(clean.checked, y.count() / 10);
  y.set(654321, NAN);
  EXPECT_EQ(compare_output(zeros, {{"y", y}}, 0).worst.at(0).index, 654321);
}

// On an H200 the product rounds to minus its bias, so y is 0, and the gradient still passes.
TEST(Limits, AReluWhoseBiasCancelsItsProductMayTakeEitherSlope) {
  const Checked checked(
      "{op: rnn, cell: relu, time: 1, batch: 8056, input_size: 1, hidden_size: 3, bias: recurrent, dtype: "
      "f16, "
      "seed: 979, data: {x: {normal: [0, 1e-20]}}}");
  for (const char* name : {"y", "hy"}) checked.tensors.at(name).set(3 * 8055 + 2, 0);
  EXPECT_EQ(checked.verdict(), Verdict::pass);
  checked.tensors.at("dx").set(8054, checked.tensors.at("dx").at(8054) + 0.04);
  EXPECT_EQ(checked.verdict(), Verdict::wrong);
}

TEST(Limits, AnInfiniteWeightNeedNotMeetAStateThatIsLeftOut) {
  const std::string network =
      "op: rnn, cell: gru, time: 1, batch: 1, input_size: 1, hidden_size: 1, dtype: f16, pass: forward, "
      "data: {weight_hh_l0: {constant: 1e18}";
  const auto finite = [](double) { return -0.2; };
  EXPECT_TRUE(accepts("{" + network + "}, omit: [hx]}", "y", finite));
  EXPECT_FALSE(accepts("{" + network + ", hx: {constant: 0}}}", "y", finite));
}

// Each error on the left was measured on an H200, from a kernel that is right.
TEST(Limits, AllowWhatRightKernelsDoAndNotMuchMore) {
  const std::string long_feature = "{op: batchnorm, shape: [2100000, 1], pass: forward}";
  EXPECT_TRUE(accepts(long_feature, "saved_inv_std", off_by(9e-6)));
  EXPECT_FALSE(accepts(long_feature, "saved_inv_std", off_by(9e-5)));
  const std::string fixed_point =
      "op: batchnorm, shape: [9558, 2, 3], pass: forward, data: {x: {normal: [0, 1e-4]}}";
  EXPECT_TRUE(accepts("{" + fixed_point + ", mode: persistent}", "saved_mean", off_by(2.4e-7)));
  EXPECT_FALSE(accepts("{" + fixed_point + "}", "saved_mean", off_by(2.4e-7)));
  const Checked many_blocks("{op: batchnorm, shape: [16, 1, 65534], mode: persistent, pass: forward}");
  EXPECT_EQ(many_blocks.verdict_with("saved_mean", off_by(3e-6)), Verdict::imprecise);
  const std::string nhwc =
      "op: batchnorm, shape: [18605, 2, 3], layout: nhwc, mode: persistent, pass: forward";
  EXPECT_TRUE(accepts("{" + nhwc + ", api: plain}", "saved_mean", off_by(7.5e-8)));
  EXPECT_FALSE(accepts("{" + nhwc + "}", "saved_mean", off_by(7.5e-8)));
  const std::string conv = "{op: conv, shape: [4, 2, 20, 20], filters: 2, kernel: 3, padding: 1}";
  EXPECT_EQ(Checked(conv).verdict_with("dweight", off_by(9e-4)), Verdict::imprecise);

  const Checked few_channels(
      "{op: conv, shape: [18, 2, 2, 18], filters: 7, kernel: 1, layout: nhwc, dtype: f16}");
  const Tensor& dweight = few_channels.tensors.at("dweight");
  const Reals right = dweight.values();
  const auto small =
      std::ranges::find_if(right, [](double value) { return std::abs(value - 0.5535) < 1e-3; });
  ASSERT_NE(small, right.end());
  for (const auto& [error, verdict] :
       {std::pair(8e-3, Verdict::imprecise), std::pair(10.0, Verdict::wrong)}) {
    dweight.set(small - right.begin(), *small + error);
    EXPECT_EQ(few_channels.verdict(), verdict);
  }

  const std::string long_sum = "{op: conv, shape: [1, 1, 1200, 2048], filters: 1, kernel: 1, only: dweight}";
  const Readbacks tensor_cores{{"dweight.notes", {0}}};
  EXPECT_TRUE(accepts(long_sum, "dweight", off_by(25), tensor_cores));
  EXPECT_FALSE(accepts(long_sum, "dweight", off_by(25)));

  const auto one_unit = [](int inputs) {
    return fmt::format(
        "{{op: rnn, cell: tanh, time: 2, batch: 129, input_size: {}, hidden_size: 1, bidirectional: true, "
        "dtype: f64, seed: 987}}",
        inputs);
  };
  EXPECT_TRUE(accepts(one_unit(23), "dweight_hh_l0_reverse", off_by(5.3e-15)));
  EXPECT_TRUE(accepts(one_unit(2), "dbias_ih_l0", off_by(1.6e-14)));
  EXPECT_FALSE(accepts(one_unit(2), "dbias_ih_l0", off_by(1e-12)));

  // The right value is that of the network with its x and weights rounded to TF32.
  const std::string saturated =
      "{op: rnn, cell: gru, time: 3, batch: 9, input_size: 20, hidden_size: 16, layers: 2, seed: 211, data: "
      "{x: {normal: [100, 0.1]}}}";
  EXPECT_TRUE(accepts_tf32_operands(saturated));
}

// On an H200, such engines gave infinities for a dy of 1e18, as their note allows.
TEST(Limits, AnEngineThatNarrowsItsInputsHasTheRangeOfF16) {
  const auto verdict = [](const std::string& op, double scale, bool narrows, double factor) {
    const Ints notes = narrows ? Ints{0, 1} : Ints{0};
    const Checked checked(fmt::format("{{{}, data: {{x: {{normal: [0, {}]}}}}}}", op, scale),
                          {{"y.notes", notes}, {"graph.notes", notes}});
    return checked.verdict_with("y", [&](double value) { return value * factor; });
  };
  for (const char* op :
       {"op: conv, shape: [2, 8, 5], filters: 4, kernel: 1, only: y",
        "op: graph, tensors: {x: [1, 8, 8], w: [1, 8, 8]}, nodes: [{op: matmul, a: x, b: w, out: y}]"}) {
    EXPECT_EQ(verdict(op, 1e18, true, INFINITY), Verdict::inconclusive) << op;
    EXPECT_EQ(verdict(op, 1e18, false, INFINITY), Verdict::wrong) << op;
    EXPECT_EQ(verdict(op, 1e-20, true, 0), Verdict::inconclusive) << op;
    EXPECT_EQ(verdict(op, 1e-20, false, 0), Verdict::wrong) << op;
    EXPECT_FALSE(is_accepted(verdict(op, 1, true, 1.02))) << op;
  }
}

TEST(Limits, ASumThatAnEngineHoldsInF16MayOverflowOrUnderflowThere) {
  const auto conv = [](const std::string& more) {
    return "{op: conv, shape: [4, 16, 20, 20], filters: 16, kernel: 3, " + more + "}";
  };
  const auto to_f16 = [](double value) { return static_cast<double>(Half(value)); };
  for (const char* dy :
       {"{normal: [0, 1e4]}", "{constant: 3e4}", "{normal: [0, 1e-6]}", "{constant: 1e-7}"}) {
    for (const std::string output : {"dx", "dweight"}) {
      const std::string c = conv(fmt::format("only: {}, data: {{dy: {}}}", output, dy));
      EXPECT_TRUE(accepts_throughout(c, output, to_f16, {{output + ".notes", {0, 1}}})) << c;
    }
  }
  EXPECT_FALSE(accepts_throughout(conv("only: dweight, data: {dy: {normal: [0, 1e4]}}"), "dweight", to_f16,
                                  {{"dweight.notes", {0}}}));

  // Engine 20 gave this -35,492 as minus infinity.
  const std::string halves =
      "{op: conv, shape: [2, 1, 15], filters: 9, kernel: 1, only: dweight, dtype: f16, data: {x: {normal: "
      "[0, 1e4]}}}";
  const auto overflows = [](double value) { return std::abs(value + 35492) < 20 ? -INFINITY : value; };
  EXPECT_TRUE(accepts_throughout(halves, "dweight", overflows, {{"dweight.notes", {2}}}));
  EXPECT_FALSE(accepts_throughout(halves, "dweight", overflows));
}

TEST(Limits, DependOnNoEngineNumberOrRelease) {
  for (const Readbacks& readbacks : {Readbacks{{"dweight.engine", {17}}, {"cudnn", {9, 14, 0}}},
                                     Readbacks{{"dweight.engine", {170}}, {"cudnn", {10, 0, 0}}}}) {
    const Checked checked("{op: conv, shape: [4, 2, 20, 20], filters: 2, kernel: 5, only: dweight}",
                          readbacks);
    EXPECT_EQ(checked.verdict_with("dweight", off_by(0)), Verdict::pass);
    EXPECT_EQ(checked.verdict_with("dweight", off_by(0.02)), Verdict::imprecise);
    EXPECT_EQ(checked.verdict_with("dweight", off_by(20)), Verdict::wrong);
  }
}

TEST(Limits, OnlyASequenceWithAGateThatMayFlipGoesUnchecked) {
  const auto network = [](const std::string& x) {
    return "{op: rnn, cell: gru, time: 1, batch: 3, input_size: 2, hidden_size: 4, pass: forward, data: "
           "{weight_ih_l0: {cycle: [1, -1]}, x: {values: [" +
           x + "]}}}";
  };
  EXPECT_TRUE(accepts(network("1e9, 1e9, 1, 2, 3, 4"), "hy", off_by(2)));
  EXPECT_FALSE(accepts(network("1, 2, 1e9, 1e9, 3, 4"), "hy", off_by(2)));
  EXPECT_FALSE(accepts(network("1e9, 2e9, 1, 2, 3, 4"), "hy", off_by(2)));  // huge, but far from the middle
}

TEST(Limits, ARunOfZerosOrOfOneValueDoesNotWidenTheWholeTensor) {
  const auto last_noise = [](const char* yaml, const Reals& first_values) {
    const Checked checked(yaml);
    checked.tensors.at("x").write(0, first_values);
    double value = 0;
    double noise = 0;
    checked.reference().at(0).fill(checked.tensors.at("y").count() - 1, {&value, 1}, {&noise, 1});
    return noise;
  };
  for (const char* yaml :
       {"{op: conv, shape: [2, 64, 16, 16], filters: 4, kernel: 3, pass: forward}",
        "{op: reduce, shape: [4, 4096], axes: [1]}", "{op: batchnorm, shape: [1, 4, 4096], pass: forward}"}) {
    EXPECT_DOUBLE_EQ(last_noise(yaml, Reals(256, 0)), last_noise(yaml, {})) << yaml;
    EXPECT_DOUBLE_EQ(last_noise(yaml, Reals(256, 0.1)), last_noise(yaml, {})) << yaml;
  }
}

TEST(Limits, ARepeatedTermIsNoticedWhereverItLies) {
  Checked checked("{op: batchnorm, shape: [4096, 2], mode: per_activation, pass: forward}");
  float chain = 0;
  for (int64_t row = 0; row < 4096; ++row) {
    checked.tensors.at("x").set(2 * row + 1, 0.1);
    chain += 0.1F;
  }
  const Expected mean = find_expected(checked.reference(), "saved_mean");
  const Tensor saved(DType::f32, Layout({2}));
  saved.write(0, mean.values(2).all());
  saved.set(1, chain / 4096);
  EXPECT_GT(std::abs(chain / 4096 - 0.1), 1e-6);
  EXPECT_TRUE(compare_output(mean, {{"saved_mean", saved}}, 0).ok());
}

TEST(References, LoseNoDigitsToALargeLogit) {
  const Case c = parse_cases(
                     "{op: ctc, time: 1, batch: 1, classes: 2, label_lengths: 1, dtype: f64, data: {x: "
                     "{constant: 1e6}}}",
                     all_ops())
                     .at(0);
  const Tensors inputs = generate_inputs(c);
  EXPECT_DOUBLE_EQ(find_expected(op_of(c).reference(c, inputs, nullptr), "dx").values(2).all()[0], 0.5);
}

TEST(Limits, AnInfiniteWeightMayMeetThePaddingsZeros) {
  const std::string c =
      "{op: conv, shape: [1, 1, 1, 4], filters: 1, kernel: [1, 3], data: {weight: {constant: -.inf}}}";
  EXPECT_TRUE(accepts(c, "dx", [](double) { return NAN; }));
  EXPECT_FALSE(accepts(c, "dx", [](double) { return 0; }));
}

}  // namespace
}  // namespace dnnrepro::test
