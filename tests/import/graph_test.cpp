#include <gmock/gmock.h>

#include "base/hash.hpp"
#include "import/importer.hpp"
#include "log_writer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

const Strings kGraphFiles{"torch-causal-gqa", "torch-bias-dropout", "torch-ragged", "jax-causal",
                          "frontend-padded-backward"};
const std::string kCausalLayer =
    "{op: attention, batch: 2, heads: 8, kv_heads: 2, q_len: 256, kv_len: 256, head_size: 64, mask: causal, "
    "layout: {q: bshd}";
const std::string kLoneConv = "{op: conv, shape: [2, 4, 6, 6], filters: 8, kernel: 3, pass: forward";

Strings logged_graphs(const std::string& name) {
  return split(read_file(source_folder() / "tests/import/graphs" / (name + ".jsonl"), 1 << 20), '\n');
}

std::string log_of(const Strings& graphs) {
  std::string log;
  for (const std::string& json : graphs) log += execution_with_json(json);
  return log;
}

std::string edited(std::string text, const std::string& from, const std::string& to) {
  const size_t at = text.find(from);
  EXPECT_NE(at, std::string::npos) << from;
  return text.replace(at, from.size(), to);
}

std::string recorded_graphs() { return read_file(source_folder() / "tests/import/logs/graphs.txt", 1 << 20); }
std::string lone_conv() { return conv_operation("y", {2, 4, 6, 6}, {8, 4, 3, 3}); }

void expect_graph_cases(const Imported& log, const Strings& expected) {
  EXPECT_THAT(log.uncovered, IsEmpty());
  EXPECT_EQ(log.damaged_records, 0);
  ASSERT_EQ(log.cases.size(), expected.size()) << cases_yaml(log);
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(inline_form(log.cases[i].c), inline_form(parse_cases(expected[i], all_ops()).at(0)));
}

TEST(ImportAttention, JoinsForwardAndBackwardAndCountsEachCallOnce) {
  const std::string step = log_of(logged_graphs("torch-causal-gqa"));
  const Imported log = import_text(step + step + step);
  expect_graph_cases(log, {kCausalLayer + "}"});
  EXPECT_EQ(log.cases.at(0).calls, 6);
  EXPECT_EQ(log.cases[0].c.title, "6 calls of cudnnBackendExecute");
}

TEST(ImportAttention, ReadsBiasDropoutAndStridesWithGaps) {
  expect_graph_cases(
      import_text(log_of(logged_graphs("torch-bias-dropout"))),
      {"{op: attention, batch: 2, heads: 4, q_len: 256, kv_len: 256, head_size: 64, dropout: 0.1, "
       "bias: [2, 1, 256, 256], layout: {q: [196608, 64, 768, 1]}}"});
}

// cudnn-frontend gives the scores the strides of a bias that PyTorch has expanded.
TEST(ImportAttention, TheStridesOfVirtualScoresDoNotCount) {
  const Strings graphs = logged_graphs("torch-bias-dropout");
  const std::string expected = inline_form(import_text(log_of(graphs)).cases.at(0).c);
  for (const Ints& strides : {Ints{0, 65536, 256, 1}, Ints{256, 0, 0, 1}, Ints{262144, 256, 1024, 1}}) {
    Json backward = Json::parse(graphs.back());
    int changed = 0;
    for (Json& tensor : backward["operationGraph"]["tensors"]) {
      if (tensor["isVirtual"] != true || tensor["dim"] != Json(Ints{2, 4, 256, 256}) ||
          tensor["stride"][3] != 1)
        continue;
      tensor["stride"] = strides;
      ++changed;
    }
    ASSERT_GT(changed, 0);
    expect_graph_cases(import_text(log_of({graphs.front(), backward.dump()})), {expected});
  }
}

TEST(ImportAttention, SaysThatItAssumedRaggedLengths) {
  const Imported log = import_text(log_of(logged_graphs("torch-ragged")));
  ASSERT_THAT(log.cases, testing::Not(IsEmpty()));
  for (const ImportedCase& found : log.cases) {
    EXPECT_TRUE(found.c.flag("ragged"));
    EXPECT_THAT(found.c.note, HasSubstr("Assumed: sequences of full length"));
  }
}

