#include "search/hunt.hpp"

#include <deque>
#include <nlohmann/json.hpp>

#include "base/host.hpp"
#include "base/interrupt.hpp"
#include "cli/probing.hpp"
#include "model/case/print.hpp"
#include "results/report/record.hpp"
#include "search/generate.hpp"

namespace dnnrepro {
namespace {

constexpr double kSecondsForASmallCase = 20;

class HuntCommand : public Command {
 public:
  void declare(Flags& flags) override {
    machine_.timeout = kSecondsForASmallCase;
    flags.push_back({"--op", "OP", "only this op; give it again for more", &ops_});
    declare_seconds(flags, options_.seconds, "how long to hunt");
    flags.push_back(
        {"--cases", "N", "stops after this many cases, if the time has not run out", &most_cases_});
    flags.push_back({"--seed", "N", "selects the cases (default 0)", &seed_});
    flags.push_back(
        {"--no-corpus", "", "reports the defects that built-in cases already show, too", &no_corpus_});
    flags.push_back(output_folder("where each finding's case file goes (default hunt-findings)", out_));
    flags.push_back({"--big", "", "draws sizes round 65,535, 2^31 and 2^32, one slow case at a time", &big_});
    machine_.declare(flags, "give several to run each case on all of them");
    json_.declare(flags);
  }

  int run() override {
    read_options();
    std::deque<Runner> owned;
    std::vector<Runner*> runners;
    RunOptions on_each = run_options();
    for (const std::string& folder : machine_.cudnns.empty() ? Strings{""} : machine_.cudnns) {
      on_each.cudnn = folder;
      runners.push_back(&owned.emplace_back(on_each));
    }
    catch_interrupts();
    Random random(options_.seed);
    const Case smallest = generate_case(*options_.ops.front(), random);
    for (Runner& each : owned) {
      if (each.environment().gpus.empty()) {
        if (const auto status = status_if_unusable(each.run(smallest), each.environment())) return *status;
      }
      print_environment(json_.text_stream(), each.environment());
    }
    Runner& runner = owned.front();
    if (big_) options_.big_bytes = room_for_a_big_case(runner);
    options_.on_finding = [&](const HuntFinding& finding) { show(finding); };
    const Hunt found = hunt(runners, options_);
    if (runners.size() > 1) show_by_version(found);
    Json record = hunt_json(found);
    fmt::print(json_.text_stream(),
               "{}: {} compared with the reference ({} imprecise), {} inconclusive, {} refused, {} skipped; "
               "{}, {} known{}\n",
               counted(found.tried, "case"), with_commas(found.compared), with_commas(found.imprecise),
               with_commas(found.inconclusive), with_commas(found.refused), with_commas(found.skipped),
               counted(std::ssize(record["findings"]), "new finding"), record["known"].size(),
               runner.environment().stand_in_mark());
    record["environment"] = environment_json(runner.environment());
    json_.write(record);
    if (found.obstacle)
      return status_if_unusable(found.obstacle->result, found.obstacle->runner->environment())
          .value_or(kExitFailed);
    if (interrupted()) return kExitInterrupted;
    if (!record["findings"].empty()) return kExitFailed;
    if (found.compared > 0) return kExitFine;
    fmt::print(stderr, "dnnrepro: no case was compared with the reference, so this hunt shows nothing\n");
    return kExitAllSkipped;
  }

 private:
  RunOptions run_options() {
    RunOptions options = probe_options(machine_);
    if (big_) options.jobs = 1;
    if (machine_.cudnns.size() > 1) options.timing = TimingMode::quick;
    if (big_ && options.timeout_seconds == kSecondsForASmallCase)
      options.timeout_seconds = RunOptions().timeout_seconds;
    options.memory_for_workers = 0.5 / static_cast<double>(std::max<size_t>(machine_.cudnns.size(), 1));
    return options;
  }

