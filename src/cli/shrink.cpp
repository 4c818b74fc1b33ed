#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "cli/probing.hpp"
#include "model/case/print.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {
namespace {

class ShrinkCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, true);
    machine_.declare(flags);
    declare_seconds(flags, options_.seconds, "stops after this long with the smallest case so far");
    flags.push_back(output_file(
        "--out", "also writes the smallest case as a case file, with slices of large data files in FILE.data",
        out_, {FileKind::shrunk_case}));
    json_.declare(flags);
  }

  int run() override {
    require_seconds(options_.seconds);
    const Case c = cases_.select_one();
    const bool saves_files = out_ != "-" && !out_.empty() && !out_.starts_with("/dev/");
    if (saves_files) require_out_apart_from(c);
    Runner runner(probe_options(machine_));
    catch_interrupts();
    const RunCase probe = [&](const Case& candidate) { return runner.run(candidate); };
    const Result failure = run_until_failure(c, probe);
    if (const auto status = status_if_unusable(failure, runner.environment())) return *status;
    std::FILE* text = out_ == "-" ? stderr : json_.text_stream();
    print_environment(text, runner.environment());
    if (!is_failure(failure.observed))
      reject("{} {} here, so there is nothing to shrink", failure.id,
             failure.observed == Verdict::pass ? "passes" : "is " + name_of(failure.observed));

    options_.on_smaller = [](const Case& smaller) {
      if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "  fails: {:.150}\n", inline_form(smaller));
    };
    if (needs_slices(c) && saves_files) options_.slices = out_ + ".data";
    if (needs_slices(c) && !saves_files)
      fmt::print(stderr, "The case's large data files can be sliced only with --out FILE.\n");
    const bool had_folder = is_present(options_.slices);
    const Shrunk shrunk = shrink(c, failure, probe, options_);
    if (!had_folder) rmdir(options_.slices.c_str());  // it stays if it holds a file
    fmt::print(text, "{} after {}\n{}", failure.signature(), counted(shrunk.probes, "probe"),
               shrunk_text(shrunk));
    Json record = shrunk_json(shrunk);
    record["environment"] = environment_json(runner.environment());
    Case saved = shrunk.smallest;
    saved.title = shrunk.sentence();
    write_outputs({{json_.path, FileKind::answer, [&] { return json_text(record); }},
                   {out_, FileKind::shrunk_case, [&] { return case_yaml(saved); }}});
    return interrupted() ? kExitInterrupted : kExitFine;
  }

 private:
  // What the arguments alone do not show: a case that came from a folder, and the place for the slices.
  void require_out_apart_from(const Case& c) const {
    for (const std::string& name : cases_.names) {
      const bool is_read = is_folder(name) && is_present(out_) &&
                           contains(Strings{".yaml", ".yml"}, fs::path(out_).extension()) &&
                           real_path(out_).string().starts_with((real_path(name) / "").string());
      if (is_read)
        reject("--out: {} is an input, and would be overwritten; name another place", printable(out_));
    }
    if (const std::string slices = out_ + ".data";
        needs_slices(c) && is_present(slices) && !is_folder(slices))
      reject("--out: {} is not a folder, and the slices go there", printable(slices));
  }

  CaseFlags cases_;
  MachineFlags machine_;
  JsonFlag json_;
  ShrinkOptions options_;
  std::string out_;
};

const bool kShrinkRegistered = register_command<ShrinkCommand>(
    20, "shrink", "finds the smallest case that fails the same way, and its nearest passing neighbour",
    {"dnnrepro shrink '{op: ctc, time: 40, batch: 70001, classes: 29, label_lengths: 7}'",
     "dnnrepro shrink failing.yaml --seconds 300 --out smallest.yaml"});

}  // namespace
}  // namespace dnnrepro
