#include "cli/suite.hpp"

namespace dnnrepro {
namespace {

class BenchCommand : public Command {
 public:
  void declare(Flags& flags) override {
    suite_.declare(flags);
    flags.push_back({"--cold-l2", "", "empties the L2 cache before each sample", &cold_l2_});
  }

  int run() override {
    RunOptions options = suite_.machine.options(true);
    options.timing = TimingMode::careful;
    options.cold_l2 = cold_l2_;
    return suite_.compares_cudnns() ? suite_.run_and_compare("bench", options)
                                    : suite_.run("bench", options).exit_status();
  }

 private:
  Suite suite_;
  bool cold_l2_ = false;
};

const bool kBenchRegistered = register_command<BenchCommand>(
    70, "bench", "checks cases, then times the right ones carefully",
    {"dnnrepro bench --tag model --json before.json", "dnnrepro bench captured --cudnn 9.19 --cudnn latest",
     "dnnrepro bench batchnorm/resnet50 --cold-l2 --html times.html"});

}  // namespace
}  // namespace dnnrepro
