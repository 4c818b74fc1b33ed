#include "doctor/pasted/pasted.hpp"

#include <random>

#include "doctor/rules/rules.hpp"
#include "doctor/views.hpp"
#include "setups.hpp"

namespace dnnrepro::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string sample_text(const std::string& name) {
  return read_file(source_folder() / "tests/doctor/texts" / (name + ".txt"), kMostPastedBytes);
}

std::string text_or_none(const std::optional<Release>& release) { return release ? release->text : "none"; }

TEST(PastedReport, ALongRunOfOneLetterIsCutShortAndHidesNothing) {
  const Examination found = examine_text(std::string(100000, 'c') + "\n" + sample_text("turing"));
  EXPECT_EQ(found.machine.messages.at(0), std::string(64, 'c'));
  EXPECT_THAT(codes_of(found.findings), ElementsAre("gpu-too-new"));
}

TEST(PastedReport, TheTuringGpuIsTooNewForCuda9) {
  const Examination found = examine_text(sample_text("turing"));
  EXPECT_THAT(codes_of(found.findings), ElementsAre("gpu-too-new"));
  ASSERT_EQ(found.machine.gpus.size(), 1U);
  EXPECT_EQ(found.machine.gpus[0].name, "RTX 2080 Ti");
  EXPECT_EQ(found.machine.failed_op, "rnn");
}

TEST(PastedReport, TheV100IsProbablyTooOldForCudnn9) {
  const Examination found = examine_text(sample_text("v100"));
  ASSERT_THAT(codes_of(found.findings), ElementsAre("gpu-too-old"));
  EXPECT_EQ(found.findings[0].confidence, Confidence::probable);
  EXPECT_THAT(found.findings[0].message, HasSubstr("probably"));
  EXPECT_THAT(found.findings[0].fix, HasSubstr("9.10.2"));
  EXPECT_EQ(text_or_none(found.machine.toolkit), "12.9");
  EXPECT_EQ(text_or_none(found.machine.driver_cuda), "12.2");
  EXPECT_EQ(found.machine.failed_op, "reduce");
  EXPECT_THAT(missing_facts(found.machine), Contains(HasSubstr("exact cuDNN release")));
}

TEST(PastedReport, CorrNetHasAFrameworkBugAndAShadowedCudnn) {
  const Examination found = examine_text(sample_text("corrnet"));
  EXPECT_THAT(codes_of(found.findings), ElementsAre("framework-bug", "shadowed-cudnn"));
  EXPECT_THAT(finding_named(found.findings, "shadowed-cudnn").message,
              HasSubstr("9.7.1 in place of its own 9.1.0"));
  EXPECT_EQ(found.machine.failed_op, "ctc");
}

TEST(PastedReport, NoCauseIsInventedForTheUnexplainedOnes) {
  for (const auto& [name, op] : {std::pair{"k80", "batchnorm"}, {"seq2seq", "rnn"}}) {
    const Examination found = examine_text(sample_text(name));
    EXPECT_THAT(codes_of(found.findings), ElementsAre("not-enough-information")) << name;
    EXPECT_EQ(found.machine.failed_op, op);
  }
  EXPECT_THAT(codes_of(examine_text(sample_text("k80")).findings, Severity::info), Contains("unused-cudnn"));
  EXPECT_THAT(missing_facts(machine_of_text(sample_text("seq2seq"))), Contains(HasSubstr("GPU's model")));
}

TEST(PastedReport, HealthyMachinesHaveNoFindings) {
  for (const char* name : {"healthy-collect-env", "healthy-smi-nvcc", "healthy-volta"}) {
    const Examination found = examine_text(sample_text(name));
    EXPECT_THAT(codes_of(found.findings, Severity::info), IsEmpty()) << examination_text(found);
  }
}

TEST(PastedReport, CaseQuotingEscapesAndLineEndsChangeNothing) {
  const std::vector<std::function<std::string(const std::string&)>> disguises{
      [](const std::string& text) { return upper(text); },
      [](const std::string& text) { return replace_all(text, "\n", "\r\n> > "); },
      [](const std::string& text) { return replace_all(replace_all(text, "\\_", "_"), "_", "\\_"); },
      [](const std::string& text) { return replace_all(text, " ", "\u00a0"); },
      [](const std::string& text) { return replace_all(text, " ", "\x1b[1;31m \x1b[0m"); },
      [](const std::string& text) {
        std::string utf16 = "\xff\xfe";
        for (const char letter : text) utf16 += {letter, '\0'};
        return utf16;
      }};
  for (const char* name : {"corrnet", "k80", "seq2seq", "turing", "v100", "healthy-collect-env"}) {
    const std::string plain = sample_text(name);
    for (const auto& disguise : disguises)
      EXPECT_EQ(examination_text(examine_text(disguise(plain))), examination_text(examine_text(plain)));
  }
}

TEST(PastedFacts, NamesGpus) {
  const std::map<std::string, int> capabilities{{"2080Ti", 75},
                                                {"Quadro RTX 5000", 75},
                                                {"RTX 5000 Ada Generation", 89},
                                                {"RTX A5000", 86},
                                                {"GeForce RTX 5090", 120},
                                                {"my 3090", 86},
                                                {"Tesla P40", 61},
                                                {"an L4 GPU", 89},
                                                {"NVIDIA A10G", 86},
                                                {"NVIDIA H200", 90},
                                                {"gtx1080", 61},
                                                {"Orin with CUDA capability sm_87", 87},
                                                {"line 3090, P4", 0},
                                                {"https://example.org/v100", 0}};
  for (const auto& [text, capability] : capabilities) {
    const Machine machine = machine_of_text(text);
    EXPECT_EQ(machine.gpus.empty() ? 0 : machine.gpus[0].compute_capability, capability) << text;
  }
}

