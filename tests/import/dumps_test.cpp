#include <gmock/gmock.h>

#include "import/importer.hpp"
#include "log_writer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

std::string dump_text(const std::string& name) {
  return read_file(source_folder() / "tests/import/dumps" / (name + ".txt"), 1 << 20);
}

Strings sorted_forms(const std::string& text) {
  Strings texts;
  for (const ImportedCase& found : import_text(text).cases) texts.push_back(inline_form(found.c));
  std::ranges::sort(texts);
  return texts;
}

std::string normal_form(const std::string& yaml) { return inline_form(parse_cases(yaml, all_ops()).at(0)); }

// A line of each text in turn, after its label.
std::string interleaved(const Strings& texts, const Strings& labels) {
  const Strings lines[] = {split(texts[0], '\n'), split(texts[1], '\n')};
  std::string mixed;
  for (size_t line = 0; line < std::max(lines[0].size(), lines[1].size()); ++line) {
    for (const size_t rank : {0, 1}) {
      if (line < lines[rank].size()) mixed += labels[rank] + lines[rank][line] + '\n';
    }
  }
  return mixed;
}

struct DumpAnswer {
  std::string file;
  std::string status;  // empty if nothing failed
  std::string yaml;
};

const std::string kMismatch = "results that differ between engines";
const std::vector<DumpAnswer> kDumpAnswers{
    {"v7-api-find", "",
     "{op: conv, shape: [1, 3, 224, 224], filters: 96, kernel: 11, stride: 4, pass: forward}"},
    {"v8-api-julia", "BAD_PARAM",
     "{op: conv, dtype: f16, shape: [1, 3, 3, 3], filters: 64, kernel: 3, only: dweight, compute: f16}"},
    {"v8-torch-params", "INTERNAL_ERROR",
     "{op: conv, dtype: f16, shape: [8, 128, 52, 104], filters: 2, kernel: 1}"},
    {"v9-ort-json", "HEURISTIC_QUERY_FAILED",
     "{op: conv, shape: [1, 32, 416, 416], filters: 64, kernel: 3, stride: 2, padding: 1, post_padding: 0, "
     "pass: forward}"},
    {"v9-xla-conv", "EXECUTION_FAILED",
     "{op: conv, shape: [512, 2, 502], filters: 1, kernel: 10, only: dweight}"},
    {"torch-snippet", "INTERNAL_ERROR",
     "{op: conv, shape: [1, 8, 8, 480, 640], filters: 1, kernel: 3, padding: 1}"},
    {"torch-channels-last", "BAD_PARAM",
     "{op: conv, dtype: f16, shape: [8, 1, 256, 256], filters: 8, kernel: 5, layout: nhwc, pass: forward}"},
    {"xla-printed-twice", "EXECUTION_FAILED",
     "{op: conv, shape: [1, 3, 224, 224], filters: 64, kernel: 7, stride: 2, padding: 3, pass: forward}"},
    {"xla-fallback", "",
     "{op: conv, shape: [128, 256, 28, 28], filters: 256, kernel: 3, stride: 2, padding: 1, only: dx}"},
    {"xla-mismatch", kMismatch,
     "{op: conv, dtype: f16, shape: [1280, 3, 64, 64], filters: 48, kernel: 4, stride: 2, padding: 1, "
     "layout: nhwc, only: dweight}"},
    {"tf-lstm", "INTERNAL_ERROR",
     "{op: rnn, cell: lstm, time: 1850, batch: 64, input_size: 64, hidden_size: 64, pass: forward}"},
    {"tf-gru-wrapped", "an unnamed status",
     "{op: rnn, cell: gru, time: 100, batch: 32, input_size: 64, hidden_size: 50}"},
    {"tf1-gru", "an unnamed status",
     "{op: rnn, cell: gru, time: 30, batch: 1024, input_size: 32, hidden_size: 256, pass: forward}"}};

TEST(ImportDumps, EachGivesItsCaseAndStatus) {
  for (const auto& [file, status, yaml] : kDumpAnswers) {
    SCOPED_TRACE(file);
    const std::string text = dump_text(file);
    const Imported log = import_text(text);
    ASSERT_EQ(log.cases.size(), 1U) << import_summary(log);
    EXPECT_EQ(inline_form(log.cases[0].c), normal_form(yaml));
    EXPECT_EQ(log.cases[0].failure.value_or(LoggedFailure()).status, status);
    EXPECT_EQ(sorted_forms("> 3: " + replace_all(text, "\n", "\r\n> 3: ")), sorted_forms(text));
  }
}

