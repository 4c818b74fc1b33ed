#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"
#include "doctor/rules/known_cause.hpp"
#include "doctor/views.hpp"
#include "setups.hpp"

namespace dnnrepro::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(PublicReports, EachGetsItsAnswer) {
  for (const char* set : {"reports", "unseen"}) {
    const fs::path folder = source_folder() / "tests/doctor" / set;
    const Strings rows = split(read_file(folder / "expected.tsv", kMostPastedBytes), '\n');
    ASSERT_GT(rows.size(), 15U);
    for (size_t i = 1; i < rows.size(); ++i) {
      const Strings row = split(rows[i], '\t');
      const Examination found = examine_text(read_file(folder / (row.at(0) + ".txt"), kMostPastedBytes));
      const std::string answer = examination_text(found);
      ASSERT_FALSE(found.findings.empty()) << row[0];
      EXPECT_EQ(found.findings[0].code, row.at(2)) << row[0] << "\n" << answer;
      EXPECT_THAT(answer, HasSubstr(row.at(3))) << row[0];
      EXPECT_THAT(answer, Not(HasSubstr("No problem found"))) << row[0];
    }
  }
}

TEST(PublicReports, ALongLogKeepsItsFirstAndLastFacts) {
  std::string text = "torch 1.4.0+cu92\n";
  for (int step = 0; step < 5000; ++step) text += fmt::format("step {} loss 0.{}\n", step, step);
  const Examination found =
      examine_text(text + "GeForce RTX 3090\nRuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED");
  EXPECT_EQ(found.findings.at(0).code, "gpu-too-new");
  EXPECT_EQ(found.machine.messages.size(), 3 + 64);
}

TEST(PublicReports, AVersionThatAMessageAdvisesIsNotInstalled) {
  const std::string advice = "Please either remove it from the path or install cudnn (8, 5, 0)";
  EXPECT_FALSE(examine_text(advice).machine.cudnn);
  EXPECT_TRUE(examine_text("I did install cudnn 8.5.0").machine.cudnn);
}

TEST(PublicReports, WhatIsDeniedOrOnlyMentionedNamesNoCause) {
  const std::string failed = "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED\n";
  const Strings texts{
      failed + "I reduced the batch size but it is not solved",
      failed + "I reduced the batch size and nothing works.",
      failed + "Neither reducing the batch size nor reinstalling CUDA solved it.",
      failed + "I tried a smaller batch size, none of it worked.",
      failed + "Would a smaller batch size have solved it?",
      failed + "Maybe a smaller batch works.",
      failed + "Has reducing the batch size worked for anyone?",
      "It is slow on different sizes. Is cudnn_benchmark = False faster?",
      failed + "Name: lion-pytorch\nVersion: 1.2.0\nRTX 4090",
      failed + "cuDNN 9.12.0, CUDA 13.0\nYou need a GPU with a compute capability of 3.5 or higher.",
      failed + "GTX 1080 Ti, CUDA 10.2. The README mentions RTX 30 series cards.",
      "It is slow on different sizes. With cudnn_benchmark = False nothing is solved.",
      "jax 0.4.13\nCould not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED\nMemory usage: 23012345678 "
      "bytes free\nPossibly insufficient driver version",
      "src/cudnn_conv_layer.cpp:88:30: error: no matching function for call to max(size_t&, int)",
      "status == CUDNN_STATUS_SUCCESS (4 vs. 0)\nLeNet. I asked in the caffe-users group",
      "batch_norm: CUDNN_STATUS_NOT_SUPPORTED\ncuDNN 5.1.10, while training"};
  for (const std::string& text : texts)
    EXPECT_EQ(examine_text(text).findings.at(0).code, "not-enough-information") << text;
}