TEST(ImportAttention, ReadsCudaGraphsAndKeepsInferenceApart) {
  std::string log;
  for (const std::string& json : logged_graphs("jax-causal"))
    log += execution_with_json(json, "SUCCESS", "cudnnBackendPopulateCudaGraph");
  const std::string layer =
      "{op: attention, batch: 2, heads: 2, q_len: 256, kv_len: 256, head_size: 64, mask: causal, layout: "
      "bshd";
  expect_graph_cases(import_text(log), {layer + ", pass: inference}", layer + "}"});
}

TEST(ImportAttention, JoinsABackwardGraphThatOnlyTheFrontendPadded) {
  const std::string log = log_of(logged_graphs("frontend-padded-backward"));
  const std::string layer = "{op: attention, batch: 2, heads: 4, q_len: 128, kv_len: 200, head_size: 64";
  const std::string padded = layer + ", q_lengths: 128, kv_lengths: 200}";
  expect_graph_cases(import_text(log), {padded});
  // For a later cuDNN, the lengths are the program's own.
  expect_graph_cases(import_text(replace_all(log, R"("cudnnVersion":91400)", R"("cudnnVersion":91900)")),
                     {layer + ", form: unified, pass: forward}", padded});
}

TEST(ImportAttention, KeepsAnUnusualScale) {
  expect_graph_cases(
      import_text(replace_all(log_of(logged_graphs("torch-causal-gqa")), "0.125", "0.3000000119")),
      {kCausalLayer + ", scale: 0.3}"});
}

TEST(ImportAttention, AGraphWithOtherMathsStaysAGraph) {
  const Strings graphs = logged_graphs("torch-causal-gqa");
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {"CMP_GE", "CMP_GT"},
           {R"("axis":3)", R"("axis":1)"},
           {R"("-inf")", "-10000"},
           {"POINTWISE_SUB", "POINTWISE_ADD"},
           {"REDUCE_TENSOR_ADD", "REDUCE_TENSOR_AVG"},
           {R"("alpha2":1.0)", R"("alpha2":2.0)"},
           {R"("mathPrec":"CUDNN_DATA_FLOAT")", R"("mathPrec":"CUDNN_DATA_HALF")"},
           {"CUDNN_DATA_BFLOAT16", "CUDNN_DATA_HALF"}}) {
    for (const std::string& json : graphs) {
      const Imported log = import_text(execution_with_json(edited(json, from, to)));
      ASSERT_EQ(log.cases.size(), 1) << to << import_summary(log);
      EXPECT_EQ(log.cases[0].c.op(), "graph") << to;
    }
  }
}

TEST(ImportAttention, AFailedEngineIsPinnedWithItsKnobsUnlessAnotherWorked) {
  const Strings graphs = logged_graphs("torch-causal-gqa");
  const std::string failed = execution_with_json(graphs[0], "EXECUTION_FAILED");
  expect_graph_cases(import_text(log_of(graphs) + failed),
                     {kCausalLayer + ", pass: forward, engine: 2, knobs: {kernel_cfg: 7}}"});
  const Imported recovered =
      import_text(failed + execution_with_json(edited(graphs[0], R"(CFG":7)", R"(CFG":8)")));
  expect_graph_cases(recovered, {kCausalLayer + ", pass: forward}"});
  EXPECT_EQ(recovered.suspect(), nullptr);
}

TEST(ImportGraph, ReadsRecordedTextAndItsJson) {
  expect_graph_cases(
      import_text(recorded_graphs()),
      {"{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 128, kv_len: 192, head_size: 64, form: "
       "unified, "
       "pass: forward}",
       "{op: graph, dtype: f16, tensors: {x: [2, 8, 16, 16], weight: [8, 8, 3, 3], b: [2, 8, 16, 16], "
       "b2: [1, 8, 1, 1]}, nodes: [{op: conv, x: x, weight: weight, out: t1, padding: 1}, "
       "{op: add, a: t1, b: b, out: t2, b_scale: 0}, {op: add, a: t2, b: b2, out: t3}, {op: relu, a: t3, "
       "out: y}]}"});
}

TEST(ImportGraph, TheTextStandsIfItsJsonIsDamaged) {
  const Imported log = import_text(edited(recorded_graphs(), R"("nodes":[)", "\"nodes\":"));
  EXPECT_EQ(log.cases.at(0).c.op(), "attention");
  EXPECT_THAT(log.cases[0].c.note, HasSubstr("Assumed: the usual scale"));
  EXPECT_EQ(log.damaged_records, 1);
}

