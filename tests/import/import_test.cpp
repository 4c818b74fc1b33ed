#include <gmock/gmock.h>

#include "base/hash.hpp"
#include "import/importer.hpp"
#include "log_writer.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

std::string recorded(const std::string& name) {
  return read_file(source_folder() / "tests/import/logs" / name, 1 << 20);
}

Strings forms(const Imported& log) {
  Strings texts;
  for (const ImportedCase& found : log.cases) texts.push_back(inline_form(found.c));
  return texts;
}

void expect_cases(const Imported& log, const Strings& expected) {
  Strings texts;
  for (const std::string& text : expected) texts.push_back(inline_form(parse_cases(text, all_ops()).at(0)));
  EXPECT_EQ(forms(log), texts);
}

// What cuDNN does to a record that outgrows its buffer.
std::string clipped(const std::string& record) { return record.substr(0, 65'535) + "\n\n"; }

const Ints kImage{2, 4, 6, 6};
const Ints kFilter{8, 4, 3, 3};
const std::string kConv = "{op: conv, shape: [2, 4, 6, 6], filters: 8, kernel: 3";
const Strings kRecordedCases{
    "{op: batchnorm, shape: [4, 3, 5, 5], api: plain}",
    "{op: batchnorm, shape: [4, 3, 5, 5], pass: inference}",
    "{op: batchnorm, shape: [4, 3, 5, 5], mode: persistent, fuse: add_relu}",
    "{op: reduce, shape: [4, 3, 5, 5], axes: [0, 2, 3], function: max, indices: true, nan: ignore}",
    "{op: ctc, time: 10, batch: 2, classes: 5, label_lengths: [1, 2], input_lengths: [10, 9]}",
    "{op: ctc, time: 10, batch: 2, classes: 5, label_lengths: 3, max_label_length: 20, api: device, "
    "algo: nondeterministic}",
    "{op: rnn, cell: lstm, time: 3, batch: 2, input_size: 4, hidden_size: 8, layers: 2, bidirectional: true, "
    "lengths: [3, 2], layout: packed, omit: [cx], pass: forward}",
    "{op: conv, shape: [4, 3, 5, 5], filters: 2, kernel: 3, padding: 1}"};

TEST(ImportRecorded, Cudnn9GivesEveryOp) {
  const Imported log = import_text(recorded("cudnn-9.19.txt"));
  expect_cases(log, kRecordedCases);
  EXPECT_EQ(log.cudnn, (Version{9, 19, 0}));
  EXPECT_THAT(log.uncovered, IsEmpty());
  EXPECT_EQ(log.damaged_records, 0);
  EXPECT_THAT(log.cases.at(5).c.note, HasSubstr("Assumed: label lengths of 3"));
}

TEST(ImportRecorded, Cudnn8AddsItsOlderRnnCalls) {
  const Imported log = import_text(recorded("cudnn-8.9.txt"));
  Strings expected = kRecordedCases;
  expected.insert(expected.end() - 1,
                  "{op: rnn, cell: lstm, time: 3, batch: 2, input_size: 4, hidden_size: 8, layers: 2, "
                  "bidirectional: true}");
  expect_cases(log, expected);
  EXPECT_EQ(log.cudnn, (Version{8, 9, 7}));
  EXPECT_THAT(log.uncovered, IsEmpty());
}

TEST(ImportRecorded, Cudnn8Graph) {
  expect_cases(import_text(recorded("cudnn-8.9-graph.txt")),
               {"{op: conv, shape: [4, 3, 5, 5], filters: 2, kernel: 3, padding: 1, pass: forward}"});
}

TEST(ImportRecorded, SurvivesWhatCiDoesToALog) {
  const std::string log = recorded("cudnn-9.19.txt");
  for (const char* line_break : {"\r\n", "\n2026-01-01T10:00:00.1234567Z ", "\r\n[rank0]: \x1b[0m",
                                 "\nHi! loss: type=float; val=3;\n", "\n 40%|####  | 4/10 it/s\r"}) {
    expect_cases(import_text(replace_all(log, "\n", line_break)), kRecordedCases);
  }
}

TEST(ImportRecorded, ChunkBoundariesDoNotMatter) {
  const std::string log = recorded("cudnn-9.19.txt");
  for (const size_t size : {1, 7, 4096}) {
    Importer importer;
    LogRecordReader reader([&](const LogRecord& next) { importer.take(next); });
    for (size_t at = 0; at < log.size(); at += size) reader.feed(std::string_view(log).substr(at, size));
    reader.finish();
    expect_cases(importer.finish(), kRecordedCases);
  }
}

TEST(ImportRecorded, ACutAnywhereInventsNoSize) {
  const std::string log = recorded("cudnn-9.19.txt");
  const Imported whole = import_text(log);
  for (size_t size = 0; size < log.size(); size += 23) {
    const Imported part = import_text(log.substr(0, size));
    ASSERT_LE(part.cases.size(), whole.cases.size());
    for (size_t i = 0; i < part.cases.size(); ++i) {
      for (const Param& param : part.cases[i].c.schema->params()) {
        if (!param.is_size) continue;
        ASSERT_EQ(part.cases[i].c.value(param.name), whole.cases[i].c.value(param.name)) << size;
      }
    }
  }
}

TEST(ImportRecorded, DamagedLogsStillGiveCasesThatLoad) {
  const std::string log = recorded("cudnn-8.9.txt") + recorded("cudnn-8.9-graph.txt");
  const Strings insertions{"0", "-", "9999999999", ",", "\n", "\"", "\xff", ";"};
  int64_t cases = 0;
  for (int seed = 0; seed < 100; ++seed) {
    std::string text = log;
    for (int edit = 0; edit < 20; ++edit) {
      const uint64_t draw = hash_bytes(fmt::format("{} {}", seed, edit));
      const size_t at =
          std::min(text.find("val=", draw % text.size()), text.size() - 8) + 4 + (draw >> 40) % 3;
      text.insert(at, insertions[(draw >> 32) % insertions.size()]);
    }
    const Imported imported = import_text(text);
    cases += std::ssize(imported.cases);
    if (imported.cases.empty()) continue;
    ASSERT_EQ(parse_cases(cases_yaml(imported), all_ops()).size(), imported.cases.size()) << seed;
  }
  EXPECT_GT(cases, 500);
}

TEST(ImportFolding, JoinsAcrossThreadsAndFoldsRepeats) {
  std::string log;
  for (const char* momentum : {"0.5", "0.25", "0.125"})
    log += batchnorm_forward(kImage, 1, {}, momentum) + batchnorm_forward({2, 8, 1, 1}, 1) +
           batchnorm_backward(kImage, 2);
  const Imported imported = import_text(log + tidy_up());
  expect_cases(imported, {"{op: batchnorm, shape: [2, 4, 6, 6], momentum: 0.5}",
                          "{op: batchnorm, shape: [2, 8, 1, 1], pass: forward}"});
  EXPECT_EQ(imported.cases[0].calls, 6);
}

TEST(ImportFolding, ManyThreadsLoseNoCall) {
  std::string log;
  for (int thread = 0; thread < 300; ++thread) log += batchnorm_forward(kImage, thread);
  EXPECT_EQ(import_text(log).cases.at(0).calls, 300);
}

TEST(ImportFolding, PastTheLimitOnlyFailuresGetIn) {
  std::string log;
  for (int64_t batch = 1; batch <= 1003; ++batch) log += batchnorm_forward({batch, 2, 1, 1});
  const Imported imported =
      import_text(log + complaint('E', "cudnnBatchNormalizationForwardTrainingEx", "EXECUTION_FAILED"));
  EXPECT_EQ(imported.cases.size(), kMaxImportedCases + 1);
  EXPECT_EQ(imported.suspect(), &imported.cases.back());
  EXPECT_THAT(imported.uncovered, ElementsAre(Pair(HasSubstr("past the limit"), 2)));
}

TEST(ImportFolding, RnnKeepsNullStatesFromBothPasses) {
  expect_cases(
      import_text(lstm_call("cudnnRNNForward", {5, 3}, pointer("hx", 0) + pointer("hy")) +
                  lstm_call("cudnnRNNBackwardData_v8", {5, 3}, pointer("hx", 0) + pointer("dcy", 0))),
      {"{op: rnn, cell: lstm, time: 5, batch: 2, input_size: 4, hidden_size: 8, projection: 6, layers: 2, "
       "lengths: [5, 3], layout: packed, math: fma, dropout: 0.25, omit: [hx, dcy]}"});
}

TEST(ImportConv, ThreeGraphsAreOneCase) {
  const Imported log = import_text(execution(conv_operation("y", kImage, kFilter), 70) +
                                   execution(conv_operation("dx", kImage, kFilter), 25) +
                                   execution(conv_operation("dweight", kImage, kFilter), 0));
  expect_cases(log, {kConv + "}"});
  EXPECT_THAT(log.cases[0].c.note, HasSubstr("0 for dweight, 25 for dx, 70 for y"));
  EXPECT_EQ(log.suspect(), nullptr);
}

TEST(ImportConv, AFirstLayerIsOneCaseToo) {
  const Imported log = import_text(execution(conv_operation("y", kImage, kFilter)) +
                                   execution(conv_operation("dweight", kImage, kFilter)));
  expect_cases(log, {kConv + "}"});
  EXPECT_THAT(log.cases[0].c.note, HasSubstr("did not compute dx"));
}

TEST(ImportConv, ReadsGroupsLayoutAlignmentAndLoneGradients) {
  expect_cases(
      import_text(execution(conv_operation("y", kImage, {8, 2, 1, 1}, channels_last_strides), 1, "SUCCESS",
                            0x7f0000001008) +
                  execution(conv_operation("dx", {2, 4, 1, 9}, {8, 4, 1, 3}))),
      {"{op: conv, shape: [2, 4, 6, 6], filters: 8, kernel: 1, groups: 2, layout: nhwc, pass: forward, "
       "offset: {x: 2}}",
       "{op: conv, shape: [2, 4, 1, 9], filters: 8, kernel: [1, 3], only: dx}"});
}

TEST(ImportConv, AFailedEngineIsPinnedUnlessAnotherWorked) {
  const std::string failed = execution(conv_operation("y", kImage, kFilter)) +
                             execution(conv_operation("dx", kImage, kFilter), 25, "EXECUTION_FAILED");
  expect_cases(import_text(failed), {kConv + ", only: dx, engine: 25}"});
  const Imported recovered = import_text(failed + execution(conv_operation("dx", kImage, kFilter), 26));
  expect_cases(recovered, {kConv + "}"});
  EXPECT_EQ(recovered.suspect(), nullptr);
  EXPECT_THAT(recovered.cases[0].c.note, HasSubstr("Engine 25 for dx gave EXECUTION_FAILED"));
}

TEST(ImportConv, AGraphThatNeverRanCountsOnlyAfterABadEnd) {
  const std::string log =
      record("cudnnBackendFinalize", group("descriptor", conv_operation("y", kImage, kFilter),
                                           "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR")) +
      returned("cudnnBackendFinalize", "SUCCESS") +
      record("cudnnBackendFinalize", field("descriptor", "an engine")) +
      complaint('E', "cudnnBackendFinalize", "NOT_SUPPORTED") +
      returned("cudnnBackendFinalize", "NOT_SUPPORTED");
  EXPECT_THAT(import_text(log).cases, IsEmpty());
  EXPECT_THAT(import_text(log).other_failures, IsEmpty());
  const Imported cut = import_text(log + tidy_up().substr(0, 80));
  expect_cases(cut, {kConv + ", pass: forward}"});
  EXPECT_TRUE(cut.cases.at(0).last_before_crash);
}

TEST(ImportFailure, BelongsToItsOwnThread) {
  const Imported log =
      import_text(batchnorm_forward(kImage, 1) + batchnorm_forward({3, 4, 6, 6}, 2) +
                  complaint('E', "cudnnBatchNormalizationForwardTrainingEx", "EXECUTION_FAILED_CUDART", 1));
  EXPECT_EQ(log.cases.at(0).failure, (LoggedFailure{"cudnnBatchNormalizationForwardTrainingEx",
                                                    "EXECUTION_FAILED_CUDART", "it went wrong"}));
  EXPECT_TRUE(log.cases[0].c.has_tag("failed"));
  EXPECT_FALSE(log.cases.at(1).is_suspect());
}

TEST(ImportFailure, AWarningIsARefusalOnlyIfTheProgramAsksAboutIt) {
  const std::string warned =
      batchnorm_forward(kImage) + complaint('W', "cudnnBatchNormalizationForwardTrainingEx", "NOT_SUPPORTED");
  const std::string asked = returned("cudnnGetErrorString", "NOT_SUPPORTED");
  EXPECT_EQ(import_text(warned).suspect(), nullptr);
  EXPECT_EQ(import_text(warned + record("cudnnSetStream") + asked).suspect(), nullptr);
  EXPECT_EQ(import_text(warned + tidy_up() + asked).cases.at(0).failure.value().status, "NOT_SUPPORTED");
}

TEST(ImportFailure, ARefusedQueryOrDescriptorGivesACase) {
  EXPECT_THAT(import_text(ctc_query({600, 2, 5}, 256) + record("cudnnScaleTensor")).cases, IsEmpty());
  const Imported log = import_text(
      ctc_query({600, 2, 5}, 256) + complaint('W', "cudnnGetCTCLossWorkspaceSizeInternal", "NOT_SUPPORTED") +
      record("cudnnSetRNNDescriptor_v8", lstm_descriptor()) +
      record("cudnnSetRNNDataDescriptor",
             choice("dataType", "DATA_FLOAT") + choice("layout", "RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED") +
                 field("maxSeqLength", 65536) + field("batchSize", 1) + list("seqLengthArray", {65536})) +
      complaint('W', "cudnnSetRNNDataDescriptor", "NOT_SUPPORTED"));
  expect_cases(log,
               {"{op: ctc, time: 600, batch: 2, classes: 5, label_lengths: 256, algo: nondeterministic, "
                "infeasible: skip}",
                "{op: rnn, cell: lstm, time: 65536, batch: 1, input_size: 4, hidden_size: 8, projection: 6, "
                "layers: 2, layout: batch_major, math: fma, dropout: 0.25, pass: forward}"});
  EXPECT_EQ(log.cases.at(0).failure->call, "cudnnGetCTCLossWorkspaceSize");
  EXPECT_EQ(log.suspect()->failure->call, "cudnnSetRNNDataDescriptor") << "the program survived the first";
}

TEST(ImportFailure, AClippedCtcRecordIsCompletedFromItsQuery) {
  const Ints shape{10, 70'000, 5};
  const Imported log =
      import_text(ctc_query(shape, 2) + clipped(ctc_loss(shape, list("labelLengths", Ints(70'000, 2)), 2)) +
                  complaint('E', "cudnnCTCLossInternal", "EXECUTION_FAILED_CUDART"));
  expect_cases(log,
               {"{op: ctc, time: 10, batch: 70000, classes: 5, label_lengths: 2, algo: nondeterministic, "
                "infeasible: skip}"});
  EXPECT_EQ(log.cases[0].failure.value().call, "cudnnCTCLoss");
  EXPECT_EQ(log.damaged_records, 0);
}

TEST(ImportFailure, HeapAddressesGiveAwayHostLengths) {
  for (const auto& [address, place] :
       {std::pair{0x3c100000UL, "host"}, std::pair{0x7f0000008000UL, "device"}}) {
    const Imported log = import_text(ctc_loss({28, 2, 9}, pointer("labelLengths", address), 255));
    EXPECT_EQ(log.cases.at(0).c.word("lengths_in"), place);
  }
}

TEST(ImportFailure, TheLastCallIsMarkedOnlyIfTheLogEndsAbruptly) {
  const std::string log = batchnorm_forward(kImage) + batchnorm_forward({3, 4, 6, 6});
  EXPECT_EQ(import_text(log + tidy_up()).suspect(), nullptr);
  EXPECT_EQ(import_text(log + record("cudnnActivationForward")).suspect(), nullptr);
  const Imported crashed = import_text(log);
  EXPECT_EQ(crashed.suspect(), &crashed.cases.at(1));
  EXPECT_TRUE(crashed.cases[1].c.has_tag("last-call"));
}

TEST(ImportUncovered, IsCountedAndNamed) {
  const std::string fused = conv_operation("y", kImage, kFilter) +
                            group("operation", field("mode", 0), "CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR");
  const Imported log =
      import_text(record("cudnnLRNCrossChannelForward") + record("cudnnLRNCrossChannelForward") +
                  execution(fused) + replace_all(batchnorm_forward(kImage), "DATA_FLOAT", "DATA_INT8") +
                  complaint('E', "cudnnCreate", "NOT_INITIALIZED"));
  EXPECT_THAT(log.cases, IsEmpty());
  EXPECT_THAT(
      log.uncovered,
      ElementsAre(Pair("cudnnBackendExecute (a graph with a CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR)", 1),
                  Pair("cudnnBatchNormalizationForwardTrainingEx (CUDNN_DATA_INT8)", 1),
                  Pair("cudnnLRNCrossChannelForward", 2)));
  EXPECT_THAT(import_summary(log), HasSubstr("cudnnCreate failed with NOT_INITIALIZED"));
}

}  // namespace
}  // namespace dnnrepro::test