TEST(PublicReports, AWeakSignDoesNotDisplaceAStrongOne) {
  const auto answer = [](const std::string& text) { return examination_text(examine_text(text)); };
  EXPECT_THAT(answer("CUDNN_STATUS_ARCH_MISMATCH\nI replaced my GTX 580 with an RTX 3080. CUDA 10.0"),
              testing::AllOf(HasSubstr("gpu-too-new"), Not(HasSubstr("gpu-too-old"))));
  EXPECT_THAT(answer("CMake cannot find cuDNN 8.9.7.\nCould NOT find CUDNN (missing: CUDNN_LIBRARY)"),
              HasSubstr("development files"));
  EXPECT_THAT(answer("CUDNN_STATUS_EXECUTION_FAILED\nRTX 3090, CUDA 10.2 - 7.6.5 cuDNN"),
              HasSubstr("gpu-too-new"));
}

TEST(PublicReports, ALibraryThatIsAskedForByNameIsNotUnused) {
  const std::string versions = "cudnn 9.7\ntorch 2.5.0\n";
  EXPECT_THAT(examination_text(examine_text(versions)), HasSubstr("unused-cudnn"));
  EXPECT_THAT(examination_text(examine_text(versions + "Could not locate cudnn_ops64_9.dll")),
              Not(HasSubstr("unused-cudnn")));
}

TEST(PublicReports, TheStatusThatACheckExpectsIsNoFailure) {
  const Machine machine =
      examine_text("Error: Check failed: status == CUDNN_STATUS_SUCCESS (4 vs. 0)").machine;
  ASSERT_EQ(machine.failures.size(), 1U);
  EXPECT_EQ(machine.failures[0].status, "CUDNN_STATUS_INTERNAL_ERROR");
}

TEST(KnownCauses, EveryRowIsCompleteInEveryFramework) {
  const KnownCauses& all = known_causes();
  for (const auto* rows : {&all.machine, &all.programs, &all.settings, &all.variables, &all.harmless,
                           &all.leads, &all.releases}) {
    ASSERT_FALSE(rows->empty());
    for (const KnownCause& row : *rows) {
      SCOPED_TRACE(row.finding.message);
      EXPECT_EQ(row.finding.code.empty(), rows == &all.leads);
      EXPECT_FALSE(row.finding.message.empty() || workaround_texts(row.workarounds, "another").empty());
      EXPECT_FALSE(rows == &all.releases && row.finding.sources.empty());
      Strings patterns = row.text;
      patterns.insert(patterns.end(), {row.line, row.with, row.without});
      for (const std::string& pattern : patterns)
        EXPECT_EQ(first_match("", pattern).has_value(), pattern.empty());
      for (const std::string& id : row.finding.cases) {
        std::string cases;
        for (const auto& file : fs::directory_iterator(source_folder() / "cases" / split(id, '/').at(0)))
          cases += read_file(file, kMostPastedBytes);
        EXPECT_TRUE(has_text(cases, "id: " + id + "\n")) << id;
      }
    }
  }
}

TEST(KnownCauses, ALibraryThatFailsToLoadIsMissingOnlyIfTheLoaderSaysSo) {
  const std::string loading = "Could not load library libcudnn_ops.so.9. Error: ";
  for (const auto& [line, word] : std::vector<std::pair<std::string, std::string>>{
           {"OSError: [WinError 1455] Error loading 'cudnn_cnn_infer64_8.dll'", "paging file"},
           {"Could not load library cudnn_cnn_infer64_8.dll. Error code 193", "32-bit"},
           {loading + "/opt/libcudnn_ops.so.9: invalid ELF header", "damaged"},
           {loading + "libcudnn_ops.so.9: failed to map segment from shared object", "ulimit"},
           {loading + "/lib64/libm.so.6: version `GLIBC_2.27' not found", "newer glibc"}}) {
    // Each process of a job prints the line.
    const std::string text = line + "\n" + line;
    EXPECT_THAT(codes_for(text), ElementsAre("unloadable-library")) << line;
    EXPECT_THAT(answer_to(text), HasSubstr(word));
  }
  const std::string absent = ": cannot open shared object file";
  EXPECT_THAT(answer_to(loading + "libcublasLt.so.12" + absent), Not(HasSubstr("needs cuDNN 9")));
  EXPECT_THAT(codes_for("libnvinfer.so.7" + absent + "; LD_LIBRARY_PATH: /opt/libcudnn/lib"),
              ElementsAre("not-enough-information"));
}

