#include "results/knowledge/known_problem.hpp"

#include <gmock/gmock.h>

#include "model/case/load.hpp"
#include "results/check/verdict.hpp"
#include "search/shrink.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

Verdict verdict_on(const std::string& id, Result result, Version cudnn) {
  judge(result, parse_cases(run_dnnrepro({"show", id}).out, all_ops()).at(0), cudnn);
  return result.verdict;
}

Result failed(const Failure& failure) { return {.observed = Verdict::error, .failure = failure}; }

TEST(KnownRows, FitOnlyTheVersionsThatHaveTheirDefect) {
  const Case c = parse_cases(
                     "{op: conv, dtype: f16, shape: [1, 2, 32800, 32800], filters: 2, groups: 2, "
                     "kernel: 3, padding: 1, layout: nhwc, pass: forward}",
                     all_ops())
                     .at(0);
  const Result wrong{.observed = Verdict::wrong, .tensors = {{.name = "y", .problem = "value"}}};
  EXPECT_EQ(known_problem_fitting(c, wrong, {9, 14, 0}), known_problem_shown_by("conv/large-depthwise"));
  EXPECT_EQ(known_problem_fitting(c, wrong, {9, 19, 0}), nullptr);
}

TEST(KnownRows, FitTheSmallestCasesOfTheirDefects) {
  const auto fitting = [](const char* c, const char* tensor, const char* problem, Version cudnn) {
    const Result wrong{.observed = Verdict::wrong, .tensors = {{.name = tensor, .problem = problem}}};
    return known_problem_fitting(parse_cases(c, all_ops()).at(0), wrong, cudnn);
  };
  const char* one_key =
      "{op: attention, batch: 1, heads: 1, q_len: 2, kv_len: 1, head_size: 8, data: {q: {constant: 9}}}";
  EXPECT_EQ(fitting(one_key, "dq", "non-finite", {9, 14, 0}),
            known_problem_shown_by("attention/two-keys-low-scores"));
  EXPECT_EQ(fitting(one_key, "dq", "non-finite", {9, 19, 0}), nullptr);
  EXPECT_EQ(fitting("{op: softmax, shape: [1, 513, 1, 1, 2], layout: nhwc}", "y", "unwritten", {9, 19, 0}),
            known_problem_shown_by("softmax/channels-last-5d-513"));
  EXPECT_EQ(fitting("{op: softmax, shape: [1, 512, 1, 1, 2], layout: nhwc}", "y", "unwritten", {9, 19, 0}),
            nullptr);
}

TEST(KnownRows, ShareAFailureOnlyIfEachWrongTensorHasOne) {
  const auto fitting = [](const std::string& sizes, const std::string& problem, const Strings& names) {
    Result wrong{.observed = Verdict::wrong};
    for (const std::string& name : names) wrong.tensors.push_back({.name = name, .problem = problem});
    const std::string c = "{op: attention, batch: 1, heads: 1, data: {q: {constant: 9}}, " + sizes + "}";
    return known_problem_fitting(parse_cases(c, all_ops()).at(0), wrong, {9, 19, 0});
  };
  EXPECT_EQ(fitting("q_len: 1, kv_len: 64, head_size: 8", "non-finite", {"dq", "dk", "dv"}),
            known_problem_shown_by("attention/nan-dq"));
  EXPECT_EQ(fitting("q_len: 2, kv_len: 64, head_size: 8", "non-finite", {"dq", "dk", "dv"}), nullptr);
  EXPECT_EQ(fitting("q_len: 1, kv_len: 64, head_size: 8", "non-finite", {"y", "dq"}), nullptr);
  EXPECT_EQ(fitting("q_len: 1, kv_len: 64, head_size: 8", "value", {"dq"}), nullptr);
  EXPECT_EQ(fitting("q_len: 1, kv_len: 2, head_size: 248, v_head_size: 88, ragged: true", "value", {"dq"}),
            known_problem_shown_by("attention/ragged-wide-keys"));
}

TEST(KnownRows, CanAskThatAParameterIsNotItsDefault) {
  const Result wrong{.observed = Verdict::wrong, .tensors = {{.name = "dweight", .problem = "non-finite"}}};
  const auto fitting = [&](const std::string& padding) {
    const std::string c = "{op: conv, shape: [1, 2, 3], filters: 1, kernel: 3, " + padding + "}";
    return known_problem_fitting(parse_cases(c, all_ops()).at(0), wrong, {9, 19, 0});
  };
  EXPECT_EQ(fitting("padding: 2, post_padding: 0"), known_problem_shown_by("conv/uneven-padding-dweight"));
  EXPECT_EQ(fitting("padding: 2, post_padding: [2]"), nullptr);
}

TEST(KnownRows, FitAFaultWhetherItShowsInItsCallOrAfterIt) {
  const Result after = failed({"cudnnBackendExecute", "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"});
  const auto within = [](const char* error) {
    return failed({"cudnnBackendExecute", "CUDNN_STATUS_EXECUTION_FAILED_CUDART", error});
  };
  const Result same = within("err 716 misaligned address != cudaSuccess");
  const Result other = within("err 1 != cudaSuccess");
  const Case c =
      parse_cases("{op: conv, shape: [2, 4, 2], filters: 128, kernel: 2, offset: {dy: 2}}", all_ops()).at(0);
  for (const Result& result : {after, same}) {
    EXPECT_EQ(known_problem_fitting(c, result, {9, 29, 0}),
              known_problem_shown_by("conv/engine-67-misaligned"));
    EXPECT_EQ(verdict_on("conv/engine-67-misaligned", result, {9, 29, 0}), Verdict::known);
  }
  EXPECT_EQ(failure_kind(same), failure_kind(after));
  EXPECT_NE(failure_kind(other), failure_kind(after));
  EXPECT_EQ(known_problem_fitting(c, other, {9, 29, 0}), nullptr);
  EXPECT_EQ(verdict_on("conv/engine-67-misaligned", other, {9, 29, 0}), Verdict::error);
}

// These are the failures that an H100 gave.
TEST(KnownFp8Cases, MatchWhatEachReleaseDoes) {
  const Result no_kernel = failed({"cudnnBackendFinalize", "CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED"});
  for (const Version cudnn : {Version{9, 14, 0}, {9, 29, 0}})
    EXPECT_EQ(verdict_on("attention/fp8-sink-one-query", no_kernel, cudnn), Verdict::known);
  const Result overrun{.observed = Verdict::wrong,
                       .tensors = {{.name = "dq", .problem = "non-finite"},
                                   {.name = "dq_amax", .problem = "non-finite"},
                                   {.name = "dq", .problem = "overrun"}}};
  EXPECT_EQ(verdict_on("attention/fp8-last-rows", overrun, {9, 10, 2}), Verdict::known);
  EXPECT_EQ(verdict_on("attention/fp8-last-rows", overrun, {9, 24, 0}), Verdict::wrong);
}

}  // namespace
}  // namespace dnnrepro::test
