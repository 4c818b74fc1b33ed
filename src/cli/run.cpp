#include "cli/suite.hpp"

namespace dnnrepro {
namespace {

// `git bisect run` reads 0 as good, 1 as bad and 125 as untestable. What is known of a case plays no part.
int git_bisect_status(const Record& record) {
  const auto is_bad = [](const Result& result) {
    return result.fails_run(true) && !result.blames_environment();
  };
  if (record.interrupted) return kExitInterrupted;
  if (std::ranges::any_of(record.results, is_bad)) return 1;
  const bool untestable = std::ranges::any_of(record.results, &Result::blames_environment) ||
                          record.exit_status() == kExitAllSkipped;
  return untestable ? 125 : 0;
}

class RunCommand : public Command {
 public:
  void declare(Flags& flags) override {
    suite_.declare(flags);
    flags.push_back(
        {"--repeat", "N", "runs each case this often, counts failures, and compares the bits", &repeat_});
    flags.push_back({"--no-timing", "", "makes each call once, and only checks", &no_timing_});
    flags.push_back({"--git-bisect", "",
                     "exits 0, 1 or 125, as `git bisect run` wants; known defects count as bad",
                     &git_bisect_});
  }

  int run() override {
    if (repeat_ < 1) reject("--repeat: must be at least 1");
    if (git_bisect_ && suite_.compares_cudnns()) reject("--git-bisect takes one cuDNN");
    RunOptions options = suite_.machine.options(true);
    options.repeat = repeat_;
    options.memory_for_workers = kMemoryForWorkersOfARun;
    options.timing = no_timing_ ? TimingMode::none : TimingMode::quick;
    if (suite_.compares_cudnns()) return suite_.run_and_compare("run", options);
    const Record record = suite_.run("run", options);
    return git_bisect_ ? git_bisect_status(record) : record.exit_status();
  }

  // git would read 2 as "bad".
  int status_for_bad_input() const override { return git_bisect_ ? 125 : kExitBadInput; }

 private:
  Suite suite_;
  int repeat_ = 1;
  bool no_timing_ = false;
  bool git_bisect_ = false;
};

const bool kRunRegistered = register_command<RunCommand>(
    0, "run", "runs cases on cuDNN, checks them against the CPU reference, and times them",
    {"dnnrepro run", "dnnrepro run ctc --cudnn ~/venv --json results.json",
     "dnnrepro run '{op: reduce, shape: [64, 512, 768], axes: [1]}'"});

}  // namespace
}  // namespace dnnrepro