TEST(KnownCauses, AMessageThatStatesItsCauseGetsIt) {
  const std::pair<const char*, const char*> messages[] = {
      {"error: identifier 'CUDNN_CONVOLUTION_FWD_PREFER_FASTEST' is undefined", "build-error"},
      {"a.cu:3:10: fatal error: cudnn.h: No such file or directory", "build-error"},
      {"a RNN mask that does not correspond to right-padded sequences, while using cuDNN", "known-limit"},
      {"NotImplementedError: the derivative for '_cudnn_rnn_backward' is not implemented.", "known-limit"},
      {"RuntimeError: cuDNN version 91900 is not compatible with devices with SM < 7.5.", "gpu-too-old"},
      {"Found cuDNN version 8600, but JAX was built against version 8906", "shadowed-cudnn"},
      {"library (cudnn64_8.dll) that Paddle depends on is not configured correctly", "missing-library"},
      {"No OpKernel was registered to support Op 'CudnnRNN'. Registered devices: [CPU, XLA_GPU]", "no-gpu"},
      {"device 1 does not equal 0 (while checking arguments for cudnn_convolution)", "caller-error"},
      {"UserWarning: RNN module weights are not part of single contiguous chunk of memory.", "harmless"},
      {"Error: TensorRT was linked against cuDNN 8.6.0 but loaded cuDNN 9.1.0", "missing-library"},
      {"GTX 1660 Ti, torch 1.10.0+cu113: a half precision Conv2d returns NaN.", "bad-release"}};
  for (const auto& [message, code] : messages)
    EXPECT_EQ(examine_text(message).findings.at(0).code, code) << message;
}

TEST(KnownCauses, ALookalikeOfAKnownMessageIsNotBlamed) {
  for (const char* text :
       {"GTX 1660 Ti, torch 2.4.0+cu121: the loss is NaN in fp16.", "RTX 2080, cuDNN 8.2: NaN in fp16.",
        "InvalidArgumentError: No OpKernel was registered to support Op 'CudnnRNN'. Registered devices: "
        "[CPU, GPU]"})
    EXPECT_THAT(codes_for(text), ElementsAre("not-enough-information")) << text;
}

TEST(KnownCauses, ABlackImageIsBlamedOnlyOnAGtx16InHalfPrecision) {
  const std::string black = ": the pictures come out fully black whenever I generate some.";
  EXPECT_THAT(codes_for("GTX 1650" + black), ElementsAre("bad-release"));
  for (const char* other :
       {"RTX 2060", "GTX 1650, fp32", "GTX 1650, NSFW content detected", "GTX 1650, torch 2.4.0+cu121"})
    EXPECT_THAT(codes_for(other + black), ElementsAre("not-enough-information")) << other;
}

TEST(KnownCauses, AnInvalidPlanIndexIsBlamedOnlyOnAnOldFlashInfer) {
  const std::string error = "\nRuntimeError: Plan index 7 is invalid";
  EXPECT_THAT(codes_for("flashinfer 0.6.9, in flashinfer_mm_fp8" + error), ElementsAre("framework-bug"));
  for (const char* other : {"flashinfer-python==0.6.13", "FlashInfer 0.7.0", "My own graph"})
    EXPECT_THAT(codes_for(other + error), ElementsAre("not-enough-information")) << other;
}

TEST(KnownDefects, AreNotBlamedOnAnOlderMajorVersionOrOnATypeAlone) {
  const std::string attention = ". My attention with seq_len=64 gives a NaN loss.";
  EXPECT_THAT(codes_for("cuDNN 9.19.0" + attention), testing::Contains("known-defect"));
  for (const std::string& text : Strings{"cuDNN 8.0.5" + attention, "cuDNN 8.9.7" + attention,
                                         "cuDNN 9.10.2. Attention in fp8_e4m3 gives a wrong output."})
    EXPECT_THAT(codes_for(text), testing::Not(testing::Contains("known-defect"))) << text;
}