TEST(PastedFacts, ReadsCudaAndCudnnHoweverTheyAreWritten) {
  const std::map<std::string, std::string> versions{
      {"cuda-9.0, cudnn 7", "9.0 7"},
      {"### CUDA/cuDNN version\n\n11.8 / 8.6", "11.8 8.6"},
      {"| CUDA Toolkit | 12.4 |\n| **cuDNN** | v9.1.0 |", "12.4 9.1.0"},
      {"nvidia/cuda:12.1.0-cudnn8-runtime", "12.1.0 8"},
      {"cuda 12 (to be exact, CUDA 12.6), cudnn version is 8907", "12.6 8.9.7"},
      {"ii libcudnn8 8.9.7.29-1+cuda12.2 amd64", "12.2 8.9.7.29"},
      {"on cuda:7, libcudnn.so.8 is not there", "none none"},
      {"Require cuDNN 9.* and CUDA 12.*", "none none"}};
  for (const auto& [text, expected] : versions) {
    const Machine machine = machine_of_text(text);
    EXPECT_EQ(text_or_none(machine.toolkit) + " " + text_or_none(machine.cudnn), expected) << text;
  }
}

TEST(PastedRules, NameEachKnownCause) {
  const std::map<std::string, std::string> causes{
      {"T4, CUDA 9.0, cuDNN 7.5", "gpu-too-new"},
      {"Tesla K80 with torch 2.4.0+cu121", "gpu-too-old"},
      {"A100, driver 470.82, torch 2.5.1+cu124", "driver-too-old"},
      {"NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch "
       "installation.\n"
       "The current PyTorch install supports CUDA capabilities sm_50 sm_80 sm_90.\n"
       "CUDA error: no kernel image is available for execution on the device",
       "gpu-too-new"},
      {"PyTorch was compiled against (8, 3, 2) but found runtime version (8, 0, 3)", "shadowed-cudnn"},
      {"tensorflow: Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0.",
       "shadowed-cudnn"},
      {"cuDNN error: CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", "mixed-libraries"},
      {"libcudnn_cnn_infer.so.8: undefined symbol: nvrtcGetCUBIN", "mixed-libraries"},
      {"libcudnn_ops_infer.so.8: cannot open shared object file", "missing-library"},
      {"CUDNN_STATUS_NOT_INITIALIZED\n| 10800MiB / 11178MiB |", "low-memory"},
      {"Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch"}};
  for (const auto& [text, code] : causes)
    EXPECT_THAT(codes_of(examine_text(text).findings, Severity::error), ElementsAre(code)) << text;
}

TEST(PastedRules, AnotherMachineOrAGuessIsNotJudged) {
  for (const char* text :
       {"It is working on a GTX 1080 Ti with CUDA 9.0. RTX 2080 Ti, CUDA 10.0: CUDNN_STATUS_EXECUTION_FAILED",
        "Tesla K80: CUDNN_STATUS_EXECUTION_FAILED. Should I install CUDA 12.1?",
        "V100, cuDNN 9.10.2, CUDA 12.9: CUDNN failure 5000"})
    EXPECT_THAT(codes_of(examine_text(text).findings), ElementsAre("not-enough-information")) << text;
}

TEST(PastedRules, AVersionNewerThanTheTableIsNotKnown) {
  const Examination found = examine_text("H100, driver 700.10, CUDA 15.0, cuDNN 11.2");
  EXPECT_THAT(codes_of(found.findings, Severity::info), ElementsAre("not-known"));
}

TEST(PastedRules, AMendedFrameworkOrAnotherOpIsNotBlamed) {
  const std::string report = sample_text("corrnet");
  for (const std::string& text :
       {replace_all(report, "2.5.1+cu121", "2.8.0+cu128"), replace_all(report, "ctc_loss", "batch_norm")})
    EXPECT_FALSE(contains(codes_of(examine_text(text).findings), "framework-bug"));
}

TEST(PastedRules, SplicedTextsGiveCompleteFindings) {
  const std::string all =
      sample_text("corrnet") + sample_text("k80") + sample_text("turing") + sample_text("v100");
  std::mt19937 random(1);
  size_t seen = 0;
  for (int round = 0; round < 100; ++round) {
    std::string text;
    for (int piece = 0; piece < 6; ++piece) text += all.substr(random() % all.size(), 120);
    for (const Finding& finding : examine_text(text).findings) {
      ++seen;
      EXPECT_FALSE(finding.message.empty() || finding.fix.empty()) << text;
    }
  }
  EXPECT_GT(seen, 50U);
}

TEST(PastedRules, AVeryLongLineIsRead) {
  const std::string text =
      "cuda " + std::string(100'000, '9') + " cudnn_status_" + std::string(100'000, 'a') + " Tesla K80";
  EXPECT_EQ(machine_of_text(text).gpus.size(), 1U);
}

}  // namespace
}  // namespace dnnrepro::test
