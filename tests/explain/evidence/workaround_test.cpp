#include "explain/blame/upgrade.hpp"
#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class Workarounds : public Watched {
 protected:
  Strings column(const char* field) const {
    Strings texts;
    for (const Json& each : answer_["workarounds"])
      texts.push_back(each[field].is_string() ? each[field].get<std::string>() : each[field].dump());
    return texts;
  }
};

TEST_F(Workarounds, OfAnUnknownLimitStartWithItsBound) {
  use(fault("fail", R"("op": "batchnorm", "shape": {"from": 100})", R"("status": "NOT_SUPPORTED")"));
  explain(caller("batch 200 forward"));
  EXPECT_THAT(column("action"), testing::ElementsAre(HasSubstr("Keep shape[0] below 100"),
                                                     HasSubstr("before calling the batch norm")));
  EXPECT_THAT(column("verified"), testing::Each("null"));
  EXPECT_THAT(run_.err, HasSubstr("With --rerun"));
}

TEST_F(Workarounds, OfAKnownDefectAreItsOwnAndAPaddingIsTimed) {
  use(fault("nan", R"("op": "attention", "kv_len": 64)",
            R"("tensor": "dq", "if_input": {"tensor": "bias", "below": -50})"));
  explain(
      runner({"{op: attention, batch: 1, heads: 1, q_len: 2, kv_len: 64, head_size: 8, bias: [1, 1, 2, 64], "
              "data: {bias: {constant: -200}}}"}));
  EXPECT_EQ(answer_["same_as"], "attention/nan-dq");
  EXPECT_THAT(column("action").at(0), HasSubstr("multiple of 128"));
  EXPECT_THAT(column("cost").at(0), HasSubstr("in place of"));
}

TEST(ChangeOfRelease, IsTheNearestThatTheFrameworkAccepts) {
  const History history{{{9, 15, 1}, {9, 19, 0}}, {{8, 9, 7}, {9, 13, 0}, {9, 24, 0}, {9, 29, 0}}};
  const Environment machine{.driver = "580.1", .cudnn = "9.19.0", .cudnn_cuda = "13.1"};
  EXPECT_THAT(change_of_release(history, machine, 0, "PyTorch").value_or(Workaround()).action,
              HasSubstr("pip install --no-deps 'nvidia-cudnn-cu13==9.24.0.*'"));
  const History never_fixed{history.shown_by, {{8, 9, 7}, {9, 12, 0}, {9, 13, 0}}};
  EXPECT_FALSE(change_of_release(never_fixed, machine, 0, "PyTorch"));
  EXPECT_EQ(change_of_release(never_fixed, machine, 0, "").value_or(Workaround()).cudnn, (Version{9, 13, 0}));
  EXPECT_FALSE(
      change_of_release(history, {.driver = "580.1", .cudnn = "9.24.0", .cudnn_cuda = "13.1"}, 0, ""));
}

TEST_F(Workarounds, AnotherReleaseIsVerifiedFromTheCache) {
  use(fault("nan", R"("op": "attention", "kv_len": 64)",
            R"("tensor": "dq", "if_input": {"tensor": "bias", "below": -50})"));
  const std::string free =
      known_problem_shown_by("attention/nan-dq")->first_free_release().value_or(Version()).text();
  const StandIn sound(Json{{"version", free}}.dump());
  const fs::path wheel =
      fs::path(folder_ / "cache/dnnrepro/wheels/nvidia-cudnn-cu13") / (free + ".1") / "nvidia/cudnn";
  fs::create_directories(wheel);
  fs::create_directory_symlink(sound.folder(), wheel / "lib");
  extra_ = {{"XDG_CACHE_HOME", folder_ / "cache"}};
  // This program takes the first cuDNN on its library path, as a framework does.
  const Strings program{
      "sh", "-c", R"("$0" run --no-timing --jobs 1 --cudnn "${LD_LIBRARY_PATH%%:*}" "$1")", program_path(),
      "{op: attention, batch: 1, heads: 1, q_len: 2, kv_len: 64, head_size: 8, bias: [1, 1, 2, 64], "
      "data: {bias: {constant: -200}}}"};
  EXPECT_EQ(blame(program, {"--rerun"}), "cudnn defect");
  EXPECT_THAT(column("action").back(), HasSubstr("Upgrade to cuDNN " + free));
  EXPECT_EQ(column("verified").back(), "true");
}

TEST_F(Workarounds, AnErrataFileNamesTheEngineAndIsVerifiedByRunningWithIt) {
  use(fault("corrupt", R"("op": "conv", "engine": 1, "filters": {"from": 3})"));
  // As a framework does, this takes another engine if the file rules one out.
  const std::string script =
      R"sh(engine=1; grep -q ConvBwdFilter "${CUDNN_ERRATA_JSON_FILE:-/dev/null}" && engine=0
"$@" "{op: conv, shape: [2, 4, 5, 5], filters: 4, kernel: 3, only: dweight, engine: $engine}"; true)sh";
  Strings program = runner({});
  program.insert(program.begin(), {"sh", "-c", script, "sh"});
  EXPECT_EQ(blame(program, {"--rerun"}), "cudnn defect");
  const Json rule = Json::parse(folder_.read("report/errata.json"))["rules"][0];
  EXPECT_EQ(rule["engine"], 1);
  const Strings verified = column("verified");
  const size_t tried = std::ranges::find(verified, "true") - verified.begin();
  EXPECT_THAT(column("action").at(tried), HasSubstr("CUDNN_ERRATA_JSON_FILE"));
  EXPECT_THAT(column("cost").at(tried), HasSubstr("the run took"));
}

TEST_F(Workarounds, APythonSwitchIsTriedWithNoEditAndIsNotVerifiedIfItDoesNotHelp) {
  if (run_process({"sh", "-c", "python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))'"}).status != 0)
    GTEST_SKIP() << "no Python";
  use(fault("fail", R"("op": "ctc", "time": 6)"));
  folder_.write("lib/sitecustomize.py", "import sys\nsys.own_site_ran = True\n");
  folder_.write("lib/torch/__init__.py", "from . import backends, nn\n");
  folder_.write("lib/torch/backends/__init__.py", "from . import cudnn\n");
  folder_.write("lib/torch/backends/cudnn.py", "enabled = True\n");
  folder_.write("lib/torch/nn/__init__.py", "from . import functional\n");
  folder_.write("lib/torch/nn/functional.py", R"(import subprocess, sys, torch
def ctc_loss():
    if torch.backends.cudnn.enabled or sys.argv[2] == "stubborn":
        sys.exit(subprocess.call([sys.argv[1], "ctc"]))
)");
  extra_ = {{"PYTHONPATH", folder_ / "lib"}};
  const std::string script =
      "import importlib.util, sys; assert sys.own_site_ran and importlib.util.find_spec('torch'); import "
      "torch; torch.nn.functional.ctc_loss()";
  for (const auto& [mood, verified] : {std::pair{"willing", "true"}, {"stubborn", "false"}}) {
    EXPECT_EQ(blame({"python3", "-c", script, caller("")[0], mood}, {"--rerun"}), "cudnn defect");
    EXPECT_THAT(column("action").back(), HasSubstr("ctc_loss"));
    EXPECT_EQ(column("verified").back(), verified) << run_.err;
  }
}

}  // namespace
}  // namespace dnnrepro::test