TEST(KnownDefects, NameNoReleaseThatHasDroppedTheGpu) {
  const std::string failure = ", cuDNN 9.10.2. conv2d with batch_size=200000: CUDNN_STATUS_EXECUTION_FAILED";
  EXPECT_THAT(answer_to("NVIDIA H100" + failure), HasSubstr("Use cuDNN 9.24.0"));
  EXPECT_THAT(answer_to("Tesla V100" + failure),
              testing::AllOf(HasSubstr("Split the batch"), testing::Not(HasSubstr("Use cuDNN"))));
}

TEST(PastedTrouble, AComplaintIsNeverCleared) {
  EXPECT_THAT(answer_to(kHealthy), HasSubstr("No problem found"));
  for (const char* complaint : {"The loss is NaN.", "Training hangs.", "Segmentation fault", "KeyError: 'x'",
                                "It is ten times slower.", "The output is wrong.", "It doesn't start."}) {
    const std::string answer = answer_to(kHealthy + std::string(complaint));
    EXPECT_THAT(answer, HasSubstr("dnnrepro explain -- COMMAND")) << complaint;
    EXPECT_THAT(answer, Not(HasSubstr("No problem found"))) << complaint;
  }
}

TEST(PastedTrouble, ASymptomWithSeveralCausesGetsALeadAndNoBlame) {
  const std::string no_handle = "jax: Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\n";
  const std::string plenty = no_handle + "Memory usage: 9000000000 bytes free, 12000000000 bytes total.";
  for (const auto& [text, word] : std::vector<std::pair<std::string, std::string>>{
           {"UNIMPLEMENTED: DNN library is not found.", "was compiled with"},
           {"My notebook dies as soon as faster-whisper transcribes.", "CTranslate2 4.6.3"},
           {"With TensorFlow the memory use is too big.", "TF_CUDNN_USE_AUTOTUNE=0"},
           {"TensorFlow is slow on images of varying sizes.", "TF_CUDNN_USE_AUTOTUNE=0"},
           {no_handle, "PREALLOCATE"},
           {plenty, "own CUDA wheels"}}) {
    EXPECT_THAT(codes_for(text), ElementsAre("not-enough-information")) << text;
    EXPECT_THAT(answer_to(text), HasSubstr(word));
  }
  EXPECT_THAT(answer_to(plenty), Not(testing::ContainsRegex("PREALLOCATE|lack of memory")));
}

TEST(PastedTrouble, AWarningAboutOneEngineHidesNoFailure) {
  const std::string warning =
      "W! CuDNN (v90100 70) function cudnnBackendFinalize() called:\n"
      "w!         Warning: CUDNN_STATUS_NOT_SUPPORTED; Reason: no engine\n";
  EXPECT_THAT(codes_of(examine_text(warning).findings, Severity::info), ElementsAre("harmless"));
  const Machine machine = machine_of_text(warning + "cuDNN error: CUDNN_STATUS_BAD_PARAM");
  ASSERT_EQ(machine.failures.size(), 1U);
  EXPECT_EQ(machine.failures[0].status, "CUDNN_STATUS_BAD_PARAM");
}

TEST(PastedTrouble, LoggingAdviceFitsTheRelease) {
  for (const auto& [cudnn, variable] :
       {std::pair{"7.6.5", "LOGINFO"}, {"8.9.2", "LOGERR"}, {"9.1.0", "LOGLEVEL"}}) {
    EXPECT_THAT(answer_to(std::string("CUDNN_STATUS_BAD_PARAM with cuDNN ") + cudnn),
                HasSubstr(std::string("stderr CUDNN_") + variable));
  }
}

TEST(PastedTrouble, LowMemoryExplainsAnyStatusInTheFrameworksTerms) {
  const Examination found = examine_text(
      "jax 0.4.30\nCUDNN_STATUS_EXECUTION_FAILED\nMemory usage: 90000000 bytes free, 8000000000 bytes "
      "total.");
  ASSERT_THAT(codes_of(found.findings), ElementsAre("low-memory"));
  EXPECT_THAT(found.findings[0].fix, HasSubstr("XLA_PYTHON_CLIENT_PREALLOCATE"));
  EXPECT_THAT(found.findings[0].fix, Not(HasSubstr("TF_FORCE")));
}

