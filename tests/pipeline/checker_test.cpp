#include <gtest/gtest.h>

#include <cmath>

#include "case/load.hpp"
#include "check/compare.hpp"
#include "check/sample.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

TensorCheck check_of(const Reals& got, const Reals& expected, double noise, DType type = DType::f32) {
  const Tensor y(type, Layout({std::ssize(got)}));
  y.write(0, got);
  return compare_output(Expected::stored("y", expected, {noise}), {{"y", y}}, 0);
}

// Whether the checker takes the reference's own values of one output, with one element replaced.
bool accepts(const std::string& yaml, const std::string& name, const std::function<double(double)>& change,
             const Facts& facts = {}) {
  const Case c = parse_cases(yaml, all_ops()).at(0);
  const Tensors inputs = generate_inputs(c);
  const Reference reference = op_of(c).reference(c, inputs, &facts);
  const std::vector<TensorSpec> specs = tensors_of(c);
  const Tensor output(find_tensor(specs, name)->type, find_tensor(specs, name)->layout);
  const auto exact = find_expected(reference, name).values(output.count());
  Reals values(exact.all().begin(), exact.all().end());
  values[0] = change(values[0]);
  output.write(0, values);
  return compare_output(find_expected(reference, name), {{name, output}}, 0).ok();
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

// Each error on the left was measured on an H200, from a kernel that is right.
TEST(Limits, AllowWhatRightKernelsDoAndNotMuchMore) {
  const std::string long_feature = "{op: batchnorm, shape: [2100000, 1], pass: forward}";
  EXPECT_TRUE(accepts(long_feature, "saved_inv_std", off_by(9e-6)));
  EXPECT_FALSE(accepts(long_feature, "saved_inv_std", off_by(9e-5)));
  const std::string fixed_point =
      "op: batchnorm, shape: [9558, 2, 3], pass: forward, data: {x: {normal: [0, 1e-4]}}";
  EXPECT_TRUE(accepts("{" + fixed_point + ", mode: persistent}", "saved_mean", off_by(2.4e-7)));
  EXPECT_FALSE(accepts("{" + fixed_point + "}", "saved_mean", off_by(2.4e-7)));
  const std::string conv = "{op: conv, shape: [4, 2, 20, 20], filters: 2, kernel: 3, padding: 1}";
  const Facts winograd{{"dweight.engine", {17}}};
  EXPECT_TRUE(accepts(conv, "dweight", off_by(9e-4), winograd));
  EXPECT_FALSE(accepts(conv, "dweight", off_by(1e-2), winograd));
  EXPECT_FALSE(accepts(conv, "dweight", off_by(2e-3)));
}

TEST(Limits, AGateWithAHugeInputMayFlip) {
  const auto network = [](const std::string& scale) {
    return "{op: rnn, cell: gru, time: 1, batch: 45, input_size: 2, hidden_size: 4, data: {x: {normal: [0, " +
           scale + "]}}}";
  };
  EXPECT_TRUE(accepts(network("1e18"), "hy", off_by(2)));
  EXPECT_FALSE(accepts(network("10"), "hy", off_by(2)));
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