TEST(ImportGraph, AConvolutionKeepsWhatMakesItDifferent) {
  const std::string uneven =
      replace_all(edited(lone_conv(), "upperPadA: type=int; val=[0,0]", "upperPadA: type=int; val=[0,1]"),
                  "[2,8,4,4]", "[2,8,4,5]");
  expect_graph_cases(import_text(execution(edited(uneven, "[128,16,4,1]", "[160,20,5,1]")) +
                                 execution(edited(lone_conv(), "[144,36,6,1]", "[192,48,8,1]")) +
                                 execution(replace_all(lone_conv(), "DATA_FLOAT", "DATA_HALF"))),
                     {kLoneConv + ", post_padding: [0, 1]}", kLoneConv + ", strides: {x: [192, 48, 8, 1]}}",
                      kLoneConv + ", dtype: f16, compute: f16}"});
}

TEST(ImportGraph, AConvolutionThatConvCannotHoldIsAGraph) {
  const std::string start =
      "{op: graph, tensors: {x: [2, 4, 6, 6], weight: [8, 4, 3, 3]}, nodes: [{op: conv, x: x, weight: "
      "weight, "
      "out: y, ";
  expect_graph_cases(import_text(execution(edited(lone_conv(), "CROSS_CORRELATION", "CONVOLUTION")) +
                                 execution(edited(lone_conv(), field("alpha", 1), field("alpha", 2)))),
                     {start + "mode: flipped}]}", start + "alpha: 2}]}"});
}

TEST(ImportGraph, ARepeatKeepsItsOwnAlignment) {
  expect_graph_cases(
      import_text(execution(lone_conv()) + execution(lone_conv(), 1, "EXECUTION_FAILED", 0x7f0000002004)),
      {kLoneConv + ", engine: 1, offset: {x: 1}}"});
}

TEST(ImportGraph, NamesWhatItCannotHold) {
  const std::string json = logged_graphs("torch-causal-gqa")[0];
  for (const auto& [from, to, reason] : std::vector<std::array<std::string, 3>>{
           {R"("matA":"0")", R"("matA":"13","other":"0")", "unknown key other"},
           {R"("X":"4","Y":"6")", R"("X":"12","Y":"6")", "a cycle"},
           {R"("matB":"1")", R"("matB":"99")", "does not describe it"},
           {R"("Y":"9")", R"("Y":"7")", "two nodes write one tensor"},
           {"[2,2,64,256]", "[2,2,65,256]", "a matmul node"},
           {R"("vectCount":1)", R"("vectCount":32)", "vectorised"},
           {"POINTWISE_EXP", "POINTWISE_NOVEL", "CUDNN_POINTWISE_NOVEL"}}) {
    const Imported log = import_text(execution_with_json(edited(json, from, to)));
    EXPECT_THAT(log.cases, IsEmpty());
    EXPECT_THAT(log.uncovered, ElementsAre(Pair(HasSubstr(reason), 1)));
  }
}

TEST(ImportGraph, DamagedGraphsStillGiveCasesThatLoad) {
  const Strings numbers{"0", "-", "1", "9999999999", "4611686018427387904"};
  size_t cases = 0;
  for (const std::string& name : kGraphFiles) {
    for (int seed = 0; seed < 100; ++seed) {
      const Strings graphs = logged_graphs(name);
      std::string json = graphs[seed % graphs.size()];
      const uint64_t draw = hash_bytes(name + std::to_string(seed));
      json.insert(json.find_first_of("0123456789", draw % (json.size() - 20)),
                  numbers[(draw >> 32) % numbers.size()]);
      const Imported log = import_text(execution_with_json(json));
      ASSERT_EQ(log.cases.size() + log.uncovered.size(), 1);
      if (log.cases.empty()) continue;
      ASSERT_EQ(inline_form(parse_cases(cases_yaml(log), all_ops()).at(0)), inline_form(log.cases[0].c));
      ++cases;
    }
  }
  EXPECT_GT(cases, 50);
}

TEST(ImportGraph, ItsCasesPassOnTheStandIn) {
  const std::string backward = logged_graphs("torch-causal-gqa")[1];
  const Imported log = import_text(recorded_graphs() + log_of(logged_graphs("torch-ragged")) +
                                   execution_with_json(edited(backward, "CMP_GE", "CMP_GT")));
  const TempFolder folder;
  const OnStandIn run("{}", {"run", folder.write("cases.yaml", cases_yaml(log))});
  EXPECT_EQ(run.verdicts(), Strings(log.cases.size(), "pass")) << run.out << run.err;
}

}  // namespace
}  // namespace dnnrepro::test