TEST(PastedTrouble, AKnownDefectNeedsItsShapeAndItsSymptom) {
  const std::string nan =
      "scaled_dot_product_attention gives a NaN gradient, cuDNN 9.19, q shape (2, 8, 704, 64)";
  EXPECT_THAT(finding_named(examine_text(nan).findings, "known-defect").cases, Contains("attention/nan-dq"));
  const std::string ctc = "ctc_loss with a batch size of 65,536: CUDNN_STATUS_EXECUTION_FAILED";
  EXPECT_THAT(finding_named(examine_text(ctc).findings, "known-defect").cases, Contains("ctc/batch-65536"));
  for (const std::string& text :
       {replace_all(nan, "704", "768"), replace_all(nan, "NaN", "slow"), replace_all(ctc, "65,536", "64")})
    EXPECT_THAT(codes_for(text), ElementsAre("not-enough-information")) << text;
}

TEST(PastedTrouble, ADumpBecomesACaseThatIsJudged) {
  const Examination found = examine_text(
      "Failed to call ThenRnnForward with model config: [rnn_mode, rnn_input_mode, rnn_direction_mode]: 2, "
      "0, 0 , "
      "[num_layers, input_size, num_units, dir_count, max_seq_length, batch_size, cell_num_units]: "
      "[1, 8, 8, 1, 70000, 2, 8]\nCUDNN_STATUS_NOT_SUPPORTED");
  ASSERT_EQ(found.machine.cases.size(), 1U);
  EXPECT_THAT(examination_text(found), HasSubstr("time: 70000"));
  EXPECT_THAT(finding_named(found.findings, "known-limit").cases, Contains("rnn/time-65536"));
}

TEST(PastedFacts, PrefixesAndPromptsAreNoFacts) {
  const std::string report = read_file(source_folder() / "tests/doctor/texts/corrnet.txt", kMostPastedBytes);
  for (const std::string prefix : {"12: ", "[rank0]: "})
    EXPECT_EQ(answer_to(prefix + replace_all(report, "\n", "\n" + prefix)), answer_to(report));
  EXPECT_THAT(machine_of_text("user@gpu-k80-login:~$ nvidia-smi\nhostname=node-v100").gpus, IsEmpty());
}

TEST(PastedFacts, NoWheelOrFrameworkIsInvented) {
  EXPECT_THAT(answer_to("torch 1.13.1+cu117, cuDNN 7.6.5"), HasSubstr("brings 8.5.0"));
  EXPECT_THAT(answer_to("torch 1.15.0, cuDNN 7.6.5"), Not(HasSubstr("brings")));
  EXPECT_THAT(answer_to("RuntimeError: cuDNN failed with status CUDNN_STATUS_NOT_INITIALIZED"),
              Not(HasSubstr("orch")));
}

TEST(PastedFacts, BinaryDataIsToldFromText) {
  EXPECT_EQ(binary_format_of("\x1f\x8b\x08"), "gzip");
  EXPECT_EQ(binary_format_of("ab\x01\x02\x03"), "binary");
  EXPECT_EQ(binary_format_of("\x1b[31merror\x1b[0m\r\n\b\b"), "");
}

TEST(SupportTable, AVersionPastItHasItsMajorVersionsFloors) {
  EXPECT_THAT(codes_for("V100, cuDNN 9.99"), ElementsAre("gpu-too-old"));
  EXPECT_THAT(codes_for("H100, driver 550.54, CUDA 13.9"), ElementsAre("driver-too-old"));
  EXPECT_THAT(codes_for("B200, driver 700.10, CUDA 13.9, cuDNN 9.99"), IsEmpty());
}

