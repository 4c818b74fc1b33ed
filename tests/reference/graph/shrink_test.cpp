#include "search/shrink.hpp"

#include "reference/graph/edits.hpp"
#include "reference/graph/graphs.hpp"
#include "results/check/verdict.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

const std::string kLayer =
    graph_file({"x: [3, 20, 48]", "w: [3, 48, 24]", "bias: [1, 1, 24]"},
               {"op: tanh, a: x, out: squashed", "op: matmul, a: squashed, b: w, out: sums",
                "op: add, a: sums, b: bias, out: shifted", "op: gelu, a: shifted, out: active",
                "op: reduce, x: active, axes: [2], out: y"});

Shrunk shrunk_where(const std::string& yaml, const std::function<bool(const Case&)>& fails) {
  const RunCase run = [&](const Case& c) {
    Result result = result_for(c);
    if (fails(c)) result.failure = {"cudnnBackendExecute", "EXECUTION_FAILED"};
    observe(result, c);
    return result;
  };
  const Case c = load_one(yaml);
  return shrink(c, run(c), run);
}

bool has_nodes(const Case& c, const Strings& labels) {
  const Strings present = labels_of(GraphOp::graph(c));
  return std::ranges::all_of(labels, [&](const std::string& label) { return contains(present, label); });
}

TEST(ShrinkGraph, CutsOffBothEnds) {
  const Graph graph =
      GraphOp::graph(shrunk_where(kLayer, [](const Case& c) { return has_nodes(c, {"add"}); }).smallest);
  EXPECT_EQ(labels_of(graph), Strings{"add"});
  for (const GraphTensor& tensor : graph.tensors) EXPECT_EQ(tensor.count(), 1) << tensor.name;
}

TEST(ShrinkGraph, DropsANodeBetweenTwoThatMatter) {
  const Shrunk shrunk = shrunk_where(kLayer, [](const Case& c) { return has_nodes(c, {"matmul", "gelu"}); });
  EXPECT_EQ(labels_of(GraphOp::graph(shrunk.smallest)), (Strings{"matmul", "gelu"}));
}

TEST(ShrinkGraph, FindsASharedDimensionsBoundary) {
  const Shrunk shrunk = shrunk_where(kLayer, [](const Case& c) {
    const Graph graph = GraphOp::graph(c);
    return has_nodes(c, {"matmul"}) && graph["w"].shape[1] >= 17;
  });
  const Graph graph = GraphOp::graph(shrunk.smallest);
  ASSERT_EQ(labels_of(graph), Strings{"matmul"});
  EXPECT_EQ(graph[graph.nodes[0]["a"]].shape, (Ints{1, 1, 17}));
  EXPECT_EQ(graph["w"].shape, (Ints{1, 17, 1}));
  EXPECT_THAT(shrunk.sentence(), HasSubstr("17 or more, and passes with 16"));
}

TEST(ShrinkGraph, EqualSizesAreSharedOnlyWhereANodeTiesThem) {
  const Graph graph = GraphOp::graph(load_one(graph_file(
      {"a: [4, 4]", "b: [4, 4]"}, {"op: transpose, x: b, out: t", "op: matmul, a: a, b: t, out: y"})));
  std::vector<Strings> groups;
  for (const SharedDimension& dimension : shared_dimensions(graph)) {
    Strings& group = groups.emplace_back();
    for (const auto& [name, axis] : dimension.axes) group.push_back(fmt::format("{}{}", name, axis));
    std::ranges::sort(group);
  }
  EXPECT_THAT(groups, testing::UnorderedElementsAre(Strings{"a0", "y0"}, Strings{"a1", "b1", "t0"},
                                                    Strings{"b0", "t1", "y1"}));
}

// Each of these ties its tensors' sizes in its own way.
TEST(ShrinkGraph, ReachesOneElementThroughEachKindOfNode) {
  for (const auto& [tensors, node] : std::vector<std::pair<Strings, std::string>>{
           {{"x: [2, 4, 6, 6]", "w: [8, 4, 3, 3]"}, "op: conv, x: x, w: w, out: y"},
           {{"dy: [2, 8, 4, 4]", "w: [8, 4, 3, 3]", "y: [2, 4, 6, 6]"}, "op: conv_dx, dy: dy, w: w, out: y"},
           {{"x: [2, 4, 6, 6]", "dy: [2, 8, 4, 4]", "y: [8, 4, 3, 3]"},
            "op: conv_dweight, x: x, dy: dy, out: y"},
           {{"x: [2, 4, 6, 6]"}, "op: resample, mode: max, window: 3, padding: 1, stride: 2, x: x, out: y"},
           {{"x: [2, 4, 6, 6]", "dy: [2, 4, 3, 3]"},
            "op: resample_backward, mode: max, window: 3, padding: 1, stride: 2, x: x, dy: dy, out: y"},
           {{"x: [3, 8]", "s: [1, 8]"}, "op: norm, mode: layer, x: x, scale: s, epsilon: 1, out: y, mean: m"},
           {{"x: [3, 4, 5]"}, "op: transpose, x: x, out: y"},
           {{"x: [3, 4, 4]", "n: {shape: [3, 1, 1], values: [4, 2, 3]}"},
            "op: matmul, a: x, b: x, rows: n, out: y"},
           {{"q: [2, 4, 5, 8]", "k: [2, 2, 7, 8]", "v: [2, 2, 7, 4]"},
            "op: attention, q: q, k: k, v: v, out: y, stats: stats"}}) {
    const Case smallest =
        shrunk_where(graph_file(tensors, {node}), [](const Case&) { return true; }).smallest;
    EXPECT_EQ(GraphOp::graph(smallest)["y"].count(), 1) << inline_form(smallest);
  }
}

TEST(ShrinkGraph, FollowsAWrongOutputOnTheStandIn) {
  const TempFolder folder;
  const OnStandIn run(fault("corrupt", R"("op": "graph")"), {"shrink", folder.write("layer.yaml", kLayer)});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.json["case"]["nodes"].size(), 1U) << run.out;
}

TEST(ShrinkAttention, FindsTheBatchsBoundaryWithAllElseLeast) {
  const Shrunk shrunk = shrunk_where(
      "{op: attention, batch: 66000, heads: 4, kv_heads: 2, q_len: 16, kv_len: 24, head_size: 8, mask: "
      "causal, "
      "bias: [66000, 1, 16, 24], bias_gradient: true, kv_lengths: 20, layout: bshd, dropout: 0.25}",
      [](const Case& c) { return c.integer("batch") >= 65536; });
  EXPECT_EQ(shrunk.sentence(), "fails with a batch of 65,536 or more, and passes with 65,535");
  EXPECT_THAT(inline_form(shrunk.smallest),
              HasSubstr("batch: 65536, heads: 1, q_len: 1, kv_len: 1, head_size: 1, pass: "));
}

TEST(ShrinkAttention, FindsTheBatchsBoundaryOnTheStandIn) {
  const OnStandIn run(
      fault("fail", R"("batch": {"from": 65536})"),
      {"shrink",
       "{op: attention, batch: 66000, heads: 1, q_len: 1, kv_len: 2, head_size: 1, pass: forward}"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.json["case"]["batch"], 65536);
  EXPECT_EQ(run.json["passing_neighbour"]["batch"], 65535);
}

}  // namespace
}  // namespace dnnrepro::test