  static double room_for_a_big_case(Runner& runner) {
    const std::vector<Gpu> gpus = runner.environment().gpus;
    const auto gpu = static_cast<size_t>(runner.options().gpu);
    return static_cast<double>(
               std::min(total_host_memory(), gpu < gpus.size() ? gpus[gpu].total_bytes : INT64_MAX)) /
           3;
  }

  void show_by_version(const Hunt& found) const {
    for (const HuntFinding& finding : found.findings) {
      if (finding.slowdown > 0)
        fmt::print(json_.text_stream(), "regression: {} {}\n", finding.first.op(), finding.sentence());
      if (finding.slowdown > 0 || finding.fails_on.empty()) continue;  // or Ctrl-C came before the comparison
      fmt::print(json_.text_stream(), "{}{}: fails on {}{}\n", finding.is_regression ? "regression: " : "",
                 finding.known_as.empty() ? finding.named().title : "known as " + finding.known_as,
                 join(finding.fails_on),
                 finding.passes_on.empty() ? "" : "; passes on " + join(finding.passes_on));
    }
  }

  void read_options() {
    require_seconds(options_.seconds);
    if (most_cases_.value_or(1) < 1) reject("--cases: must be at least 1");
    for (const std::string& name : split(lower(join(ops_, ",")), ','))
      options_.ops.push_back(&op_named(name));
    for (const Schema* schema : options_.ops.empty() ? all_ops() : Schemas())
      options_.ops.push_back(&op_named(schema->name()));
    options_.most_cases = most_cases_.value_or(INT64_MAX);
    options_.seed = seed_.value_or(0);
    if (!no_corpus_) options_.corpus = builtin_cases();
  }

  // Each finding is saved as it comes, so that a hunt that is killed loses none.
  void show(const HuntFinding& finding) const {
    std::FILE* text = json_.text_stream();
    if (!finding.known_as.empty()) {
      fmt::print(text, "known as {}: {}\n\n", finding.known_as, finding.shrunk.sentence());
      std::fflush(text);
      return;
    }
    const Case c = finding.named();
    const fs::path file = fs::path(out_) / (replace_all(generated_id(c), "/", "-") + ".yaml");
    std::string whereabouts = "saved as " + printable(file.string());
    try {
      make_folder(out_);
      write_own_file(file, FileKind::generated_case, case_yaml(c));
    } catch (const InputError& error) {  // the case is printed, and the hunt may find more
      whereabouts = fmt::format("not saved: {}", error.what());
    }
    const std::string what = finding.slowdown > 0
                                 ? fmt::format("{}\n{}\n", c.title, inline_form(finding.shrunk.smallest))
                                 : fmt::format("{}{}\n{}", finding.shrunk.result.signature(),
                                               finding.caveat(), shrunk_text(finding.shrunk));
    fmt::print(text, "{}{}\n\n", what, whereabouts);
    const double usual_timeout = RunOptions().timeout_seconds;
    if (finding.shrunk.result.observed == Verdict::hang && machine_.timeout < usual_timeout && !big_)
      fmt::print(text,
                 "That may be no hang: cuDNN takes up to 20 s to compile some kernels. `dnnrepro run` waits "
                 "{} s.\n\n",
                 usual_timeout);
    std::fflush(text);
  }

  Strings ops_;
  std::optional<int64_t> most_cases_;
  std::optional<int64_t> seed_;
  bool big_ = false;
  bool no_corpus_ = false;
  std::string out_ = "hunt-findings";
  MachineFlags machine_;
  JsonFlag json_;
  HuntOptions options_;
};

const bool kHuntRegistered = register_command<HuntCommand>(
    30, "hunt", "generates cases, and reports each distinct failure, shrunk",
    {"dnnrepro hunt --op ctc --seconds 60", "dnnrepro hunt --cudnn old-venv --cudnn new-venv",
     "dnnrepro hunt --seed 7 --no-corpus --out findings"});

}  // namespace
}  // namespace dnnrepro