TEST(BadReleases, AreWarnedOfButNotBlamedForAnotherFailure) {
  const Findings warnings = release_warnings({.cudnn = Release::parse("9.12.0"), .cudnn_in_use = true});
  ASSERT_THAT(codes_of(warnings), ElementsAre("bad-release"));
  EXPECT_EQ(warnings[0].severity, Severity::warning);
  EXPECT_THAT(release_warnings({.cudnn = Release::parse("9.15.0")}), IsEmpty());
  EXPECT_THAT(codes_for("H100, cuDNN 9.12, an LSTM: CUDNN_STATUS_BAD_PARAM"),
              ElementsAre("not-enough-information"));
}

// A blank that its rule does not fill would end the program, and some rules are seldom reached.
TEST(WordedFindings, EveryRowIsUsedByARuleThatFillsItsBlanks) {
  Strings sources;
  for (const fs::path& file : list_folder(source_folder() / "src/doctor/rules"))
    sources.push_back(read_file(file, kMostPastedBytes));
  for (const YamlNode::Entry& row : knowledge_file("findings").entries) {
    const auto rule = std::ranges::find_if(
        sources, [&](const std::string& source) { return has_text(source, '"' + row.key + '"'); });
    ASSERT_NE(rule, sources.end()) << row.key;
    Blanks blanks;
    for (const Match& match : find_matches(*rule, R"re(\{"(\w+)",|blanks\["(\w+)"\])re"))
      blanks[join(match.groups, "")] = "x";
    const Finding finding = worded(row.key, blanks);
    EXPECT_FALSE(finding.code.empty() || finding.message.empty() || finding.fix.empty()) << row.key;
  }
}

TEST(Requirements, AreReadInAnyWordingAndNumberForm) {
  for (const char* text : {"RuntimeError: this kernel requires cuDNN >= 9.7.0, but found 9.1.0",
                           "AssertionError: cuDNN version must be at least 90700, got 90100",
                           "ValueError: cuDNN 9.7+ is required for fp8 (current version: 9.1.0.70)",
                           "Error: not supported before cuDNN 9.7. Detected cuDNN version 9.1",
                           "It crashes, and says that it needs cuDNN 9.7 or newer. I have torch 2.5.1+cu124.",
                           "Error: expected cuDNN 9.7.0,\nbut the installed version is (9, 1, 0)"}) {
    ASSERT_THAT(codes_for(text), ElementsAre("cudnn-too-old")) << answer_to(text);
    EXPECT_THAT(examine_text(text).findings[0].message,
                testing::ContainsRegex("needs cuDNN 9\\.7.*gets 9\\.1"))
        << text;
  }
  EXPECT_THAT(codes_for("The plugin fails: it was built for cuDNN 8.9, and I have cuDNN 9.3"),
              ElementsAre("missing-library"));
  EXPECT_THAT(codes_for("Tesla T4. RuntimeError: cuDNN SDPA requires SM80 or newer"),
              ElementsAre("gpu-too-old"));
}

TEST(Requirements, ThatAreMetOrOnlyMentionedExplainNothing) {
  for (const char* text : {"CUDNN_STATUS_BAD_PARAM. The README requires cuDNN >= 8.9, and I have cuDNN 9.10.",
                           "CUDNN_STATUS_BAD_PARAM\nThe README asks for cuDNN 8.9 or later.",
                           "cuDNN 8.2 should do, but it crashes with cuDNN 8.3 or later.",
                           "A100. RuntimeError: the kernel requires compute capability 8.0 and bf16"})
    EXPECT_THAT(codes_for(text), ElementsAre("not-enough-information")) << answer_to(text);
}

TEST(PastedFacts, ASuggestedCommandIsNoFact) {
  const std::string command = "pip install torch==2.4.0 nvidia-cudnn-cu12==9.16.0.29";
  for (const char* lead : {"Please run: ", "To fix this, run the following:\n", "You can try `"})
    EXPECT_THAT(machine_of_text(lead + command).frameworks, IsEmpty()) << lead;
  for (const char* lead : {"", "$ ", "I run ", "After "})
    EXPECT_EQ(machine_of_text(lead + command).frameworks.at(0).packaged.value().text, "9.16.0.29") << lead;
}

}  // namespace
}  // namespace dnnrepro::test