TEST(ImportDumps, ACutAnywhereInventsNoSize) {
  for (const DumpAnswer& answer : kDumpAnswers) {
    const std::string text = dump_text(answer.file);
    const Case whole = parse_cases(answer.yaml, all_ops()).at(0);
    for (size_t size = 0; size < text.size(); size += 7) {
      for (const ImportedCase& found : import_text(text.substr(0, size)).cases) {
        for (const Param& param : whole.schema->params()) {
          if (!param.is_size) continue;
          ASSERT_EQ(found.c.value(param.name), whole.value(param.name)) << answer.file << ' ' << size;
        }
      }
    }
  }
}

TEST(ImportDumps, FusionsBecomeGraphs) {
  const std::string relu = dump_text("xla-bias-relu");
  std::string narrow = relu;
  for (const auto& [from, to] :
       {std::pair{"26,26]", "26]"}, {"28,28]", "28]"}, {"3,3]", "3]"}, {"{3,2", "{2"}, {"01", "0"}})
    narrow = replace_all(narrow, from, to);
  for (const auto& [text, part] : {std::pair{relu, "op: relu"},
                                   {replace_all(relu, "kRelu", "kRelu6"), "upper_clip: 6"},
                                   {narrow, "[32, 1, 1, 28]"},
                                   {dump_text("xla-side-input"), "b_scale: 0.00999"},
                                   {dump_text("frontend-bias"), "op: add"}}) {
    const Imported log = import_text(text);
    ASSERT_EQ(log.cases.size(), 1U) << import_summary(log);
    EXPECT_THAT(inline_form(log.cases[0].c), testing::AllOf(HasSubstr("op: graph"), HasSubstr(part)));
  }
}

TEST(ImportDumps, PyTorchNamesThePassAndTf32) {
  const std::string text =
      replace_all(replace_all(dump_text("v8-torch-params"), "HALF", "FLOAT"), "= true", "= false");
  const std::string conv = "{op: conv, shape: [8, 128, 52, 104], filters: 2, kernel: 1, math: fma, only: ";
  EXPECT_EQ(sorted_forms(text + "Backward data algorithm: 1\n"), Strings{normal_form(conv + "dx}")});
  EXPECT_EQ(sorted_forms(text + "Backward filter algorithm: 1\n"), Strings{normal_form(conv + "dweight}")});
  EXPECT_THAT(import_text(text).cases.at(0).c.note,
              testing::AllOf(HasSubstr("From PyTorch's error message"), HasSubstr("which pass failed")));
}

TEST(ImportDumps, WithoutShapesTheFailureIsStillNamed) {
  const Imported traceback = import_text(dump_text("v9-traceback"));
  EXPECT_THAT(traceback.cases, IsEmpty());
  EXPECT_THAT(import_summary(traceback),
              HasSubstr("cudnnBackendFinalize failed with EXECUTION_FAILED: rtc->loadModule()"));
  EXPECT_THAT(import_summary(import_text(dump_text("xla-no-shapes"))),
              testing::AllOf(HasSubstr("convBackwardFilter failed"), HasSubstr("operands' shapes")));
}

TEST(ImportDumps, ComputeCallsOutrankQueriesAndDumps) {
  const std::string calls = batchnorm_forward({2, 4, 6, 6}) + tidy_up();
  EXPECT_EQ(sorted_forms(dump_text("v7-api-find") + calls + dump_text("tf-lstm")), sorted_forms(calls));
}

