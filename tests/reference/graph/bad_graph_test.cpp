// A graph that makes no sense is refused with its file, its line, and its node or tensor.
#include "reference/graph/graphs.hpp"

namespace dnnrepro::test {
namespace {

using testing::AllOf;
using testing::StartsWith;

void expect_refusal(const Strings& tensors, const Strings& nodes, int line, const std::string& text) {
  EXPECT_THAT(refusal_of_text(graph_file(tensors, nodes)),
              AllOf(StartsWith(fmt::format("a.yaml:{}:", line)), HasSubstr(text)));
}

Strings relu_chain(size_t length) {
  Strings nodes;
  while (nodes.size() < length)
    nodes.push_back(fmt::format("op: relu, a: t{}, out: t{}", nodes.size(), nodes.size() + 1));
  return nodes;
}

TEST(BadGraph, ACycleNamesANodeInIt) {
  expect_refusal({"x: [2]"}, {"op: add, a: x, b: y, out: y"}, 5, "node 1 (add): it is in a cycle");
  expect_refusal({"x: [2]"},
                 {"op: neg, a: s, out: y", "op: add, a: x, b: t, out: s", "op: abs, a: s, out: t"}, 6,
                 "node 2 (add): it is in a cycle: s depends on itself");
}

TEST(BadGraph, AnUnknownTensorGetsASuggestion) {
  expect_refusal(
      {"input: [2]"}, {"op: neg, a: input, out: s", "op: add, a: s, b: inptu, out: y"}, 6,
      "node 2 (add): the tensor 'inptu' is not under `tensors`, and no node makes it; did you mean");
}

TEST(BadGraph, TheMostNodesAreAllowedAndNoMore) {
  EXPECT_EQ(GraphOp::graph(load_one(graph_file({"t0: [2]"}, relu_chain(256)))).nodes.size(), 256U);
  expect_refusal({"t0: [2]"}, relu_chain(257), 261, "node 257: a graph may have at most 256 nodes");
}

TEST(BadGraph, NamesAreIdentifiers) {
  for (const std::string& name : Strings{"_x", "'a;b'", "é", "''", repeated("x", 41)}) {
    expect_refusal({name + ": [2]"}, {"op: neg, a: x, out: y"}, 3, "is no name for a tensor");
    expect_refusal({"x: [2]"}, {"op: neg, a: x, out: " + name}, 5, "is no name for a tensor");
  }
  expect_refusal({"x: [2]"}, {"op: neg, a: x, out: workspace"}, 5, "is kept for cuDNN's own memory");
}

TEST(BadGraph, ATensorHasOneMakerAndSomeUse) {
  expect_refusal({"x: [2]"}, {"op: neg, a: x, out: y", "op: abs, a: x, out: y"}, 6,
                 "node 2 (abs): y is already made by node 1 (neg)");
  expect_refusal({"x: [2]", "z: [2]"}, {"op: neg, a: x, out: y"}, 4, "tensor z: no node uses it");
  expect_refusal({"x: [2]", "y: 3"}, {"op: neg, a: x, out: y"}, 4, "it has a value, and a node makes it too");
  expect_refusal({"x: [2]", "y: {virtual: true}"}, {"op: neg, a: x, out: y"}, 6, "the graph has no output");
}

TEST(BadGraph, ANodesMistakeNamesIt) {
  const Strings tensors{"x: [2, 4, 6]", "z: [2, 4, 5]", "flat: [8]", "w: [3, 3, 2]", "wide: [2, 4, 7]"};
  for (const auto& [node, text] : std::vector<std::pair<std::string, std::string>>{
           {"a: x, out: y", "node 1: it needs an op"},
           {"op: matmull, a: x, b: z, out: y", "matmul"},
           {"op: add, a: x, b: z, out: y",
            "node 1 (add): z [2, 4, 5] does not broadcast with [2, 4, 6] on axis 2"},
           {"op: add, a: x, b: flat, out: y", "need the same number of axes"},
           {"op: add, a: x, out: y", "it takes a and b"},
           {"op: neg, a: x, b: x, out: y", "it takes a"},
           {"op: neg, a: x", "it needs out"},
           {"op: neg, a: x, x: x, out: y", "it names its a twice"},
           {"op: neg, a: x, out: z", "z [2, 4, 5] must have the shape [2, 4, 6]"},
           {"op: relu, a: x, slop: 1, out: y", "slope"},
           {"op: relu, a: x, slope: .nan, out: y", "slope must be a number"},
           {"op: gen_index, a: x, axis: 3, out: y", "it needs an axis, from 0 to 2"},
           {"op: matmul, a: x, b: z, out: y", "must match the last but one"},
           {"op: matmul, a: flat, b: flat, out: y", "must match the last but one"},
           {"op: reduce, x: x, out: y", "or give `axes`"},
           {"op: reduce, x: x, axes: [-4], out: y", "x has no axis -4"},
           {"op: reduce, x: x, out: z", "must divide"},
           {"op: statistics, x: x, out: wide, squares: z", "must divide"},
           {"op: statistics, x: x, out: flat, squares: z", "need the same number of axes"},
           {"op: reshape, x: x, out: flat", "differ in their number of elements"},
           {"op: transpose, x: flat, out: y", "flat needs two axes"},
           {"op: conv, x: x, w: w, out: y", "no whole number of groups"},
           {"op: conv, x: x, w: wide, out: y", "the window is larger than the padded input"},
           {"op: conv, x: x, w: z, stride: 0, out: y", "stride needs one number from 1"},
           {"op: conv, x: x, w: z, padding: [], out: y", "padding needs one number"},
           {"op: conv, x: x, w: z, padding: [1, 2], out: y", "padding needs one number"},
           {"op: resample, x: x, mode: max, out: y", "it needs window"},
           {"op: resample, x: x, mode: max, window: [1, 2], out: y", "window needs one number"},
           {"op: resample, x: flat, mode: max, window: 2, out: y", "needs a spatial axis"},
           {"op: resample, x: x, mode: nearest, window: 2, out: flat", "need the same number of axes"},
           {"op: resample, x: x, mode: nearest, window: [1, 2], out: z", "window needs one number"},
           {"op: norm, mode: layer, x: x, scale: z, epsilon: 1, out: y", "does not broadcast"},
           {"op: attention, q: x, k: x, v: x, out: y", "[batch, heads, length, size]"}})
    expect_refusal(tensors, {node}, 9, text);
}

TEST(BadGraph, AnInterpolationNeedsASpatialAxis) {
  expect_refusal({"x: [4]", "y: [8]"}, {"op: resample, mode: bilinear, window: 2, x: x, out: y"}, 6,
                 "node 1 (resample): y [8] needs a spatial axis");
}

TEST(BadGraph, ATensorsMistakeNamesIt) {
  for (const auto& [tensor, text] : std::vector<std::pair<std::string, std::string>>{
           {"[]", "its shape needs 1 to 8 sizes"},
           {"[2, 0]", "its shape needs 1 to 8 sizes"},
           {"[1, 1, 1, 1, 1, 1, 1, 1, 1]", "its shape needs 1 to 8 sizes"},
           {"[4000000000, 4000000000, 4000000000]", ""},
           {"{shape: [2, 2], strides: [1]}", "it needs a stride"},
           {"{shape: [2, 2], strides: [-2, 1]}", "it needs a stride"},
           {"{shape: [3, 3], strides: [9000000000000000000, 1]}", ""},
           {"{shape: [2, 2], layout: nhwc}", "nhwc needs three axes"},
           {"{shape: [2], strides: [1], layout: nchw}", "it takes strides or a layout"},
           {"{shpe: [2]}", "'shpe' is not a key of a tensor"},
           {"{shape: [2], alignment: 3}", "its alignment must be a power of 2"},
           {"{shape: [2], value: 1}", "a value stands for one element"},
           {"{shape: [2], values: [1, 2]}", "only an i32 or i64 input takes values"},
           {"{shape: [2], dtype: i32, values: [1, 2, 3]}", "it has 3 values"},
           {"{shape: [2], dtype: i32, values: [0.5]}", "its values must be whole numbers"},
           {"{shape: [2], output: true}", "no node makes it"},
           {"{shape: [2, 2], offsets: nowhere}", "its offsets, 'nowhere'"},
           {"{shape: [2, 2], offsets: x}", "offsets cannot be ragged themselves"}})
    expect_refusal({"x: " + tensor}, {"op: neg, a: x, out: y"}, 3, "tensor x: " + text);
}

TEST(BadGraph, MemoryStaysInBounds) {
  expect_refusal({"x: [2, 2]", "y: {strides: [1, 1]}"}, {"op: neg, a: x, out: y"}, 4, "share memory");
  expect_refusal({"x: [2, 3, 3]", "n: {shape: [2, 1, 1], values: [1, 4]}"},
                 {"op: matmul, a: x, b: x, rows: n, out: y"}, 4, "tensor n: its lengths must be from 0 to 3");
  expect_refusal({"x: {shape: [2, 3], offsets: starts}", "starts: {shape: [3], values: [0, 3, 2]}"},
                 {"op: neg, a: x, out: y"}, 3, "values rise from 0");
}

}  // namespace
}  // namespace dnnrepro::test
