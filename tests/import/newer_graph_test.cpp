// The graphs that cudnn-frontend builds from cuDNN 9.21 on, and those that a later release might.
#include <gmock/gmock.h>

#include "import/imported.hpp"
#include "import/log_writer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/graph_based.hpp"
#include "ops/graph_reading.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

std::string frontend_json(const std::string& name) {
  for (const std::string& line :
       split(read_file(source_folder() / "tests/import/graphs/frontend-9.29.txt", 1 << 20), '\n')) {
    if (line.starts_with(name + ' ')) return line.substr(name.size() + 1);
  }
  throw std::logic_error("no graph is called " + name);
}

std::string case_in(const Strings& names) {
  std::string log;
  for (const std::string& name : names) log += execution_with_json(frontend_json(name));
  const Imported imported = import_text(log);
  return imported.cases.size() == 1 ? inline_form(imported.cases[0].c) : cases_yaml(imported);
}

std::string refusal_of(const std::string& json) {
  try {
    graph_from_cudnn_json(json);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(NewerGraphs, EachFormOfAttentionBecomesItsCase) {
  for (const auto& [names, options] : std::vector<std::pair<Strings, std::string>>{
           {{"inf"}, "form: unified, pass: inference"},
           {{"inf-causal"}, "form: unified, pass: inference, mask: causal"},
           {{"inf-bias"}, "form: unified, pass: inference, bias: [2, 1, 64, 96]"},
           {{"causal", "B-causal"}, "form: unified, mask: causal"},
           {{"bias", "B-bias"}, "form: unified, bias: [2, 1, 64, 96]"},
           {{"drop", "B-drop"}, "form: unified, dropout: 0.25"},
           {{"causal-drop"}, "form: unified, pass: forward, mask: causal, dropout: 0.25"},
           {{"comp-causal", "B-causal"}, "softmax_nodes: true, mask: causal"},
           {{"comp-inf-bias"}, "softmax_nodes: true, pass: inference, bias: [2, 1, 64, 96]"},
           {{"comp-drop-pad"},
            "softmax_nodes: true, pass: forward, dropout: 0.25, q_lengths: 64, kv_lengths: 96"}}) {
    const std::string layer =
        "{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 64, kv_len: 96, head_size: 32, ";
    EXPECT_EQ(case_in(names), inline_form(parse_cases(layer + options + "}", all_ops()).at(0))) << names[0];
  }
}

TEST(NewerGraphs, EachFormThatServersUseBecomesItsCase) {
  for (const auto& [names, options] : std::vector<std::pair<Strings, std::string>>{
           {{"fp8", "B-fp8"}, "kv_len: 96, head_size: 128, dtype: fp8_e4m3, form: unified"},
           {{"comp-fp8"}, "kv_len: 96, head_size: 128, dtype: fp8_e4m3, softmax_nodes: true, pass: forward"},
           {{"fp8-e5-causal-sink-pad", "B-fp8-e5-causal-sink-pad"},
            "kv_len: 96, head_size: 128, dtype: fp8_e5m2, form: unified, mask: causal, sink: true, "
            "q_lengths: 64, "
            "kv_lengths: 96"},
           {{"sink", "B-sink"}, "kv_len: 96, head_size: 32, form: unified, sink: true"},
           {{"comp-sink"}, "kv_len: 96, head_size: 32, softmax_nodes: true, sink: true, pass: forward"},
           {{"block-inf"}, "kv_len: 96, head_size: 32, form: unified, block_mask: true, pass: inference"},
           {{"paged-inf"},
            "kv_len: 96, head_size: 32, form: unified, page_size: 16, pass: inference, q_lengths: 64, "
            "kv_lengths: 96"},
           {{"paged-90-causal-inf"},
            "kv_len: 90, head_size: 32, form: unified, page_size: 16, pages: 14, mask: causal, pass: "
            "inference, "
            "q_lengths: 64, kv_lengths: 90"},
           {{"comp-paged-90-inf"},
            "kv_len: 90, head_size: 32, softmax_nodes: true, page_size: 16, pages: 14, pass: inference, "
            "q_lengths: 64, kv_lengths: 90"}}) {
    const std::string layer = "{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 64, ";
    EXPECT_EQ(case_in(names), inline_form(parse_cases(layer + options + "}", all_ops()).at(0))) << names[0];
  }
}

TEST(NewerGraphs, WhatNoParameterStandsForBecomesAGraphWithAReference) {
  for (const char* name :
       {"sink-max-log2", "paged-rt-inf", "cu-causal-br", "mult-pad", "shift", "alibi-causal", "bn",
        "const-causal-br-win", "pad-causal-br-win", "B-pad-causal-br-win"}) {
    const Case c = parse_cases(case_in({name}), all_ops()).at(0);
    EXPECT_EQ(c.op(), "graph") << name;
    const Tensors inputs = generate_inputs(c);
    for (const Expected& expected : op_of(c).reference(c, inputs, nullptr))
      EXPECT_EQ(expected.doubt, "") << name;
  }
}

TEST(NewerGraphs, WhatIsNotUnderstoodIsNamed) {
  EXPECT_THAT(refusal_of(replace_all(frontend_json("block-inf"), "UINT8", "INT8")),
              testing::HasSubstr("block mask"));
  // A new key anywhere: on the graph, a tensor, a node, the subgraph, its node or the softmax.
  const std::string json = frontend_json("causal");
  ASSERT_EQ(refusal_of(json), "");
  for (size_t at = json.find('{', 1); at != std::string::npos; at = json.find('{', at + 1))
    EXPECT_THAT(refusal_of(std::string(json).insert(at + 1, R"("novel":1,)")), testing::HasSubstr("novel"))
        << at;
  EXPECT_THAT(refusal_of(replace_all(json, "DIAGONAL_BAND_MASK", "NOVEL")), testing::HasSubstr("NOVEL"));
}

TEST(NewerGraphs, KnobsAreKeptOrNamed) {
  Json plan = Json::parse(frontend_json("inf"));
  plan["engine"] = {
      {"engineId", 3},
      {"knobChoices", {{"CUDNN_KNOB_TYPE_FULL_PRECISION_MATH", 1}, {"CUDNN_KNOB_TYPE_NOVEL", 2}}}};
  const LoggedGraph logged = graph_from_cudnn_json(plan.dump());
  EXPECT_EQ(logged.knobs, (Knobs{{46, 1}}));
  EXPECT_EQ(logged.unknown_knobs, Strings{"CUDNN_KNOB_TYPE_NOVEL"});
}

TEST(NewerGraphs, OnlyAttentionsBackwardPassHasScratch) {
  for (const auto& [name, scratch] :
       {std::pair{"B-causal", 2}, {"B-sink", 2}, {"B-fp8-e5-causal-sink-pad", 0}}) {
    const Graph graph = graph_from_cudnn_json(frontend_json(name)).graph;
    EXPECT_TRUE(is_attention_backward(graph)) << name;
    EXPECT_EQ(std::ranges::count(graph.tensors, GraphTensor::Role::scratch, &GraphTensor::role), scratch)
        << name;
  }
  EXPECT_FALSE(is_attention_backward(graph_from_cudnn_json(frontend_json("comp-sink")).graph));
  const Case chain =
      parse_cases(
          "{op: graph, tensors: {a: [1, 8, 8], m: {output: true}}, nodes: [{op: matmul, a: a, b: a, out: m}, "
          "{op: matmul, a: m, b: a, out: n}, {op: matmul, a: n, b: a, out: o}, {op: exp, a: o, out: y}]}",
          all_ops())
          .at(0);
  EXPECT_FALSE(is_attention_backward(dynamic_cast<const GraphBasedOp&>(op_of(chain)).graphs(chain)[0].graph));
}

}  // namespace
}  // namespace dnnrepro::test