TEST(ImportDumps, BackwardQueriesAreReadByTheOrderOfTheirDescriptors) {
  const std::string query = replace_all(dump_text("v8-api-julia"), "cudnnConvolutionBackwardFilter",
                                        "cudnnGetConvolutionBackwardFilterAlgorithm_v7");
  EXPECT_EQ(sorted_forms(replace_all(query, "dyDesc", "diffDesc")), sorted_forms(dump_text("v8-api-julia")));
  std::string for_data = replace_all(dump_text("v7-api-find"), "Forward", "BackwardData");
  for (const auto& [from, to] : {std::pair{"1,3,224,224", "X"},
                                 {"150528,50176,224,1", "Y"},
                                 {"1,96,54,54", "1,3,224,224"},
                                 {"279936,2916,54,1", "150528,50176,224,1"},
                                 {"[X]", "[1,96,54,54]"},
                                 {"[Y]", "[279936,2916,54,1]"}})
    for_data = replace_all(for_data, from, to);
  EXPECT_EQ(sorted_forms(for_data),
            Strings{normal_form(
                "{op: conv, shape: [1, 3, 224, 224], filters: 96, kernel: 11, stride: 4, only: dx}")});
}

TEST(ImportRanks, InterleavedLinesStayApart) {
  const Strings logs{batchnorm_forward({2, 4, 6, 6}), batchnorm_forward({3, 5, 7, 7})};
  const Strings dumps{dump_text("v8-torch-params"), dump_text("torch-channels-last")};
  for (const Strings& labels : {Strings{"0: ", "1: "},
                                {"[1,0]<stderr>:", "[1,1]<stderr>:"},
                                {"10:00:01 [rank0]: ", "10:00:01 [rank1]: "}}) {
    for (const Strings& texts : {logs, dumps})
      EXPECT_EQ(sorted_forms(interleaved(texts, labels)), sorted_forms(texts[0] + texts[1])) << labels[0];
  }
  EXPECT_EQ(sorted_forms(interleaved(logs, {"node1: ", "node2: "})), sorted_forms(logs[0] + logs[1]));
}

TEST(ImportRanks, LineNumbersAndSecondsAreNoLabels) {
  const std::string log = batchnorm_forward({2, 4, 6, 6});
  for (const char* after_number : {":", ".5: "}) {
    std::string numbered;
    int number = 0;
    for (const std::string& line : split(log, '\n'))
      numbered += fmt::format("{}{}{}\n", ++number, after_number, line);
    EXPECT_EQ(sorted_forms(numbered), sorted_forms(log)) << after_number;
  }
}

TEST(ImportSpacing, TabsAndNoBreakSpacesAreReadAndCollapsedSpacesExplained) {
  const std::string log = batchnorm_forward({2, 4, 6, 6});
  ASSERT_EQ(sorted_forms(log).size(), 1U);
  for (const auto& [from, to] :
       {std::pair{"    ", "\t"}, {"  ", "\u00a0 "}, {"  ", " \u00a0"}, {" ", "\u00a0"}})
    EXPECT_EQ(sorted_forms(replace_all(log, from, to)), sorted_forms(log)) << to;
  std::string collapsed = log;
  while (has_text(collapsed, "  ")) collapsed = replace_all(collapsed, "  ", " ");
  EXPECT_THAT(import_text(collapsed).unreadable, HasSubstr("indentation"));
  EXPECT_THAT(import_text(log.substr(0, 200)).unreadable, HasSubstr("cut off"));
  EXPECT_EQ(import_text(log + log.substr(0, 200)).unreadable, "");
}

TEST(ImportSpacing, PaddedIndentedAndQuotedLinesGiveTheSameCases) {
  Strings texts;
  for (const char* name : {"cudnn-9.19.txt", "cudnn-8.9.txt", "graphs.txt"})
    texts.push_back(read_file(source_folder() / "tests/import/logs" / name, 1 << 20));
  for (const DumpAnswer& answer : kDumpAnswers) texts.push_back(dump_text(answer.file));
  for (const std::string& text : texts) {
    SCOPED_TRACE(text.substr(0, 100));
    const Strings clean = sorted_forms(text);
    ASSERT_THAT(clean, testing::Not(IsEmpty()));
    for (const std::string end : {" ", "\t", "\r", "\r\r", "  \r", "\u00a0 ", "                    "})
      EXPECT_EQ(sorted_forms(replace_all(text, "\n", end + '\n')), clean) << testing::PrintToString(end);
    EXPECT_EQ(sorted_forms(replace_all(text, "\n", "\r")), clean);
    for (const std::string start : {" ", "    ", "\t", "> ", ">", "> > ", "  > "})
      EXPECT_EQ(sorted_forms(start + replace_all(text, "\n", " \n" + start)), clean)
          << testing::PrintToString(start);
  }
}

}  // namespace
}  // namespace dnnrepro::test
