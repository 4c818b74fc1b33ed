// A workload has one printed form, however it was written.
#include <nlohmann/json.hpp>

#include "model/case/read_case.hpp"
#include "reference/graph/graph_yaml.hpp"
#include "reference/graph/graphs.hpp"
#include "search/generate.hpp"

namespace dnnrepro::test {
namespace {

std::vector<Case> sample_of(const std::string& op) {
  std::vector<Case> cases;
  const Json file =
      Json::parse(read_file(source_folder() / "tests/reference/golden" / (op + ".json"), 1 << 20));
  for (const Json& golden : file.at("goldens")) cases.push_back(case_from_json(golden.at("case"), all_ops()));
  for (int seed = 0; seed < 25; ++seed) {
    Random random(seed);
    cases.push_back(generate_case(op_named(op), random));
  }
  return cases;
}

void expect_written_whole(const Graph& graph, DType type) {
  Case c{&op_named("graph"), {{"dtype", std::string(name_of(type))}}};
  GraphOp::set_graph(c, graph);
  const Graph again = GraphOp::graph(c);
  ASSERT_EQ(labels_of(again), labels_of(graph));
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    EXPECT_EQ(again.nodes[i].ports, graph.nodes[i].ports);
    EXPECT_TRUE(again.nodes[i].settings == graph.nodes[i].settings) << "node " << i + 1;
  }
  EXPECT_EQ(again.tensors.size(), graph.tensors.size());
  for (GraphTensor tensor : graph.tensors) {
    tensor.buffer.clear();  // in a `graph` case, each tensor has its own memory
    EXPECT_TRUE(again[tensor.name] == tensor) << tensor.name << " in " << inline_form(c);
  }
}

std::string fingerprint_of(const std::string& keys) { return fingerprint(load_one("{" + keys + "}")); }

TEST(Spelling, AWrittenGraphReadsBackTheSame) {
  for (const char* op : {"graph", "attention"}) {
    for (const Case& c : sample_of(op)) {
      SCOPED_TRACE(inline_form(c));
      for (const GraphCall& call : static_cast<const GraphBasedOp&>(op_of(c)).graphs(c))
        expect_written_whole(call.graph, c.dtype());
      if (HasFailure()) return;
    }
  }
}

TEST(Spelling, APrintedCaseLoadsAndPrintsTheSame) {
  for (const char* op : {"graph", "attention"}) {
    for (const Case& c : sample_of(op)) {
      for (const std::string& text : {inline_form(c), case_yaml(c, Defaults::fill)}) {
        const Case again = load_one(text);
        ASSERT_EQ(inline_form(again), inline_form(c));
        ASSERT_EQ(fingerprint(again), fingerprint(c));
      }
    }
  }
}

TEST(Spelling, NodesMayComeInAnyOrder) {
  const Case c = load_one(graph_file({"x: [2]"}, {"op: neg, a: s, out: y", "op: abs, a: x, out: s"}));
  EXPECT_EQ(labels_of(GraphOp::graph(c)), (Strings{"abs", "neg"}));
}

TEST(Spelling, ANumberNeverTakesATensorsName) {
  const Graph graph = GraphOp::graph(
      load_one(graph_file({"x: [2]"}, {"op: mul, a: x, b: 3, out: s", "op: neg, a: s, out: number_1"})));
  EXPECT_EQ(graph[graph.nodes[0]["b"]].values, Reals{3});
  EXPECT_EQ(graph["number_1"].role, GraphTensor::Role::output);
}

TEST(Spelling, EqualGraphsHaveEqualFingerprints) {
  const auto of = [](const std::string& tensors, const std::string& node) {
    return fingerprint_of(fmt::format("op: graph, tensors: {{{}}}, nodes: [{{{}}}]", tensors, node));
  };
  const std::string x = "x: [2, 3, 4]";
  const std::string swish = "op: swish, a: x, out: y";
  EXPECT_EQ(of(x, swish), of(x, "y: y, x: x, op: pointwise, mode: swish, swish_beta: 1, compute: f32"));
  EXPECT_EQ(of(x, swish),
            of("y: {output: true}, x: {shape: [2, 3, 4], strides: [12, 4, 1], dtype: f32}", swish));
  EXPECT_EQ(of("x: {shape: [2, 3, 4], layout: nhwc}", swish),
            of("x: {shape: [2, 3, 4], strides: [12, 1, 3]}", swish));
  EXPECT_EQ(of(x, "op: reduce, x: x, axes: [-1], out: y"),
            of(x + ", y: [2, 3, 1]", "op: reduction, mode: sum, x: x, out: y"));
  EXPECT_EQ(of(x, "op: transpose, x: x, out: y"),
            of(x + ", y: {shape: [2, 4, 3], strides: [12, 1, 4]}", "op: reshape, x: x, out: y"));
  EXPECT_EQ(of(x, "op: conv, x: x, w: x, padding: 1, out: y"),
            of(x, "op: conv, x: x, weight: x, padding: [1], post_padding: 1, out: y"));
  EXPECT_NE(of(x, swish), of(x, swish + ", swish_beta: 2"));
  EXPECT_NE(of(x, swish), of(x + ", y: {dtype: f16}", swish));
}

TEST(Spelling, EqualAttentionsHaveEqualFingerprints) {
  const auto of = [](const std::string& keys) {
    return fingerprint_of("op: attention, batch: 2, heads: 3, q_len: 5, kv_len: 5, head_size: 4, " + keys);
  };
  EXPECT_EQ(of("mask: none"), of("kv_heads: 3, v_head_size: 4, scale: 0.5, layout: [60, 20, 4, 1]"));
  EXPECT_EQ(of("layout: bshd"), of("layout: {q: bshd, k: [60, 4, 12, 1], v: bshd, dy: bshd}"));
  EXPECT_EQ(of("layout: {k: bshd}"), of("layout: {dk: bshd, k: bshd, q: bhsd}"));
  EXPECT_EQ(of("ragged: true"), of("ragged: true, layout: bshd"));
  EXPECT_EQ(of("q_lengths: 3"), of("q_lengths: [3, 3]"));
  EXPECT_EQ(of("engine: 1, knobs: {tile_size: 4, stages: 2}"), of("engine: 1, knobs: {14: 2, k2: 4}"));
  EXPECT_NE(of("layout: bshd"), of("layout: {q: bshd}"));
}

}  // namespace
}  // namespace dnnrepro::test
