// What is particular to checking an RNN: dropout's masks, the slope at a corner, and sums kept in parts.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

OnStandIn run_rnn(const std::string& settings, const std::string& parameters) {
  return {settings, {"run", "{op: rnn, " + parameters + "}"}};
}

void expect_full_pass(const std::string& settings, const std::string& parameters) {
  const OnStandIn run = run_rnn(settings, parameters);
  EXPECT_EQ(run.verdicts(), Strings{"pass"}) << parameters << "\n" << run.out;
  EXPECT_THAT(run.json.dump(), Not(HasSubstr("could not check"))) << parameters;
}

const std::string kDropping = "time: 4, batch: 3, input_size: 3, hidden_size: 16, dropout: 0.3, ";

TEST(RnnDropout, IsCheckedInFullForEachCellAndBias) {
  for (const char* cell : {"gru", "lstm", "tanh", "relu"}) {
    for (const char* more : {"layers: 2, bias: input, dtype: f16", "layers: 3, bias: recurrent, dtype: f64",
                             "layers: 5, bias: none, omit: [hx, hy], bidirectional: true, math: fma",
                             "layers: 3, pass: forward, dtype: bf16"})
      expect_full_pass("{}", fmt::format("{}cell: {}, {}", kDropping, cell, more));
  }
}

TEST(RnnDropout, IsCheckedInFullWithEachOption) {
  for (const char* more : {"layers: 3, projection: 9, bidirectional: true", "layers: 3, clip: [-0.5, 0.01]",
                           "layers: 3, clip: [0.2, 0.2]", "layers: 2, clip: [0.25, 2], bias: none",
                           "layers: 3, lengths: [4, 2, 1], layout: packed",
                           "layers: 3, lengths: [1, 4, 3], layout: batch_major"})
    expect_full_pass("{}", kDropping + "cell: lstm, " + more);
  expect_full_pass("{}",
                   "cell: gru, time: 2, batch: 2, input_size: 3, hidden_size: 4, layers: 3, dropout: 1");
  expect_full_pass(fault("one_mask_for_all_steps"),
                   "cell: tanh, time: 900, batch: 1, input_size: 1, hidden_size: 5, layers: 2, dropout: 0.3");
}

TEST(RnnDropout, AFaultInTheGradientsIsCaught) {
  const std::string backward = R"("call": "cudnnRNNBackwardData_v8")";
  for (const std::string& settings :
       {fault("mask_off_by_one", backward), fault("missing_scale", backward), fault("keep_all", backward),
        fault("scale", "", R"("tensor": "dx", "percent": 0.01)"),
        fault("scale", "", R"("tensor": "dweight_ih_l1", "percent": 0.01)")})
    EXPECT_EQ(run_rnn(settings, kDropping + "cell: lstm, layers: 3, math: fma").verdicts(), Strings{"wrong"})
        << settings;
}

TEST(RnnDropout, AMaskInDoubtLeavesThePartialCheckWithItsReason) {
  const std::string usual = kDropping + "cell: gru, layers: 2, pass: forward";
  const std::string tiny = "time: 9, batch: 3, input_size: 1, dropout: 0.5, ";
  for (const auto& [settings, parameters, reason] : std::vector<std::array<std::string, 3>>{
           {fault("keep_all"), usual, "0% dropped after layer 0"},
           {fault("missing_scale"), usual, "does not fit factors"},
           {fault("mask_off_by_one", "", R"("every": 2)"), usual, "two probes found different masks"},
           {fault("nan", "", R"("tensor": "y", "every": 2)"), usual, "neither that of a kept value"},
           {"{}", tiny + "cell: gru, hidden_size: 1, layers: 3", "drops the whole of a step"},
           {"{}", tiny + "cell: gru, hidden_size: 16, layers: 40", "too many runs"},
           {"{}", tiny + "cell: lstm, hidden_size: 8, layers: 3, bias: none, clip: [0.5, 1]",
            "the clip hides it"}}) {
    const OnStandIn run = run_rnn(settings, parameters);
    EXPECT_EQ(run.verdicts(), Strings{"pass"}) << reason;
    EXPECT_THAT(run.json.dump(), HasSubstr(reason));
  }
}

TEST(RnnDropout, AProbeThatDrewAnotherMaskIsOutvoted) {
  expect_full_pass(fault("mask_off_by_one", "", R"("every": 3, "until": 3)"),
                   kDropping + "cell: gru, layers: 2, pass: forward");
}

TEST(RnnDropout, ARunThatDrewAnotherMaskThanTheProbesIsNotWrong) {
  const OnStandIn run = run_rnn(fault("mask_off_by_one", "", R"("until": 1)"),
                                kDropping + "cell: gru, layers: 2, pass: forward");
  EXPECT_EQ(run.verdicts(), Strings{"pass"});
  EXPECT_THAT(run.json.dump(), HasSubstr("mask is not known"));
}

TEST(RnnCorner, EitherSlopeIsRightExactlyAtIt) {
  const std::string bare =
      "cell: relu, time: 1, batch: 1, input_size: 1, hidden_size: 1, bias: none, omit: [hx], ";
  const std::string wide = "time: 3, batch: 64, input_size: 4, hidden_size: 128, bias: none, ";
  for (const std::string& parameters :
       {bare + "layers: 3", bare + "layers: 3, dtype: f64", bare + "data: {x: {constant: 0}}",
        // Terms that cancel, and then many units whose effects all have one sign.
        wide + "cell: relu, omit: [hx], data: {x: {cycle: [1, -1]}, weight_ih_l0: {constant: 1}}",
        wide + "cell: relu, omit: [hx], data: {x: {constant: 0}, weight_ih_l0: {constant: 1}, dy: {constant: "
               "1}}",
        wide + "cell: lstm, clip: [0, 1], omit: [hx, cx], data: {x: {constant: 0}, weight_ih_l0: {constant: "
               "1}, dy: {constant: 1}}"}) {
    for (const std::string& settings : {std::string("{}"), fault("upper_slope")})
      EXPECT_EQ(run_rnn(settings, parameters).verdicts(), Strings{"pass"}) << parameters << settings;
  }
  EXPECT_EQ(run_rnn(fault("corrupt", "", R"("tensor": "dweight_hh_l0")"), bare + "layers: 3").verdicts(),
            Strings{"wrong"});
}

// The error is within the wide limit, which is about 2% here.
TEST(RnnParts, ExactDataShowsWhatTheWideLimitHides) {
  const OnStandIn run = run_rnn(fault("scale", "", R"("tensor": "dweight_ih_l0", "percent": 1)"),
                                "cell: tanh, time: 8, batch: 128, input_size: 8, hidden_size: 8, dtype: f16");
  EXPECT_EQ(run.verdicts(), Strings{"wrong"});
  EXPECT_THAT(run.json.dump(), HasSubstr("on data whose sums are exact"));
}

}  // namespace
}  // namespace dnnrepro::test
