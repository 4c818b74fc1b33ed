// A wrong output of any kind of node is caught, unless the interpreter lacks the node and says so.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

TEST(PlantedInGraph, IsCaughtInEachKindOfNode) {
  const std::string image = "x: {shape: [2, 8, 6, 6], layout: nhwc}";
  for (const auto& [tensors, nodes] : std::vector<std::pair<std::string, std::string>>{
           {"x: [2, 16, 32], w: [2, 32, 8]", "{op: matmul, a: x, b: w, out: s}, {op: gelu, a: s, out: y}"},
           {image + ", w: [4, 8, 3, 3]", "{op: conv, x: x, w: w, out: s}, {op: swish, a: s, out: y}"},
           {image, "{op: transpose, x: x, out: s}, {op: reduce, x: s, axes: [0, 3], out: y}"},
           {image, "{op: resample, mode: average, window: 2, x: x, out: y}"},
           {image + ", s: [1, 8, 1, 1]", "{op: norm, mode: batch, x: x, scale: s, epsilon: 1e-5, out: y}"},
           {image + ", dy: [2, 8, 6, 6], s: [1, 8, 6, 6], r: [2, 1, 1, 1]",
            "{op: norm_backward, mode: rms, x: x, dy: dy, scale: s, inv_std: r, out: y}"}}) {
    const Strings command{
        "run", "--no-timing",
        fmt::format("{{op: graph, tensors: {{{}}}, nodes: [{}], matrix: {{dtype: [f16, bf16, f32]}}}}",
                    tensors, nodes)};
    EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings(3, "pass")) << nodes;
    for (const std::string& settings :
         {fault("corrupt"), fault("unwritten_tile"), fault("scale", "", R"("percent": 4)")})
      EXPECT_EQ(OnStandIn(settings, command).verdicts(), Strings(3, "wrong")) << nodes << settings;
  }
}

const std::string kUpsampling =
    "op: graph, tensors: {x: [1, 2, 4, 4], large: [1, 2, 8, 8]}, nodes: [{op: resample, mode: bilinear, "
    "window: 2, x: x, out: large}, {op: relu, a: large, out: z}";

TEST(NodeWithoutReference, IsInconclusiveAndNamed) {
  const OnStandIn run("{}", {"run", "--no-timing", "{" + kUpsampling + "]}"});
  EXPECT_EQ(run.verdicts(), Strings{"inconclusive"});
  EXPECT_THAT(run.result().at("reason").get<std::string>(),
              testing::HasSubstr("no resample node in bilinear mode"));
  EXPECT_EQ(run.status, 3);
}

TEST(NodeWithoutReference, AnEnormousWindowIsNotWalked) {
  const OnStandIn run("{}", {"run", "--no-timing",
                             "{op: graph, tensors: {x: [1, 1, 2, 2]}, nodes: [{op: resample, mode: max, "
                             "window: 16777216, padding: 8388608, x: x, out: y}]}"});
  EXPECT_EQ(run.verdicts(), Strings{"inconclusive"});
  EXPECT_THAT(run.out, testing::HasSubstr("nearly all padding"));
}

TEST(NodeWithoutReference, LeavesTheOtherOutputsChecked) {
  const Strings command{"run", "--no-timing", "{" + kUpsampling + ", {op: neg, a: x, out: y}]}"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings{"pass"});
  EXPECT_EQ(OnStandIn(fault("corrupt", "", R"("tensor": "y")"), command).verdicts(), Strings{"wrong"});
}

}  // namespace
}  // namespace dnnrepro::test
