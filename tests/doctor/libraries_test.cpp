#include "doctor/machine/elf_file.hpp"
#include "doctor/machine/installation.hpp"
#include "doctor/rules/rules.hpp"
#include "setups.hpp"

namespace dnnrepro::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Libraries : public testing::Test {
 protected:
  // The findings of a run on an otherwise healthy machine.
  static Findings findings_for(const fs::path& folder, const Strings& mapped = {},
                               const std::vector<Result>& results = {}) {
    return diagnose_run({.gpus = {{.name = "H100",
                                   .compute_capability = 90,
                                   .total_bytes = 80LL << 30,
                                   .free_bytes = 79LL << 30}},
                         .driver = "580.65.06",
                         .driver_cuda = "13.0",
                         .cudnn = "9.19.0",
                         .cudnn_cuda = "13.0",
                         .cudnn_folder = folder,
                         .libraries = mapped},
                        results);
  }

  fs::path links_to_newer() const {
    for (const fs::path& file : list_folder(newer)) {
      if (file.extension() != ".0") link_as(file, root.path() / "links" / file.filename());
    }
    return root.path() / "links";
  }

  TempFolder root;
  fs::path newer = install_cudnn(root, "newer", "9.19.0");
  fs::path older = install_cudnn(root, "older", "9.14.0");
};

TEST_F(Libraries, ACompleteCudnnIsHealthyAlsoThroughLinks) {
  EXPECT_THAT(codes_of(findings_for(newer)), IsEmpty());
  EXPECT_THAT(codes_of(findings_for(links_to_newer())), IsEmpty());
}

TEST_F(Libraries, OneOlderPartIsNamed) {
  for (const std::string part : {"libcudnn_ops", "libcudnn_adv", "libcudnn_graph"}) {
    const fs::path links = links_to_newer();
    link_as(older / (part + ".so.9"), links / (part + ".so.9"));
    const Findings findings = findings_for(links);
    ASSERT_THAT(codes_of(findings, Severity::error), ElementsAre("mixed-libraries"));
    EXPECT_THAT(findings[0].evidence, Contains("9.14.0 in " + older.string() + ": " + part));
  }
}

TEST_F(Libraries, ALoneLibcudnnBorrowsAnotherRelease) {
  link_as(newer / "libcudnn.so.9", root / "alone/libcudnn.so.9");
  const Findings findings = findings_for(root / "alone", {older / "libcudnn_graph.so.9.14.0"});
  EXPECT_THAT(codes_of(findings, Severity::error), ElementsAre("missing-library", "mixed-libraries"));
  EXPECT_THAT(finding_named(findings, "missing-library").evidence,
              Contains(HasSubstr("cuDNN 9.14.0 in " + older.string())));
}

TEST_F(Libraries, ManyFailuresOfOneCauseGiveOneFinding) {
  const Result failed{.verdict = Verdict::error,
                      .observed = Verdict::error,
                      .reason = "cudnnCreate: something new",
                      .cause = "environment"};
  const Findings findings = findings_for(newer, {}, std::vector(200, failed));
  ASSERT_THAT(codes_of(findings), ElementsAre("call-failed"));
  EXPECT_THAT(findings[0].evidence, ElementsAre(failed.reason));
}

TEST_F(Libraries, ADefectOfCudnnIsNotTheMachines) {
  const Result failed{.verdict = Verdict::error,
                      .observed = Verdict::error,
                      .failure = Failure{"cudnnCTCLoss", "CUDNN_STATUS_EXECUTION_FAILED"}};
  EXPECT_THAT(codes_of(findings_for(newer, {}, {failed})), IsEmpty());
}

TEST_F(Libraries, AProgramThatMappedAnotherReleasesPartIsShadowed) {
  const StandIn stand_in;
  const RunOptions options{.cudnn = stand_in.folder(), .worker_program = program_path()};
  const std::string library = newer / "libcudnn.so.9.19.0";
  const Findings findings =
      diagnose_program(options, {"./train"}, {library, older / "libcudnn_ops.so.9.14.0"});
  EXPECT_EQ(finding_named(findings, "shadowed-cudnn").confidence, Confidence::certain);
  EXPECT_THAT(codes_of(diagnose_program(options, {"./train"}, {library, newer / "libcudnn_ops.so.9.19.0"})),
              IsEmpty());
}

TEST(ElfReading, FindsTheStampTheNeedsAndTheSearchPath) {
  EXPECT_EQ(stamped_cudnn_version(sample_library("cudnn")), (Version{9, 19, 0}));
  const std::optional<ElfFile> file = read_elf(sample_library("framework_enable"));
  ASSERT_TRUE(file);
  EXPECT_THAT(file->needed, Contains("libcudnn.so.9"));
  EXPECT_THAT(file->run_path, Contains(build_folder() / "tests/nvidia/cudnn/lib"));
  EXPECT_FALSE(file->run_path_wins);
  EXPECT_TRUE(read_elf(sample_library("framework_disable")).value().run_path_wins);
}

TEST(ElfReading, ACutOffFileReadsAsNothing) {
  const TempFolder folder;
  const std::string bytes = read_file(sample_library("cudnn"), SIZE_MAX);
  for (const size_t size : {size_t{0}, size_t{10}, size_t{64}, bytes.size() / 2}) {
    const std::string cut = folder.write("cut.so", bytes.substr(0, size));
    EXPECT_FALSE(read_elf(cut));
    EXPECT_FALSE(stamped_cudnn_version(cut));
  }
}

}  // namespace
}  // namespace dnnrepro::test
