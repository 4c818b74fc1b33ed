#include "explain/evidence/capture.hpp"

#include "base/process.hpp"
#include "cli/import_flags.hpp"
#include "explain/evidence/samples.hpp"

namespace dnnrepro {
namespace {

class CaptureCommand : public Command {
 public:
  void declare(Flags& flags) override {
    output_.declare(flags);
    flags.push_back(output_file("--keep-log", "also save the raw log, which can be very large",
                                options_.keep_log, {FileKind::api_log}));
    flags.push_back(
        {"--tensors", "", "also save each case's inputs, from its first call; needs --out", &saves_tensors_});
    flags.push_back({"--tensor-mib", "N",
                     fmt::format("the most disk that those may take (default {})", tensor_mib_),
                     &tensor_mib_});
  }

  Strings* program() override { return &program_; }

  int run() override {
    if (saves_tensors_ && output_.out.empty()) reject("--tensors needs --out DIR, for the files");
    if (tensor_mib_ < 1) reject("--tensor-mib: must be at least 1");
    output_.prepare();
    if (saves_tensors_) options_.tensor_budget = int64_t{tensor_mib_} << 20;
    options_.output_to_stderr = output_.takes_standard_output();
    Captured captured = capture(program_, options_);
    if (captured.end.status != 0)
      fmt::print(stderr, "The program ended with {}.\n", describe_exit(captured.end.status));
    if (captured.logged_calls > 0)
      fmt::print(stderr, "{}", coverage_text({.logged_calls = captured.logged_calls}));
    if (saves_tensors_) fmt::print(stderr, "{}", save_samples(captured, output_.out, options_.tensor_budget));
    Json record = import_json(captured.log);
    record["exit_status"] = captured.end.status;
    record["libraries"] = captured.libraries;
    output_.write(captured.log, record);
    return captured.end.status;
  }

 private:
  Strings program_;
  CaptureOptions options_;
  ImportFlags output_;
  bool saves_tensors_ = false;
  int tensor_mib_ = 1024;
};

const bool kCaptureRegistered = register_command<CaptureCommand>(
    56, "capture", "runs a program, and turns its cuDNN calls into cases",
    {"dnnrepro capture --out captured -- python3 train.py", "dnnrepro capture -- ./app > cases.yaml"});

}  // namespace
}  // namespace dnnrepro
