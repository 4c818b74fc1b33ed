#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "cli/probing.hpp"
#include "explain/blame/bundle.hpp"
#include "explain/blame/markdown.hpp"
#include "explain/blame/redact.hpp"
#include "results/check/observed.hpp"
#include "search/changes.hpp"

namespace dnnrepro {
namespace {

// Only a built-in case has an ID that any reader can run.
Circumstances circumstances_for(const Case& c, const Result& result, const std::optional<Shrunk>& shrunk,
                                Runner& runner) {
  const Case observed = as_observed(c, result);
  const Version cudnn = runner.environment().cudnn_version();
  const auto tried = [&](const std::vector<Workaround>& all) {
    return workarounds_in(tried_on_cases(all, observed, result, shrunk,
                                         [&](const Case& changed) { return runner.run(changed); }),
                          "");
  };
  const bool is_built_in = std::ranges::any_of(builtin_cases(), [&](const Case& other) {
    return other.id == c.id && other.params == c.params && other.data == c.data;
  });
  const KnownProblem* own = is_built_in && (result.verdict == Verdict::known || result.refused())
                                ? known_problem_shown_by(c.id)
                                : nullptr;
  if (own != nullptr && (!shrunk || own->fits(shrunk->smallest)))
    return {.built_in = c.id, .problem = own, .workarounds = tried(own->workarounds())};

  // A new defect that passed for a known one would be closed as a duplicate.
  const KnownProblem* like = shrunk    ? known_problem_fitting(shrunk->smallest, shrunk->result, cudnn)
                             : c.known ? nullptr
                                       : known_problem_fitting(observed, result, cudnn);
  const std::vector<Workaround> its_own =
      like != nullptr ? tried(like->workarounds()) : std::vector<Workaround>();
  if (like != nullptr && !contains(map_each(its_own, &Workaround::helps_original), false))
    return {.built_in = like->cases[0], .problem = like, .workarounds = its_own};
  std::vector<Workaround> plain;
  if (shrunk) append(plain, change_that_passes(*shrunk));
  return {.built_in = is_built_in ? c.id : "", .workarounds = tried(plain)};
}

class ReportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, true);
    flags.push_back(report_folder("where the report goes; several cases get a folder each", out_, true));
    flags.push_back({"--shrink", "", "reports the smallest case that fails the same way", &shrinks_});
    declare_seconds(flags, shrink_.seconds, "how long --shrink may take for a case");
    flags.push_back(
        {"--repeat", "N", "runs each case this often, for a failure that comes and goes", &repeat_});
    machine_.declare(flags);
    json_.declare(flags);
  }

  int run() override {
    require_seconds(shrink_.seconds);
    if (repeat_ < 1) reject("--repeat: must be at least 1");
    const std::vector<Case> cases = cases_.select();
    cases_.require_room_for_reports(cases, out_);
    Record record = Record::starting_now("report");
    RunOptions options = probe_options(machine_);
    options.repeat = repeat_;
    Runner runner(options);
    catch_interrupts();
    std::string index;
    for (const Case& c : cases) {
      runner.replace_worker();  // so that no earlier case has a part in what is reported
      const Result& result = record.results.emplace_back(runner.run(c));
      if (result.observed == Verdict::skipped) {
        status_if_unusable(result, runner.environment());
        index += fmt::format("- {}: skipped: {}\n", markdown_code(result.id), markdown_code(result.reason));
        continue;
      }
      std::optional<Shrunk> shrunk;
      if (shrinks_ && is_failure(result.observed) && !result.blames_environment())
        shrunk = shrink(
            c, result, [&](const Case& probe) { return runner.run(probe); }, shrink_);
      const fs::path folder = cases.size() == 1 ? fs::path(out_) : fs::path(out_) / file_name_for(result.id);
      write_bundle(folder, c, result, runner, shrunk, circumstances_for(c, result, shrunk, runner));
      const fs::path page = folder / kReportPage;
      const std::string verdict = name_of(result.observed) + runner.environment().stand_in_mark();
      fmt::print(json_.text_stream(), "{}: {}; see {}\n", printable(result.id), verdict,
                 printable(page.string()));
      index += fmt::format("- {}: {}, in {}\n", markdown_code(result.id), verdict,
                           markdown_code(folder.filename() / page.filename()));
      if (interrupted()) break;
    }
    record.environment = runner.environment();
    const Redactor redactor = Redactor::for_this_machine();
    json_.write(record_json(redactor.record(record)), FileKind::record);
    if (record.exit_status() == kExitAllSkipped) return kExitAllSkipped;
    if (cases.size() > 1)
      write_own_file(fs::path(out_) / kReportPage, FileKind::report, "# Reports\n\n" + redactor.paths(index));
    return interrupted() ? kExitInterrupted : kExitFine;
  }

 private:
  CaseFlags cases_;
  MachineFlags machine_;
  JsonFlag json_;
  ShrinkOptions shrink_;
  std::string out_;
  bool shrinks_ = false;
  int repeat_ = 1;
};

const bool kReportRegistered = register_command<ReportCommand>(
    40, "report", "writes everything that a bug report needs, with no user or host name",
    {"dnnrepro report ctc/empty-label --out report", "dnnrepro report failing.yaml --shrink --out report"});

}  // namespace
}  // namespace dnnrepro
